//! A publisher node: it sends one message when the tick ends, and succeeds at once.

use crate::base::StateVisitor;
use crate::base::interface::Part;
use crate::goals::requests::EndpointId;
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::template::{MessageTemplate, requests};
use crate::manifest::format::spec::EntryKind;
use crate::tree::{Action, Context, NodeError, Status};

pub(crate) struct PublisherNode {
    endpoint: EndpointId,
    message: MessageTemplate,
}

pub(crate) fn build(binder: &mut Binder) -> Option<PublisherNode> {
    let EntryKind::Publisher(spec) = &binder.spec.job else { return None };
    let message = binder.message(spec.message.as_ref(), &spec.peer, Part::Whole);
    Some(PublisherNode { endpoint: binder.endpoint(&spec.peer, None)?, message })
}

impl Action for PublisherNode {
    fn on_start(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        let message = self.message.build(context)?;
        let step = (!context.keeps_place()).then(|| context.node().index());
        requests(context)?.publish(self.endpoint, message, step);
        Ok(Status::Success)
    }

    fn on_running(&mut self, context: &mut Context) -> Result<Status, NodeError> {
        self.on_start(context)
    }

    fn on_halted(&mut self, _context: &mut Context) {}

    fn state(&mut self, _context: &Context, _visitor: &mut StateVisitor) {}
}
