//! `TryCatch`: all children but the last form a sequence, and the last cleans up after a FAILURE.
//!
//! The result of the clean-up is ignored. With `catch_on_halt`, a halt gives it one tick too.

use super::prelude::*;
use crate::tree::engine::walk;

struct TryCatch {
    catch_on_halt: Setting<bool>,
    position: Cell<usize>,
    all_skipped: Cell<bool>,
}

pub(super) fn register(registry: &mut Registry) {
    let model = NodeModel::new("TryCatch").port(Port::input("catch_on_halt").default(false));
    registry.built_in(NodeKind::Control, model, |node| {
        node.flow.rule = FlowRule::FirstChild;
        node.expect_children(2..=usize::MAX, "what to try, then what to do after a failure");
        let catch_on_halt = Setting::new(node, "catch_on_halt");
        Kind::other(TryCatch {
            catch_on_halt,
            position: Cell::new(0),
            all_skipped: Cell::new(true),
        })
    });
}

impl TryCatch {
    fn finish(&self, at: NodeRef, status: Status, cx: &mut Context) -> Outcome {
        self.reset(at, Reset::EndOfRun, cx);
        Ok(Next::Answer(status))
    }
}

impl Behavior for TryCatch {
    #[inline(always)]
    fn enter(&self, _: NodeRef, _: &mut Context) -> Outcome {
        Ok(Next::Tick(self.position.get()))
    }

    #[inline(always)]
    fn resume(&self, at: NodeRef, reply: Reply, cx: &mut Context) -> Outcome {
        let catch = at.child_count() - 1;
        let next = match reply.status {
            Status::Running => return Ok(Next::Answer(Status::Running)),
            _ if reply.index == catch => return self.finish(at, Status::Failure, cx),
            Status::Failure => {
                at.reset_children(cx);
                catch
            }
            status => {
                let all_skipped = self.all_skipped.get() && status == Status::Skipped;
                if reply.index + 1 == catch {
                    let status = if all_skipped { Status::Skipped } else { Status::Success };
                    return self.finish(at, status, cx);
                }
                self.all_skipped.set(all_skipped);
                reply.index + 1
            }
        };
        self.position.set(next);
        Ok(Next::Tick(next))
    }

    fn reset(&self, at: NodeRef, why: Reset, cx: &mut Context) {
        let catch = at.child_count() - 1;
        let was_trying = self.position.take() < catch && why == Reset::Halted;
        self.all_skipped.set(true);
        at.reset_children(cx);
        if !was_trying || !self.catch_on_halt.get(cx).unwrap_or(false) {
            return;
        }
        if let Some(left) = cx.catches_left.checked_sub(1) {
            cx.catches_left = left;
            walk::tick(at.nodes, at.node.first_child as usize + catch, cx);
            at.reset_children(cx);
        } else {
            cx.traces.report(at.node.id, NodeError::new("too many nested `catch_on_halt` ran"));
        }
    }

    fn state(&self, at: NodeRef, _: &Context, visitor: &mut StateVisitor) {
        at.child_index(&self.position, visitor);
        visitor.cell(&self.all_skipped);
    }
}
