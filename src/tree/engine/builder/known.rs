//! What can be made of the values that entries have when a tree loads.

use super::NodeBuilder;
use crate::base::diagnostic::{MAX_CANDIDATES, MAX_REPORTS};
use crate::base::{Diagnostic, PathError, Span, Step, Value};
use crate::tree::Slot;
use crate::tree::limits::MAX_COMPILED_BYTES;

impl NodeBuilder<'_, '_> {
    /// Counts text that is about to be compiled for this node. Gives false past the limit.
    pub(crate) fn may_compile(&mut self, bytes: usize) -> bool {
        let was_within = self.assembly.compiled <= MAX_COMPILED_BYTES;
        self.assembly.compiled += bytes;
        let is_within = self.assembly.compiled <= MAX_COMPILED_BYTES;
        if was_within && !is_within {
            let limit = MAX_COMPILED_BYTES >> 20;
            self.report(Diagnostic::error(format!(
                "the tree expands past the limit of {limit} MiB of scripts and messages"
            )));
        }
        is_within
    }

    /// The same for text that is only copied, which takes far less memory for its length.
    pub(crate) fn may_keep_text(&mut self, text: &str) -> bool {
        self.may_compile(text.len() / 16)
    }

    /// Says that the present value of an entry is used for good, so that no node may write it.
    pub(crate) fn rely_on_value(&mut self, slot: Slot, span: &Span) {
        self.assembly.mentions.fixed.entry(slot).or_insert_with(|| span.clone());
    }

    /// Checks a path against the first value of an entry, in case the entry never gets another.
    pub(crate) fn check_first_value(
        &mut self,
        slot: Slot,
        path: &[Step],
        span: impl FnOnce(&Self) -> Span,
    ) {
        let blackboard = &self.assembly.blackboard;
        if self.assembly.mentions.unless_written.len() <= MAX_REPORTS
            && let Some(warning) = missing_field(blackboard.key(slot), blackboard.value(slot), path)
        {
            let warning = warning.at(&span(self));
            self.assembly.mentions.unless_written.push((slot, warning));
        }
    }
}

/// The warning for a `path` that names a field which `value`, called `name`, does not have.
pub(crate) fn missing_field(name: &str, value: &Value, path: &[Step]) -> Option<Diagnostic> {
    let Err(PathError::NoField(field)) = value.peek(path) else { return None };
    let sound = (0..path.len()).take_while(|last| value.peek(&path[..=*last]).is_ok()).count();
    // An index may stand for a key that is computed.
    let (Ok(Value::Map(fields)), Step::Field(_)) = (value.get(&path[..sound]), &path[sound]) else {
        return None;
    };
    let way: String = path[..sound].iter().map(Step::to_string).collect();
    let names: Vec<_> = fields.keys().take(MAX_CANDIDATES).map(String::as_str).collect();
    let warning = Diagnostic::warning(format!("`{name}{way}` has no field `{field}`"));
    Some(warning.with_help(format!("its fields are: {}", names.join(", "))).suggest(&field, names))
}
