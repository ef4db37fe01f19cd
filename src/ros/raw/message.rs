//! Owned C messages, and views into them as blackboard values.

use std::any::Any;
use std::sync::Arc;
use std::{fmt, ptr};

use super::TypeError;
use super::layout::{ElementType, Layout, MemberForm, MessageSupport};
use super::place::{Place, PlaceMut};
use crate::base::{Map, Message, PathError, Peek, Step, Value};

/// An initialised C message, which is finalised exactly once, when this is dropped.
pub(in crate::ros) struct RawMessage {
    pub(super) layout: &'static Layout,
    /// The struct. No field that is supported needs more alignment than a `u64`.
    pub(super) words: Vec<u64>,
}

impl RawMessage {
    /// The type's defaults, overwritten with `value`, which [`Type::fit`] has shaped.
    ///
    /// [`Type::fit`]: crate::base::interface::Type::fit
    pub fn build(support: &MessageSupport, value: &Value) -> Result<Self, TypeError> {
        let layout = support.layout;
        let mut message = Self::blank(layout);
        // SAFETY: The struct is initialised, and nothing else refers to it yet.
        let place = unsafe { PlaceMut::new(message.words.as_mut_ptr().cast(), message.form()) };
        let written = write(place, value).map(|()| message);
        written.ok_or_else(|| TypeError::Build(layout.description.name.clone()))
    }

    /// The type's defaults.
    pub(super) fn blank(layout: &'static Layout) -> Self {
        const INIT_ALL: i32 = 0;
        let mut words = vec![0; layout.size.div_ceil(8)];
        // SAFETY: `words` has the struct's size and alignment.
        unsafe { (layout.init)(words.as_mut_ptr().cast(), INIT_ALL) };
        Self { layout, words }
    }

    /// Takes over a struct that the middleware filled in. C messages can be moved bytewise.
    ///
    /// # Safety
    ///
    /// `words` starts with a `layout` struct that nobody else will use or finalise.
    pub(super) unsafe fn adopt(layout: &'static Layout, words: &[u64]) -> Self {
        Self { layout, words: words[..layout.size.div_ceil(8)].to_vec() }
    }

    /// The message as a value. It is read in place, unless it has a `wstring`, which cannot be.
    pub fn into_value(mut self) -> Value {
        // SAFETY: The struct is initialised, and no view of it exists yet.
        unsafe { PlaceMut::new(self.words.as_mut_ptr().cast(), self.form()) }.mend_text();
        if self.layout.has_wide_text {
            return convert(self.place());
        }
        let Place { address, form, .. } = self.place();
        Value::Message(Arc::new(View { address, form, owner: Arc::new(self) }))
    }

    /// Its size in bytes, roughly.
    pub fn weight(&self) -> usize {
        weight_of(self.place())
    }

    fn form(&self) -> MemberForm {
        MemberForm::One(ElementType::Message(self.layout))
    }

    fn place(&self) -> Place<'_> {
        // SAFETY: The struct is initialised, and is never changed once it is built.
        unsafe { Place::new(self.words.as_ptr().cast_mut().cast(), self.form()) }
    }
}

impl Drop for RawMessage {
    fn drop(&mut self) {
        // SAFETY: The struct is initialised, and this is its only owner.
        unsafe { (self.layout.fini)(self.words.as_mut_ptr().cast()) }
    }
}

/// A message, or a nested message or list of one.
struct View {
    address: *mut u8,
    form: MemberForm,
    owner: Arc<RawMessage>,
}

// SAFETY: The address leads into `owner`, which is immutable and freed by any thread alike.
unsafe impl Send for View {}
// SAFETY: As for `Send`.
unsafe impl Sync for View {}

impl View {
    fn place(&self) -> Place<'_> {
        // SAFETY: The address is that of a place in `owner`, whose memory never moves.
        unsafe { Place::new(self.address, self.form) }
    }

    /// `place` lies within this view.
    #[inline]
    fn value_at(&self, place @ Place { address, form, .. }: Place) -> Value {
        place.peek().to_scalar().unwrap_or_else(|| {
            Value::Message(Arc::new(Self { address, form, owner: Arc::clone(&self.owner) }))
        })
    }

    #[inline(never)]
    fn peek_in_full(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        Ok(self.place().at(path)?.peek())
    }

    fn of(message: &dyn Message) -> Option<&Self> {
        (message as &dyn Any).downcast_ref()
    }
}

impl Message for View {
    fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        match self.place().at_fields(path) {
            Some(place) => Ok(place.peek()),
            None => self.peek_in_full(path),
        }
    }

    fn get(&self, path: &[Step]) -> Result<Value, PathError> {
        Ok(self.value_at(self.place().at(path)?))
    }

    fn each_part<'m>(&'m self, visit: &mut dyn FnMut(&'m str, Value)) {
        let place = self.place();
        for field in place.fields() {
            visit(&field.name, self.value_at(place.enter(field)));
        }
        if let Some(list) = place.elements() {
            list.iter().for_each(|element| visit("", self.value_at(element)));
        }
    }

    fn each_number(&self, path: &[Step], visit: &mut dyn FnMut(f64)) -> Result<(), PathError> {
        let list = self.place().at(path)?.elements().ok_or(PathError::NotAList)?;
        if !list.is_plain() {
            return Err(PathError::NotNumbers);
        }
        list.iter().filter_map(|element| element.peek().as_f64()).for_each(visit);
        Ok(())
    }

    fn field_names(&self) -> Vec<&str> {
        self.place().fields().iter().map(|field| &*field.name).collect()
    }

    fn type_name(&self) -> String {
        match self.form {
            MemberForm::One(element) => element.description().to_string(),
            MemberForm::Array(element, _) | MemberForm::Sequence(element, _) => {
                format!("{}[]", element.description())
            }
        }
    }

    fn equals(&self, other: &dyn Message) -> bool {
        Self::of(other).is_some_and(|view| {
            self.type_name() == view.type_name() && same(self.place(), view.place())
        })
    }

    fn weight(&self) -> Option<usize> {
        Some(weight_of(self.place()))
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.type_name())
    }
}

/// Whether building, sending or receiving this message takes long enough to delay a tick.
///
/// The first element of a list stands for all, so the answer comes at once for any size.
pub(in crate::ros) fn is_large(message: &Value) -> bool {
    const LARGE_BYTES: usize = 64 << 10;
    weight(message) > LARGE_BYTES
}

/// What a scalar counts for, in bytes, unless it is copied as part of a plain array.
const SCALAR_WEIGHT: usize = 32;

fn weight(value: &Value) -> usize {
    match value {
        Value::Text(text) => SCALAR_WEIGHT + text.len(),
        Value::List(items) => items.first().map_or(0, weight).saturating_mul(items.len()),
        Value::Map(fields) => fields.values().map(weight).fold(0, usize::saturating_add),
        Value::Message(message) => message.weight().unwrap_or(0),
        _ => SCALAR_WEIGHT,
    }
}

fn weight_of(place: Place) -> usize {
    match (place.peek(), place.plain_bytes()) {
        (_, Some(bytes)) => bytes.len(),
        (Peek::Text(text), _) => SCALAR_WEIGHT + text.len(),
        (Peek::List { len }, _) => place.parts().next().map_or(0, weight_of).saturating_mul(len),
        (Peek::Record, _) => place.parts().map(weight_of).fold(0, usize::saturating_add),
        _ => SCALAR_WEIGHT,
    }
}

/// Whether two places of one type have the same content.
fn same(ours: Place, theirs: Place) -> bool {
    match (ours.peek(), theirs.peek(), ours.plain_bytes()) {
        _ if ptr::eq(ours.address, theirs.address) => true,
        (_, _, Some(bytes)) => Some(bytes) == theirs.plain_bytes(),
        (Peek::Float(a), Peek::Float(b), _) => a.to_bits() == b.to_bits(),
        (a, b, _) => a == b && ours.parts().zip(theirs.parts()).all(|(a, b)| same(a, b)),
    }
}

fn convert(place: Place) -> Value {
    let parts = place.parts().map(convert);
    match place.peek() {
        Peek::List { .. } => Value::List(parts.collect()),
        Peek::Record => {
            let names = place.fields().iter().map(|field| field.name.to_string());
            names.zip(parts).collect::<Map>().into()
        }
        peek => place.wide_text().map(Value::from).or(peek.to_scalar()).unwrap_or_default(),
    }
}

fn write(mut place: PlaceMut, value: &Value) -> Option<()> {
    match value {
        Value::Map(fields) => {
            fields.iter().try_for_each(|(name, it)| write(place.field(name)?, it))
        }
        Value::List(items) => {
            place.resize(items.len())?;
            place.parts().zip(items.iter()).try_for_each(|(place, item)| write(place, item))
        }
        Value::Message(message) => copy(place, View::of(&**message)?.place()),
        _ => place.set(value.shallow()),
    }
}

fn copy(mut place: PlaceMut, from: Place) -> Option<()> {
    match from.peek() {
        Peek::List { len } => {
            place.resize(len)?;
            if place.copy_plain(from).is_some() {
                return Some(());
            }
        }
        Peek::Record => {}
        scalar => return place.set(scalar),
    }
    place.parts().zip(from.parts()).try_for_each(|(place, from)| copy(place, from))
}
