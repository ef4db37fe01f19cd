//! The state of numbers, text and other common fields.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{State, StateVisitor};
use crate::base::value::Value;

impl StateVisitor<'_> {
    /// A small field that is saved as it stands, and that no search tells states apart by.
    pub(crate) fn as_json<T: Serialize + DeserializeOwned>(&mut self, field: &mut T) {
        let write = |field: &T| serde_json::to_string(field).unwrap_or_default().into();
        self.plain(field, write, |value| serde_json::from_str(value.as_str()?).ok());
    }

    /// A map or a set, in its own order.
    pub(crate) fn entries<M, E: Default>(
        &mut self,
        map: &mut M,
        visit: impl FnMut(&mut Self, &mut E),
    ) where
        M: Default + IntoIterator<Item = E> + Extend<E>,
    {
        let mut entries: Vec<_> = std::mem::take(map).into_iter().collect();
        self.list(&mut entries, E::default, visit);
        map.extend(entries);
    }
}

impl State for Value {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.plain(self, Self::clone, |value| Some(value.clone()));
    }
}

impl State for bool {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let read = |value: &Value| if let Value::Bool(truth) = value { Some(*truth) } else { None };
        visitor.plain(self, |truth| Value::Bool(*truth), read);
    }
}

impl State for f64 {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.plain(self, |number| Value::Float(*number), Value::as_f64);
    }
}

macro_rules! whole_numbers {
    ($($number:ty => $widest:ty),*) => {$(
        impl State for $number {
            fn visit(&mut self, visitor: &mut StateVisitor) {
                let read = |value: &Value| match *value {
                    Value::Int(number) => number.try_into().ok(),
                    Value::UInt(number) => number.try_into().ok(),
                    _ => None,
                };
                visitor.plain(self, |number| Value::from(*number as $widest), read);
            }
        }
    )*};
}

whole_numbers!(i32 => i64, i64 => i64, u8 => u64, u32 => u64, u64 => u64, usize => u64);

impl State for Duration {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let mut seconds = self.as_secs();
        let mut nanos = self.subsec_nanos() as usize;
        visitor.field(&mut seconds);
        visitor.index(&mut nanos, 1_000_000_000);
        *self = Self::new(seconds, nanos as u32);
    }
}

impl State for String {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.plain(self, |text| text.as_str().into(), |value| value.as_str().map(Self::from));
    }
}

impl State for Arc<str> {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let write = |text: &Self| Value::Text(Arc::clone(text));
        let read = |value: &Value| {
            if let Value::Text(text) = value { Some(Arc::clone(text)) } else { None }
        };
        visitor.plain(self, write, read);
    }
}

impl<T: State + Default> State for Option<T> {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.option(self, T::default, StateVisitor::field);
    }
}

impl<T: State + Default> State for Vec<T> {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.list(self, T::default, StateVisitor::field);
    }
}
