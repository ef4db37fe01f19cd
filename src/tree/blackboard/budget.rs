//! A limit on what scripts can keep on the blackboard.
//!
//! Entries share what they copy, so only a count of them all tells what they hold. One is taken
//! whenever scripts have made enough new text and lists for it to matter.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Blackboard, NodeError};
use crate::base::Value;

const MAX_BYTES: usize = 256 << 20;
const BYTES_BETWEEN_COUNTS: usize = 64 << 20;

impl Blackboard {
    /// Refuses a value that a script is about to store, if it is new and the entries are full.
    #[inline]
    pub(crate) fn admit(&mut self, value: &Value) -> Result<(), NodeError> {
        if !matches!(value, Value::Text(_) | Value::List(_) | Value::Map(_)) {
            return Ok(());
        }
        self.bytes_since_count += bytes(value, &mut |_, owners| owners == 1);
        if self.bytes_since_count < BYTES_BETWEEN_COUNTS {
            return Ok(());
        }
        let mut seen = FxHashSet::default();
        let mut is_unseen = |address, _| seen.insert(address);
        let held: usize =
            self.entries.iter().map(|entry| bytes(&entry.value, &mut is_unseen)).sum();
        if held > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(NodeError::new(format_args!(
                "the blackboard outgrew the limit of {limit} MiB"
            )));
        }
        self.bytes_since_count = 0;
        Ok(())
    }
}

/// The memory of those parts of `value` that `counts`, given their address and number of owners.
fn bytes(value: &Value, counts: &mut impl FnMut(usize, usize) -> bool) -> usize {
    fn identity<T: ?Sized>(shared: &Arc<T>) -> (usize, usize) {
        (Arc::as_ptr(shared).addr(), Arc::strong_count(shared))
    }
    let (address, owners) = match value {
        Value::Text(text) => identity(text),
        Value::List(items) => identity(items),
        Value::Map(fields) => identity(fields),
        _ => return 0,
    };
    if !counts(address, owners) {
        return 0;
    }
    let mut of_part = |part| size_of::<Value>() + bytes(part, counts);
    match value {
        Value::List(items) => items.iter().map(of_part).sum(),
        Value::Map(fields) => {
            fields.iter().map(|(name, part)| size_of::<String>() + name.len() + of_part(part)).sum()
        }
        _ => value.as_str().map_or(0, str::len),
    }
}
