//! The state of a whole runner, from which a record's files begin.

use super::{RunPhase, Runner};
use crate::base::{Glance, SavedState, State, StateError, StateVisitor};
use crate::goals::{Ledger, Prefix};
use crate::run::{Now, Program, ProgramPlace, Settings};
use crate::tree::{NodeId, Status};

/// The programs are no part of it, though their state is: see [`Runner::restored`].
impl State for Runner {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self {
            settings,
            phase,
            is_inactive,
            program,
            shelf,
            requests,
            peers,
            queues,
            keeper,
            queue_writes,
            parameters,
            now,
            loaded_at,
            answer: (status, blamed),
            wake_up,
        } = self;
        visitor.as_json(settings);
        visitor.as_json::<RunPhase>(phase);
        visitor.field(is_inactive);
        visitor.constant(program.is_some().into());
        if let Some(program) = program {
            visitor.field(&mut **program);
        }
        visitor.field(shelf);
        visitor.field(requests);
        visitor.field(peers);
        visitor.field(queues);
        visitor.field(keeper);
        visitor.field(queue_writes);
        visitor.entries(parameters, |visitor, (name, value): &mut (String, _)| {
            visitor.field(name);
            visitor.field(value);
        });
        visitor.as_json(now);
        visitor.as_json(loaded_at);
        visitor
            .variant(status, [Status::Running, Status::Success, Status::Failure, Status::Skipped]);
        visitor.option(blamed, || NodeId::ROOT, |visitor, node| visitor.field(&mut node.0));
        visitor.as_json(wake_up);
    }
}

impl Runner {
    /// The state of a running tree whose ticks depend on nothing else, but for inputs and for the
    /// time that [`Self::wake_up`] names.
    pub fn glance(&mut self) -> Option<Glance> {
        // Without `tick_on_event` no wake-up tells of stale data, and feedback is paced by ticks.
        let is_plain = self.phase == RunPhase::Running
            && self.settings.tick_on_event
            && !self.requests.served.has_live_goals();
        let program = self.program.as_deref_mut().filter(|_| is_plain)?;
        let may_look_outside =
            program.tree.blackboard().clock_is_read || !program.recipe.rust_nodes.is_empty();
        if may_look_outside { None } else { Glance::at(program).ok() }
    }

    /// Every program that it has. The one in use comes last.
    pub fn programs(&self) -> impl Iterator<Item = (&ProgramPlace, &Program)> {
        let in_use = self.program.iter().map(|program| (&self.shelf.in_use, program));
        self.shelf.programs.iter().chain(in_use).map(|(place, program)| (place, &**program))
    }

    /// A runner as one was that had these [programs](Self::programs) and this state.
    pub fn restored(
        mut programs: Vec<(ProgramPlace, Box<Program>)>,
        state: &SavedState,
    ) -> Result<Self, StateError> {
        let mut runner = Self::new(Settings::default(), Prefix::default(), Now::default());
        if let Some((place, program)) = programs.pop() {
            runner
                .requests
                .connect(program.connections(&mut Ledger::clone(&runner.requests.ledger)));
            runner.shelf.in_use = place;
            runner.program = Some(program);
        }
        runner.shelf.programs.extend(programs);
        runner.restore_state(state)?;
        if let Some(program) = &runner.program {
            runner.keeper.follow(program, &mut runner.requests);
        }
        Ok(runner)
    }
}
