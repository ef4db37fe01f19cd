//! Reading and writing the parts of a C message struct.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::{ptr, slice};

use super::abi::{Buffer, ByteSequence};
use super::layout::{ElementType, Field, MemberForm};
use crate::base::{PathError, Peek, Step};

/// Names are short, so a call of `memcmp` would cost more than the comparison.
#[inline(always)]
fn is_same_name(ours: &str, theirs: &str) -> bool {
    let (ours, theirs) = (ours.as_bytes(), theirs.as_bytes());
    ours.len() == theirs.len()
        && match ours.len() {
            0..4 => ours.iter().zip(theirs).all(|(a, b)| a == b),
            4..=8 => has_same_ends::<4>(ours, theirs),
            9..=16 => has_same_ends::<8>(ours, theirs),
            _ => ours == theirs,
        }
}

#[inline(always)]
fn has_same_ends<const N: usize>(ours: &[u8], theirs: &[u8]) -> bool {
    ours.first_chunk::<N>() == theirs.first_chunk() && ours.last_chunk::<N>() == theirs.last_chunk()
}

#[link(name = "rosidl_runtime_c")]
unsafe extern "C" {
    fn rosidl_runtime_c__String__assignn(to: *mut u8, text: *const u8, len: usize) -> bool;
    fn rosidl_runtime_c__U16String__assignn(to: *mut u8, text: *const u16, len: usize) -> bool;
}

/// An initialised part of a message, which nobody changes during `'a`.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub address: *mut u8,
    pub form: MemberForm,
    message: PhantomData<&'a ()>,
}

impl<'a> Place<'a> {
    /// # Safety
    ///
    /// `address` holds an initialised `form` that stays, and stays unchanged, during `'a`.
    pub unsafe fn new(address: *mut u8, form: MemberForm) -> Self {
        Self { address, form, message: PhantomData }
    }

    #[inline]
    pub fn at(mut self, path: &[Step]) -> Result<Self, PathError> {
        for step in path {
            self = match (step, self.elements()) {
                (Step::Field(name), _) => self.field(name).ok_or_else(|| PathError::at(step))?,
                (Step::Index(index), Some(list)) => list.get(Step::position(*index, list.len)?),
                (Step::Index(_), None) => return Err(PathError::NotAList),
            };
        }
        Ok(self)
    }

    /// As [`Self::at`] for a path of fields alone, as most conditions have, and faster.
    #[inline(always)]
    pub fn at_fields(self, path: &[Step]) -> Option<Self> {
        let (mut fields, mut offset, mut last) = (self.fields(), 0, None);
        for step in path {
            let Step::Field(name) = step else { return None };
            let field = fields.iter().find(|field| is_same_name(&field.name, name))?;
            (offset, last) = (offset + field.offset, Some(field));
            fields = Self { form: field.form, ..self }.fields();
        }
        Some(Self { address: self.address.wrapping_add(offset), form: last?.form, ..self })
    }

    pub fn fields(self) -> &'static [Field] {
        if let MemberForm::One(ElementType::Message(layout)) = self.form {
            &layout.fields
        } else {
            &[]
        }
    }

    fn field(self, name: &str) -> Option<Self> {
        self.fields().iter().find(|field| *field.name == *name).map(|field| self.enter(field))
    }

    /// `field` is one of [`Self::fields`].
    pub fn enter(self, field: &Field) -> Self {
        Self { address: self.address.wrapping_add(field.offset), form: field.form, ..self }
    }

    /// The fields of a message or the elements of a list.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let elements = self.elements().into_iter().flat_map(Elements::iter);
        self.fields().iter().map(move |field| self.enter(field)).chain(elements)
    }

    /// There are none to read in a `uint8[]` that a foreign buffer backs.
    #[inline]
    pub fn elements(self) -> Option<Elements<'a>> {
        let (element, start, len) = match self.form {
            MemberForm::One(_) => return None,
            MemberForm::Array(element, len) => (element, self.address, len),
            MemberForm::Sequence(element, _) => {
                // SAFETY: Every sequence of bytes has this struct.
                let is_foreign = || unsafe { self.read::<ByteSequence>() }.is_foreign();
                if matches!(element, ElementType::U8) && is_foreign() {
                    return None;
                }
                (element, self.buffer().data, self.buffer().len)
            }
        };
        Some(Elements { element, start, len, message: PhantomData })
    }

    /// A `wstring` has no borrowed form, and looks empty. See also [`PlaceMut::mend_text`].
    #[inline(always)]
    pub fn peek(self) -> Peek<'a> {
        let MemberForm::One(element) = self.form else {
            return self.elements().map_or(Peek::Empty, |list| Peek::List { len: list.len });
        };
        // SAFETY: By the contract of `new`, the address holds the type that `element` names.
        unsafe {
            match element {
                ElementType::Bool => Peek::Bool(self.read::<u8>() != 0),
                ElementType::I8 => Peek::Int(self.read::<i8>().into()),
                ElementType::I16 => Peek::Int(self.read::<i16>().into()),
                ElementType::I32 => Peek::Int(self.read::<i32>().into()),
                ElementType::I64 => Peek::Int(self.read()),
                ElementType::U8 => Peek::Int(self.read::<u8>().into()),
                ElementType::U16 => Peek::Int(self.read::<u16>().into()),
                ElementType::U32 => Peek::Int(self.read::<u32>().into()),
                ElementType::U64 => {
                    let whole: u64 = self.read();
                    whole.try_into().map_or(Peek::UInt(whole), Peek::Int)
                }
                ElementType::F32 => Peek::Float(self.read::<f32>().into()),
                ElementType::F64 => Peek::Float(self.read()),
                ElementType::Text => {
                    Peek::Text(self.units::<u8>().utf8_chunks().next().map_or("", |it| it.valid()))
                }
                ElementType::WideText => Peek::Empty,
                ElementType::Message(_) => Peek::Record,
            }
        }
    }

    /// The content of a `wstring`.
    pub fn wide_text(self) -> Option<String> {
        let is_wide = matches!(self.form, MemberForm::One(ElementType::WideText));
        // SAFETY: A `wstring` is a buffer of UTF-16 units.
        is_wide.then(|| String::from_utf16_lossy(unsafe { self.units() }))
    }

    /// The memory of a list of numbers or truth values.
    pub fn plain_bytes(self) -> Option<&'a [u8]> {
        let list = self.elements().filter(Elements::is_plain)?;
        // SAFETY: Such elements lie side by side, and have no padding.
        Some(unsafe { slice_of(list.start, list.len * list.element.size()) })
    }

    fn buffer(self) -> Buffer {
        // SAFETY: This is called only where `form` is a sequence or text.
        unsafe { self.read() }
    }

    /// # Safety
    ///
    /// The place is text, of units `T`.
    unsafe fn units<T>(self) -> &'a [T] {
        // SAFETY: Text owns `len` units at `data`.
        unsafe { slice_of(self.buffer().data, self.buffer().len) }
    }

    /// # Safety
    ///
    /// The place holds a `T`.
    unsafe fn read<T>(self) -> T {
        // SAFETY: C aligns each field for its type.
        unsafe { self.address.cast::<T>().read() }
    }
}

/// # Safety
///
/// Unless `len` is 0, when C leaves it null, `start` points to `len` values that last for `'a`.
unsafe fn slice_of<'a, T>(start: *const u8, len: usize) -> &'a [T] {
    // SAFETY: As the caller says.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start.cast(), len) } }
}

/// The elements of an array or a sequence.
#[derive(Clone, Copy)]
pub(super) struct Elements<'a> {
    pub element: ElementType,
    start: *mut u8,
    pub len: usize,
    message: PhantomData<&'a ()>,
}

impl<'a> Elements<'a> {
    pub fn iter(self) -> impl Iterator<Item = Place<'a>> {
        (0..self.len).map(move |index| self.get(index))
    }

    /// `index` is below `len`.
    fn get(self, index: usize) -> Place<'a> {
        let address = self.start.wrapping_add(index * self.element.size());
        Place { address, form: MemberForm::One(self.element), message: PhantomData }
    }

    pub fn is_plain(&self) -> bool {
        !matches!(self.element, ElementType::Text | ElementType::WideText | ElementType::Message(_))
    }
}

/// An initialised part of a message that is being built. Nothing else refers to it.
pub(super) struct PlaceMut<'a>(Place<'a>);

impl PlaceMut<'_> {
    /// # Safety
    ///
    /// `address` holds an initialised `form`, and the place has the only access to it.
    pub unsafe fn new(address: *mut u8, form: MemberForm) -> Self {
        Self(Place { address, form, message: PhantomData })
    }

    pub fn field(&mut self, name: &str) -> Option<PlaceMut<'_>> {
        self.0.field(name).map(PlaceMut)
    }

    pub fn parts(&mut self) -> impl Iterator<Item = PlaceMut<'_>> {
        self.0.parts().map(PlaceMut)
    }

    /// Puts `�` in place of the bytes that are not UTF-8, in every text at or below this place.
    pub fn mend_text(&mut self) {
        match self.0.form {
            MemberForm::One(ElementType::Text) => {
                // SAFETY: A `string` is a buffer of bytes.
                if let Cow::Owned(mended) = String::from_utf8_lossy(unsafe { self.0.units() }) {
                    self.set(Peek::Text(&mended));
                }
            }
            MemberForm::One(element)
            | MemberForm::Array(element, _)
            | MemberForm::Sequence(element, _) => {
                if element.has_text() {
                    for mut part in self.parts() {
                        part.mend_text();
                    }
                }
            }
        }
    }

    /// Gives a sequence `len` default elements. An array must have that many already.
    pub fn resize(&mut self, len: usize) -> Option<()> {
        match self.0.form {
            // SAFETY: The function is this sequence's own.
            MemberForm::Sequence(_, resize) => unsafe { resize(self.0.address, len) },
            MemberForm::Array(_, size) => size == len,
            MemberForm::One(_) => false,
        }
        .then_some(())
    }

    /// Copies a list of numbers at once, if this is a list of the same numbers and length.
    pub fn copy_plain(&mut self, from: Place) -> Option<()> {
        let (bytes, source, target) = (from.plain_bytes()?, from.elements()?, self.0.elements()?);
        let kinds = [source.element, target.element].map(|it| std::mem::discriminant(&it));
        if kinds[0] != kinds[1] || source.len != target.len {
            return None;
        }
        if !bytes.is_empty() {
            // SAFETY: Both lists have `bytes.len()` bytes, and a place overlaps nothing.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target.start, bytes.len()) };
        }
        Some(())
    }

    /// Stores a scalar of the field's own kind, whose range has been checked.
    pub fn set(&mut self, value: Peek) -> Option<()> {
        let MemberForm::One(element) = self.0.form else { return None };
        let to = self.0.address;
        // SAFETY: Each arm writes the type, or an integer of the size, that `element` names.
        // The assign functions copy `len` units, and free or reuse the old text.
        unsafe {
            match (element, value) {
                (ElementType::Bool, Peek::Bool(truth)) => to.write(truth.into()),
                (ElementType::I8 | ElementType::U8, Peek::Int(whole)) => to.write(whole as u8),
                (ElementType::I16 | ElementType::U16, Peek::Int(whole)) => {
                    to.cast::<u16>().write(whole as u16)
                }
                (ElementType::I32 | ElementType::U32, Peek::Int(whole)) => {
                    to.cast::<u32>().write(whole as u32)
                }
                (ElementType::I64 | ElementType::U64, Peek::Int(whole)) => {
                    to.cast::<i64>().write(whole)
                }
                (ElementType::U64, Peek::UInt(whole)) => to.cast::<u64>().write(whole),
                (ElementType::F32, Peek::Float(real)) => to.cast::<f32>().write(real as f32),
                (ElementType::F64, Peek::Float(real)) => to.cast::<f64>().write(real),
                (ElementType::Text, Peek::Text(text)) => {
                    rosidl_runtime_c__String__assignn(to, text.as_ptr(), text.len())
                        .then_some(())?;
                }
                (ElementType::WideText, Peek::Text(text)) => {
                    let units: Vec<u16> = text.encode_utf16().collect();
                    rosidl_runtime_c__U16String__assignn(to, units.as_ptr(), units.len())
                        .then_some(())?;
                }
                _ => return None,
            }
        }
        Some(())
    }
}
