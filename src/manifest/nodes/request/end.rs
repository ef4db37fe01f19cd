//! What an action or a service does with the end of its request.

use crate::base::Value;
use crate::base::interface::Type;
use crate::goals::RequestFailure;
use crate::manifest::bind::binder::Binder;
use crate::manifest::bind::outputs::Outputs;
use crate::manifest::bind::own::Assignments;
use crate::manifest::format::spec::RequestSpec;
use crate::tree::script::Script;
use crate::tree::{Context, NodeError, Slot};

const OUTCOME: &str = "outcome";
pub(super) const SUCCEEDED: &str = "succeeded";
pub(super) const TIMED_OUT: &str = "timeout";

/// All that a node does with the end of its request.
pub(super) struct RequestEnd {
    /// The entry of the name `outcome`, unless a port or a root key has that name.
    outcome: Option<Slot>,
    outputs: Outputs,
    success_outputs: Outputs,
    on_end: Assignments,
    succeed_anyway_if: Option<Script>,
}

/// What expressions call a failure.
pub(super) fn outcome_of(failure: &RequestFailure) -> &'static str {
    match failure {
        RequestFailure::Aborted => "aborted",
        RequestFailure::Rejected => "rejected",
        RequestFailure::Cancelled => "canceled",
        RequestFailure::NotFound(_) | RequestFailure::NoAnswer(_) => "unanswered",
        _ => "lost",
    }
}

impl RequestEnd {
    pub fn bind<'a>(
        binder: &mut Binder<'a, '_, '_>,
        spec: &'a RequestSpec,
        of: Option<&Type>,
    ) -> Self {
        let hooks = &spec.hooks;
        let outcome = (!binder.is_declared(OUTCOME)).then(|| binder.add_own(OUTCOME));
        let outputs = |binder: &mut Binder, wanted: bool| {
            let ports = spec.reply.iter();
            let ports = ports.filter(|output| hooks.success_only.contains(&output.port) == wanted);
            Outputs::bind(binder, ports, of)
        };
        Self {
            outcome,
            outputs: outputs(binder, false),
            success_outputs: outputs(binder, true),
            on_end: binder.assignments(&hooks.on_end),
            succeed_anyway_if: hooks.succeed_anyway_if.as_ref().and_then(|node| binder.test(node)),
        }
    }

    pub fn has_outputs(&self) -> bool {
        !(self.outputs.is_empty() && self.success_outputs.is_empty())
    }

    /// Writes the outputs, and tells whether the node succeeds whatever the outcome.
    pub fn take(&self, outcome: &str, reply: &Value, cx: &mut Context) -> Result<bool, NodeError> {
        self.set_outcome(outcome.into(), cx);
        self.outputs.write(reply, cx);
        if outcome == SUCCEEDED {
            self.success_outputs.write(reply, cx);
        }
        let is_excused = self.on_end.run(cx).and_then(|()| match &self.succeed_anyway_if {
            Some(test) => Ok(test.decide(cx.blackboard(), cx.now())? == Some(true)),
            None => Ok(false),
        });
        self.set_outcome(Value::Empty, cx);
        is_excused
    }

    fn set_outcome(&self, outcome: Value, cx: &mut Context) {
        if let Some(slot) = self.outcome {
            cx.set_hidden(slot, outcome);
        }
    }
}
