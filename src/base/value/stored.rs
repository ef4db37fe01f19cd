//! Messages that need no middleware: those of a record, which may lack parts, and those of a bag.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{FieldSet, Message, PathError, Peek, Step, Value};

/// Of a longer list in a message, such as the pixels of an image, only a few elements are kept.
pub(crate) const MAX_KEPT_LIST: usize = 16_384;
/// The longest list that [`Value::trimmed`] copies.
const SHORT_LIST: usize = 16;

/// What a part that was not kept reads as. A manifest's condition takes it for "no data".
static NOT_KEPT: Value = Value::Float(f64::NAN);

/// A message, or a nested message or list of one.
#[derive(Debug)]
pub(crate) struct StoredMessage {
    pub form: Arc<MessageForm>,
    pub parts: Box<[Value]>,
}

/// What the parts of a stored message are. Messages of one type share it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MessageForm {
    pub type_name: String,
    pub kind: FormKind,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FormKind {
    Fields {
        names: Vec<Arc<str>>,
        is_partial: bool,
    },
    List,
    /// Some of the elements of a list of `len`.
    Excerpt {
        len: u32,
        positions: Vec<usize>,
    },
}

impl StoredMessage {
    pub fn value(form: Arc<MessageForm>, parts: impl Into<Box<[Value]>>) -> Value {
        Value::Message(Arc::new(Self { form, parts: parts.into() }))
    }

    pub fn in_value(value: &Value) -> Option<&Self> {
        let Value::Message(message) = value else { return None };
        (&**message as &dyn Any).downcast_ref()
    }

    fn part(&self, step: &Step) -> Result<&Value, PathError> {
        let position = match (&self.form.kind, step) {
            (FormKind::Fields { names, is_partial }, Step::Field(name)) => {
                let position = names.iter().position(|known| known == name);
                if position.is_none() && !is_partial {
                    return Err(PathError::at(step));
                }
                position
            }
            (FormKind::List, Step::Index(index)) => Some(Step::position(*index, self.parts.len())?),
            (FormKind::Excerpt { len, positions }, Step::Index(index)) => {
                let wanted = Step::position(*index, *len as usize)?;
                positions.iter().position(|position| *position == wanted)
            }
            _ => return Err(PathError::at(step)),
        };
        Ok(position.and_then(|position| self.parts.get(position)).unwrap_or(&NOT_KEPT))
    }

    /// The part that `step` leads to, and the steps that are left to take in it.
    fn enter<'p>(&self, step: &Step, rest: &'p [Step]) -> Result<(&Value, &'p [Step]), PathError> {
        let part = self.part(step)?;
        Ok((part, if std::ptr::eq(part, &NOT_KEPT) { &[] } else { rest }))
    }
}

impl Message for StoredMessage {
    fn peek(&self, path: &[Step]) -> Result<Peek<'_>, PathError> {
        if let [step, rest @ ..] = path {
            let (part, rest) = self.enter(step, rest)?;
            return part.peek(rest);
        }
        Ok(match self.form.kind {
            FormKind::Fields { .. } => Peek::Record,
            FormKind::List => Peek::List { len: self.parts.len() },
            FormKind::Excerpt { len, .. } => Peek::List { len: len as usize },
        })
    }

    fn get(&self, path: &[Step]) -> Result<Value, PathError> {
        let [step, rest @ ..] = path else {
            return Ok(Self::value(Arc::clone(&self.form), self.parts.clone()));
        };
        let (part, rest) = self.enter(step, rest)?;
        part.get(rest)
    }

    fn each_number(&self, path: &[Step], visit: &mut dyn FnMut(f64)) -> Result<(), PathError> {
        if let [step, rest @ ..] = path {
            let part = self.part(step)?;
            return if std::ptr::eq(part, &NOT_KEPT) {
                Ok(())
            } else {
                part.each_number(rest, visit)
            };
        }
        match self.form.kind {
            FormKind::Fields { .. } => Err(PathError::NotAList),
            FormKind::Excerpt { .. } => Ok(()),
            FormKind::List => (self.parts.iter())
                .try_for_each(|part| part.as_f64().map(&mut *visit).ok_or(PathError::NotNumbers)),
        }
    }

    fn field_names(&self) -> Vec<&str> {
        match &self.form.kind {
            FormKind::Fields { names, .. } => names.iter().map(|name| &**name).collect(),
            _ => Vec::new(),
        }
    }

    fn type_name(&self) -> String {
        self.form.type_name.clone()
    }

    /// Numbers are compared by their bits, as those of a received message are.
    fn equals(&self, other: &dyn Message) -> bool {
        let is_equal = |(ours, theirs): (&Value, &Value)| match ours {
            Value::Float(_) => ours.is_same(theirs),
            _ => ours == theirs,
        };
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| {
            self.form == other.form
                && self.parts.len() == other.parts.len()
                && self.parts.iter().zip(&other.parts).all(is_equal)
        })
    }
}

impl Value {
    /// The `fields` of a message. It is quick for any size, and lets go of the bulk of a large one.
    pub(crate) fn trimmed(&self, fields: &FieldSet) -> Self {
        copy(self, fields, SHORT_LIST, &Self::Empty)
    }

    /// The same as [`Self::trimmed`] and then [`Self::stored`]. `like` is empty, or what this gave
    /// for the same fields of a message of the same type, which spares working out the forms again.
    pub(crate) fn stored_like(&self, fields: &FieldSet, like: &Self) -> Self {
        copy(self, fields, MAX_KEPT_LIST, like)
    }

    /// Whether it has a list of which only some elements were kept.
    pub(crate) fn has_excerpt(&self) -> bool {
        match (self, StoredMessage::in_value(self)) {
            (_, Some(StoredMessage { form, parts })) => {
                matches!(form.kind, FormKind::Excerpt { .. }) || parts.iter().any(Self::has_excerpt)
            }
            (Self::List(items), _) => items.iter().any(Self::has_excerpt),
            (Self::Map(fields), _) => fields.values().any(Self::has_excerpt),
            _ => false,
        }
    }

    /// The same value, with every message in it stored.
    pub(crate) fn stored(&self) -> Self {
        match self {
            Self::List(items) => Self::List(items.iter().map(Self::stored).collect()),
            Self::Map(fields) => {
                let fields = fields.iter().map(|(name, value)| (name.clone(), value.stored()));
                Self::Map(Arc::new(fields.collect()))
            }
            _ => match StoredMessage::in_value(self) {
                Some(StoredMessage { form, parts }) => {
                    let parts: Vec<_> = parts.iter().map(Self::stored).collect();
                    StoredMessage::value(Arc::clone(form), parts)
                }
                None => self.stored_like(&FieldSet::WHOLE, &Self::Empty),
            },
        }
    }
}

/// A list that is longer than `longest_copied`, and that is to be kept whole, stays where it is.
fn copy(value: &Value, fields: &FieldSet, longest_copied: usize, like: &Value) -> Value {
    let Value::Message(message) = value else { return value.clone() };
    let like = StoredMessage::in_value(like);
    let known = like.map(|like| &like.form);
    let form_of = |kind| match known.filter(|form| form.kind == kind) {
        Some(form) => Arc::clone(form),
        None => Arc::new(MessageForm { type_name: message.type_name(), kind }),
    };
    let get = |step| message.get(&[step]).unwrap_or_default();
    let form = match value.shallow() {
        _ if value.is_transforms() => return value.clone(),
        Peek::List { len } if len > MAX_KEPT_LIST => {
            let indexes = [0, -1].iter().chain(fields.indexes());
            let positions = indexes.filter_map(|index| Step::position(*index, len).ok()).collect();
            form_of(FormKind::Excerpt { len: len as u32, positions })
        }
        Peek::List { len } if len > longest_copied => return value.clone(),
        Peek::List { .. } => form_of(FormKind::List),
        _ => known.cloned().unwrap_or_else(|| {
            let all = message.field_names();
            let kept = all.iter().filter(|name| fields.within(name).is_some());
            let names: Vec<_> = kept.map(|name| Arc::from(*name)).collect();
            form_of(FormKind::Fields { is_partial: names.len() < all.len(), names })
        }),
    };
    let mut parts: Vec<_> = match &form.kind {
        FormKind::Fields { names, is_partial: true } => {
            names.iter().cloned().map(Step::Field).map(get).collect()
        }
        FormKind::Excerpt { positions, .. } => {
            positions.iter().map(|position| get(Step::Index(*position as i64))).collect()
        }
        whole => {
            let mut parts = Vec::with_capacity(match whole {
                FormKind::Fields { names, .. } => names.len(),
                _ => value.items().len(),
            });
            message.each_part(&mut |_, part| parts.push(part));
            parts
        }
    };
    let earlier = like.map_or(&[][..], |like| &like.parts);
    for index in 0..parts.len() {
        if let Value::Message(_) = &parts[index] {
            let (fields, like) = match &form.kind {
                FormKind::Fields { names, .. } => {
                    (fields.within(&names[index]), earlier.get(index))
                }
                _ => (None, parts[..index].last().or(earlier.first())),
            };
            let fields = fields.unwrap_or(FieldSet::whole());
            parts[index] =
                copy(&parts[index], fields, longest_copied, like.unwrap_or(&Value::Empty));
        }
    }
    StoredMessage::value(form, parts)
}
