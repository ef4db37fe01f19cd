//! `WasEntryUpdated`, `SkipUnlessUpdated` and `WaitValueUpdate`, which react to writes of an entry.
//!
//! Any write counts, of an equal value too. A running child is ticked to its end.

use super::prelude::*;
use crate::tree::Slot;
use crate::tree::engine::key_in;

struct UpdateWatcher {
    entry: Slot,
    /// The answer while there is nothing new.
    otherwise: Status,
    /// The entry's count of writes at the last look. It outlasts a halt.
    seen: Cell<u64>,
}

pub(super) fn register(registry: &mut Registry) {
    for (id, kind, otherwise) in [
        ("WasEntryUpdated", NodeKind::Action, Status::Failure),
        ("SkipUnlessUpdated", NodeKind::Decorator, Status::Skipped),
        ("WaitValueUpdate", NodeKind::Decorator, Status::Running),
    ] {
        registry.built_in(kind, NodeModel::new(id).port(Port::input("entry")), move |node| {
            node.flow.waits = otherwise == Status::Running;
            let text = node.port_text("entry").map(str::trim);
            let entry = match text.and_then(|text| key_in(text, "entry")) {
                Some(key) => node.read_key("entry", key, None).slot,
                None => {
                    let entry = node.local_key(text.unwrap_or_default());
                    node.note_read(entry, |node| node.port_span("entry"));
                    entry
                }
            };
            if text == Some("") {
                node.refuse("entry", "`entry` is empty".into(), "name a blackboard key");
            }
            Kind::other(UpdateWatcher { entry, otherwise, seen: Cell::new(0) })
        });
    }
}

impl Behavior for UpdateWatcher {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        let is_leaf = at.child_count() == 0;
        if !is_leaf && at.child(0).is_running() {
            return Ok(Next::Tick(0));
        }
        let writes = cx.blackboard.writes(self.entry);
        if self.seen.replace(writes) == writes || cx.blackboard.value(self.entry).is_empty() {
            return Ok(Next::Answer(self.otherwise));
        }
        Ok(if is_leaf { Next::Answer(Status::Success) } else { Next::Tick(0) })
    }

    fn state(&self, _: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        let writes = cx.blackboard.writes(self.entry);
        visitor.cell_as(&self.seen, |visitor, seen| visitor.seen(seen, writes));
    }
}
