//! How large a value may grow, so that no loop can use up the stack or the memory.

use super::{Peek, Step, Value};

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 100_000;
/// Of text, and of the messages that a value holds.
const MAX_BYTES: usize = 64 << 20;

/// Which limit a value has outgrown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SizeError {
    #[error("the value is nested deeper than the limit of {MAX_DEPTH}")]
    Depth,
    #[error("the value has more parts than the limit of {MAX_VALUES}")]
    Values,
    #[error("the value outgrew the limit of {} MiB", MAX_BYTES >> 20)]
    Bytes,
}

#[derive(Default)]
struct SizeTally {
    values: usize,
    bytes: usize,
}

impl Value {
    /// A part that is shared counts each time, as it does for whatever prints or compares it.
    pub(crate) fn check_size(&self) -> Result<(), SizeError> {
        SizeTally::default().add(self, 0)
    }

    /// Checks the size, and gives it in parts. Long text counts as many.
    pub(crate) fn weight(&self) -> Result<usize, SizeError> {
        const BYTES_PER_PART: usize = 128;
        let mut tally = SizeTally::default();
        tally.add(self, 0)?;
        Ok(tally.values + tally.bytes / BYTES_PER_PART)
    }
}

impl SizeTally {
    fn add(&mut self, value: &Value, depth: usize) -> Result<(), SizeError> {
        self.values += 1;
        match value {
            _ if depth > MAX_DEPTH => return Err(SizeError::Depth),
            _ if self.values > MAX_VALUES => return Err(SizeError::Values),
            Value::List(items) => items.iter().try_for_each(|item| self.add(item, depth + 1))?,
            Value::Map(fields) => {
                for (name, field) in &**fields {
                    self.bytes += name.len();
                    self.add(field, depth + 1)?;
                }
            }
            other => self.bytes = self.bytes.saturating_add(rough_bytes(other)),
        }
        if self.bytes > MAX_BYTES { Err(SizeError::Bytes) } else { Ok(()) }
    }
}

/// The first element of an array stands for all.
fn rough_bytes(value: &Value) -> usize {
    if value.unknown().is_some() {
        return 1;
    }
    match value.shallow() {
        Peek::Text(text) => text.len(),
        Peek::Record => value.fields().iter().map(|(_, field)| rough_bytes(field)).sum(),
        Peek::List { len } => {
            value.get(&[Step::Index(0)]).map_or(0, |first| rough_bytes(&first).saturating_mul(len))
        }
        Peek::Float(_) => 4,
        _ => 1,
    }
}
