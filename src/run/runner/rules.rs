//! What the runner does for the rules: it has them judged, and lets a search go back in time.

use super::{RunPhase, Runner};
use crate::base::StateVisitor;
use crate::goals::requests::Requests;
use crate::manifest::rules::Rules;
use crate::run::{Breach, Effect};
use crate::tree::{NodeId, Tree};

impl Runner {
    #[inline(always)]
    pub(super) fn judge_rules(&mut self, effects: &mut Vec<Effect>) {
        let Some(program) = self.program.as_deref_mut() else { return };
        let rules = &mut program.wiring.rules;
        if !rules.all.is_empty() {
            let is_last = self.phase == RunPhase::Broken;
            let tree = &mut program.tree;
            program.judge.after_tick(rules, tree, &self.requests, self.now, is_last, effects);
        }
    }

    /// The first breach of each rule that has had one, since the tree was loaded.
    pub fn breaches(&self) -> &[Breach] {
        self.program().map_or(&[], |program| &program.judge.breaches)
    }

    /// For a simulation, whose scenario may say what a condition answers.
    pub fn rules_mut(&mut self) -> Option<(&Tree, &mut Rules)> {
        self.program.as_deref_mut().map(|program| (&program.tree, &mut program.wiring.rules))
    }

    /// For a search, which leaves out of a state what makes no difference.
    pub fn requests_mut(&mut self) -> &mut Requests {
        &mut self.requests
    }

    /// The part of the state that changes while one tree runs on and on, with no command, no disk
    /// and no topic of its own. A restore makes it run again. `listed` are the nodes that keep anything.
    pub fn search_state(&mut self, listed: &[NodeId], visitor: &mut StateVisitor) {
        if let Some(program) = &mut self.program {
            program.tree.search_state(listed, visitor);
        }
        visitor.field(&mut self.requests);
        if visitor.is_restoring() {
            self.phase = RunPhase::Running;
        }
    }
}
