//! `Resumable`, which answers as its child does, and after a halt goes on where it was.

use super::prelude::*;
use crate::tree::engine::place::Stretch;

/// Its place is kept by the tree, whose owner can save and clear it.
struct Resumable;

pub(super) fn register(registry: &mut Registry) {
    let persist = Port::input("persist").default(false);
    let model = NodeModel::new("Resumable")
        .describe("After a halt, goes on where it was")
        .port(persist.describe("Also after a reload, a crash or a power cut"));
    registry.built_in(NodeKind::Decorator, model, |node| {
        node.flow.rule = FlowRule::AS_CHILD;
        let persists = match Setting::<bool>::new(node, "persist") {
            Setting::Varying(_, crate::tree::Input::Key(_)) => {
                let message = "`persist` is fixed when the tree loads".into();
                node.refuse("persist", message, "write `true` or `false`");
                false
            }
            setting => setting.fixed() == Some(true),
        };
        node.assembly.mentions.resumables.push((node.id, persists));
        Kind::other(Resumable)
    });
}

impl Behavior for Resumable {
    #[inline(always)]
    fn enter(&self, at: NodeRef, cx: &mut Context) -> Outcome {
        if !at.is_running()
            && let Some(place) = cx.traces.places.kept.remove(&at.node.id)
        {
            Stretch::below(at, cx).resume(&place, cx);
        }
        Ok(Next::Tick(0))
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        if why != Reset::Halted {
            return at.reset_children(cx);
        }
        let place = Stretch::below(at, cx).place(cx);
        cx.traces.places.kept.insert(at.node.id, place);
        cx.keeping_place(|cx| at.reset_children(cx));
    }

    fn state(&self, _: NodeRef, _: &Context, _: &mut StateVisitor) {}
}
