//! Loads type supports, and reads where each field of a C struct lies.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::slice;
use std::sync::Arc;

use libloading::Library;
use parking_lot::Mutex;

use super::abi::{Member, Members, Resize, SupportHandle};
use super::{RawMessage, TypeError, check_distribution};
use crate::base::interface::{Length, MessageType, Type, TypeName, installed_constants};
use crate::base::package;

/// The generator gives a message without fields this one, as C has no empty structs.
const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

/// A message's C struct.
#[derive(Debug)]
pub(super) struct Layout {
    pub description: Arc<MessageType>,
    pub size: usize,
    pub init: unsafe extern "C" fn(*mut u8, c_int),
    pub fini: unsafe extern "C" fn(*mut u8),
    pub fields: Vec<Field>,
    /// Whether there is a `string` at any depth.
    pub has_text: bool,
    /// Whether there is a `wstring` at any depth.
    pub has_wide_text: bool,
}

impl Layout {
    /// Whether there is a text or a sequence at any depth.
    pub fn owns_memory(&self) -> bool {
        self.fields.iter().any(|field| match field.form {
            MemberForm::Sequence(..) => true,
            MemberForm::One(element) | MemberForm::Array(element, _) => match element {
                ElementType::Message(layout) => layout.owns_memory(),
                _ => matches!(element, ElementType::Text | ElementType::WideText),
            },
        })
    }
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: Box<str>,
    pub offset: usize,
    pub form: MemberForm,
}

/// What lies at an address.
#[derive(Clone, Copy, Debug)]
pub(super) enum MemberForm {
    One(ElementType),
    Array(ElementType, usize),
    Sequence(ElementType, Resize),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ElementType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Text,
    WideText,
    Message(&'static Layout),
}

impl ElementType {
    /// The type without a bound on text.
    pub fn description(self) -> Type {
        let bits = 8 * self.size() as u32;
        match self {
            Self::Bool => Type::Bool,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Type::Integer { signed: true, bits },
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Type::Integer { signed: false, bits },
            Self::F32 | Self::F64 => Type::Float { bits },
            Self::Text => Type::Text { bound: None, wide: false },
            Self::WideText => Type::Text { bound: None, wide: true },
            Self::Message(layout) => Type::Message(Arc::clone(&layout.description)),
        }
    }

    /// Whether this is a `string`, or has one at any depth.
    pub fn has_text(self) -> bool {
        matches!(self, Self::Text | Self::Message(Layout { has_text: true, .. }))
    }

    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Text | Self::WideText => 3 * size_of::<usize>(),
            Self::Message(layout) => layout.size,
        }
    }
}

/// What the middleware needs to carry a message type, and that type's layout.
#[derive(Clone, Copy)]
pub(in crate::ros) struct MessageSupport {
    pub(super) handle: usize,
    pub(super) layout: &'static Layout,
}

impl MessageSupport {
    /// Loads `name`, or with a `suffix` such as `_Goal` that part of it.
    pub fn load(name: &TypeName, suffix: &str) -> Result<Self, TypeError> {
        let introspection = handle("rosidl_typesupport_introspection_c", "message", name, suffix)?;
        check_distribution()?;
        // SAFETY: The symbol's name says that this is an introspection handle of a message.
        let layout = unsafe { read_layout(introspection.cast(), &mut LAYOUTS.lock()) }?;
        if layout.size > super::transport::LARGEST_STRUCT {
            let (size, limit) = (layout.size, super::transport::LARGEST_STRUCT);
            return Err(TypeError::TooLarge { size, limit });
        }
        let handle = handle("rosidl_typesupport_c", "message", name, suffix)?;
        Ok(Self { handle: handle.expose_provenance(), layout })
    }

    pub fn description(&self) -> Arc<MessageType> {
        Arc::clone(&self.layout.description)
    }
}

/// What the middleware needs to carry a service type, and the layouts of its two messages.
#[derive(Clone, Copy)]
pub(in crate::ros) struct ServiceSupport {
    pub(super) handle: usize,
    pub request: MessageSupport,
    pub response: MessageSupport,
}

impl ServiceSupport {
    /// Loads `name`, or with a `suffix` such as `_SendGoal` that service of an action.
    pub fn load(name: &TypeName, suffix: &str) -> Result<Self, TypeError> {
        Ok(Self {
            handle: handle("rosidl_typesupport_c", "service", name, suffix)?.expose_provenance(),
            request: MessageSupport::load(name, &format!("{suffix}_Request"))?,
            response: MessageSupport::load(name, &format!("{suffix}_Response"))?,
        })
    }
}

/// Libraries and layouts stay for the life of the process, as messages point into them.
static LIBRARIES: Mutex<BTreeMap<String, Library>> = Mutex::new(BTreeMap::new());
static LAYOUTS: Mutex<Layouts> = Mutex::new(BTreeMap::new());
type Layouts = BTreeMap<usize, &'static Layout>;

pub(super) fn handle(
    support: &str,
    of: &str,
    name: &TypeName,
    suffix: &str,
) -> Result<*const c_void, TypeError> {
    let folder = name.folder();
    let TypeName { package, name, .. } = name;
    let file = format!("lib{package}__{support}.so");
    let mut libraries = LIBRARIES.lock();
    if !libraries.contains_key(&file) {
        let path = package::prefix(package)?.join("lib").join(&file);
        // SAFETY: Generated type supports have no initialisers with preconditions.
        let library = unsafe { Library::new(path) }?;
        libraries.insert(file.clone(), library);
    }
    let symbol =
        format!("{support}__get_{of}_type_support_handle__{package}__{folder}__{name}{suffix}");
    // SAFETY: The generator gives every symbol of this pattern this signature.
    let get =
        unsafe { libraries[&file].get::<extern "C" fn() -> *const c_void>(symbol.as_bytes()) };
    Ok(get?())
}

/// # Safety
///
/// `handle` is the introspection handle of a message, in a library that stays loaded.
unsafe fn read_layout(
    handle: *const SupportHandle,
    known: &mut Layouts,
) -> Result<&'static Layout, TypeError> {
    if let Some(layout) = known.get(&handle.addr()) {
        return Ok(layout);
    }
    // SAFETY: Such a handle points to static `Members`, which point to `count` members.
    let (members, list) = unsafe {
        let members = &*(*handle).members;
        (members, slice::from_raw_parts(members.members, members.count as usize))
    };
    // SAFETY: Every name in those structs is a static C string.
    let text = |name| unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let mut fields = Vec::new();
    let mut types = Vec::new();
    let (mut has_text, mut has_wide_text) = (false, false);
    for member in list.iter().filter(|member| text(member.name) != PLACEHOLDER) {
        let name = text(member.name);
        let element = match member.type_id {
            1 => ElementType::F32,
            2 => ElementType::F64,
            6 => ElementType::Bool,
            4 | 7 | 8 => ElementType::U8,
            9 => ElementType::I8,
            5 | 10 => ElementType::U16,
            11 => ElementType::I16,
            12 => ElementType::U32,
            13 => ElementType::I32,
            14 => ElementType::U64,
            15 => ElementType::I64,
            16 => ElementType::Text,
            17 => ElementType::WideText,
            // SAFETY: Getting a handle fills in the handles of its nested messages.
            18 => ElementType::Message(unsafe { read_layout(member.nested, known) }?),
            _ => return Err(TypeError::LongDouble(name.to_string())),
        };
        has_text |= element.has_text();
        has_wide_text |= matches!(
            element,
            ElementType::WideText | ElementType::Message(Layout { has_wide_text: true, .. })
        );
        let (form, description) = shape(member, element);
        types.push((name.to_string(), description));
        fields.push(Field { name: name.into(), offset: member.offset as usize, form });
    }
    let name = format!("{}/{}", text(members.namespace).replace("__", "/"), text(members.name));
    let constants = installed_constants(&name);
    let description = Arc::new(MessageType::new(name, types, constants));
    let &Members { size, init, fini, .. } = members;
    let layout = Box::leak(Box::new(Layout {
        description,
        size,
        init,
        fini,
        fields,
        has_text,
        has_wide_text,
    }));
    if size <= super::transport::LARGEST_STRUCT {
        layout.description.take_defaults_from(&RawMessage::blank(layout).into_value());
    }
    known.insert(handle.addr(), layout);
    Ok(layout)
}

fn shape(member: &Member, element: ElementType) -> (MemberForm, Type) {
    let mut one = element.description();
    if let Type::Text { bound, .. } = &mut one {
        *bound = Some(member.string_bound).filter(|&bound| bound > 0);
    }
    let size = member.array_size;
    let (form, length) = match member.resize {
        _ if !member.is_array => return (MemberForm::One(element), one),
        Some(resize) if member.is_upper_bound => {
            (MemberForm::Sequence(element, resize), Length::AtMost(size))
        }
        Some(resize) if size == 0 => (MemberForm::Sequence(element, resize), Length::Any),
        _ => (MemberForm::Array(element, size), Length::Exactly(size)),
    };
    (form, Type::List(Box::new(one), length))
}
