//! Cleans up after an action, so that its own code cannot forget to.

use super::Action;
use crate::base::StateVisitor;
use crate::tree::{Context, NodeError, Status};

pub(in crate::tree::engine) struct TidyAction {
    pub action: Box<dyn Action>,
    pub clean_up: fn(&mut Context),
}

impl TidyAction {
    fn pass_on(
        &self,
        answer: Result<Status, NodeError>,
        cx: &mut Context,
    ) -> Result<Status, NodeError> {
        if !matches!(answer, Ok(Status::Running)) {
            (self.clean_up)(cx);
        }
        answer
    }
}

impl Action for TidyAction {
    fn on_start(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let answer = self.action.on_start(cx);
        self.pass_on(answer, cx)
    }

    fn on_running(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let answer = self.action.on_running(cx);
        self.pass_on(answer, cx)
    }

    fn on_resumed(&mut self, cx: &mut Context) -> Result<Status, NodeError> {
        let answer = self.action.on_resumed(cx);
        self.pass_on(answer, cx)
    }

    fn on_halted(&mut self, cx: &mut Context) {
        self.action.on_halted(cx);
        (self.clean_up)(cx);
    }

    fn state(&mut self, cx: &Context, visitor: &mut StateVisitor) {
        self.action.state(cx, visitor);
    }
}
