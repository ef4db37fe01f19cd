//! A call of another tree, which answers as that tree does.

use super::Remap;
use super::prelude::*;
use crate::tree::{Key, Slot};

/// A call that has ports such as `goal="{order.pose}"`. A part of an entry cannot be aliased, so
/// it is copied in whenever the entry has been written.
struct CopyingCall(Vec<RemappedPart>);

struct RemappedPart {
    from: Key,
    to: Slot,
    /// The entry's count of writes at the last copy.
    copied: Cell<u64>,
}

/// A call that copies each of `parts` to an entry of the subtree.
pub(crate) fn subtree(parts: Vec<(Key, Slot)>) -> Kind {
    if parts.is_empty() {
        return Kind::Remap(Remap::UNCHANGED);
    }
    let parts = parts.into_iter().map(|(from, to)| RemappedPart { from, to, copied: Cell::new(0) });
    Kind::other(CopyingCall(parts.collect()))
}

impl Behavior for CopyingCall {
    #[inline(always)]
    fn enter(&self, _: NodeRef, cx: &mut Context) -> Outcome {
        for RemappedPart { from, to, copied } in &self.0 {
            let whole = cx.blackboard.value(from.slot);
            let writes = cx.blackboard.writes(from.slot);
            if whole.is_empty() {
                cx.blackboard.clear(*to);
            } else if copied.replace(writes) != writes {
                let part = whole.get(&from.path).unwrap_or_default();
                let stamp = cx.blackboard.stamp(from.slot).unwrap_or(cx.now);
                cx.blackboard.set(*to, part, stamp);
            }
        }
        Ok(Next::Tick(0))
    }

    fn state(&self, _: NodeRef, cx: &Context, visitor: &mut StateVisitor) {
        for RemappedPart { from, copied, .. } in &self.0 {
            let writes = cx.blackboard.writes(from.slot);
            visitor.cell_as(copied, |visitor, copied| visitor.seen(copied, writes));
        }
    }
}
