//! A node of `cancels`: it cancels the goals that this tree has on one server, and succeeds.
//!
//! The nodes that have sent them fail when they are next ticked.

use crate::base::StateVisitor;
use crate::base::interface::Part;
use crate::goals::requests::EndpointId;
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::template::requests;
use crate::manifest::format::spec::EntryKind;
use crate::tree::engine::FlowRule;
use crate::tree::{Action, Context, NodeError, Status};

pub(crate) struct CancelNode(EndpointId);

pub(crate) fn build(binder: &mut Binder) -> Option<CancelNode> {
    let EntryKind::Cancel(peer) = &binder.spec.job else { return None };
    binder.builder.flow.rule = FlowRule::Always(Status::Success);
    binder.type_of(peer, Part::Goal);
    binder.endpoint(peer, None).map(CancelNode)
}

impl Action for CancelNode {
    fn on_start(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        requests(context)?.cancel_all_on(self.0);
        Ok(Status::Success)
    }

    fn on_running(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        self.on_start(context)
    }

    fn on_halted(&mut self, _context: &mut Context) {}

    fn state(&mut self, _context: &Context, _visitor: &mut StateVisitor) {}
}
