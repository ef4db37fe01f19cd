//! The trees that goals have named, and how the runner changes between them and the main tree.

use indexmap::IndexMap;

use super::{RunPhase, Runner};
use crate::base::{ErrorText, Map, State, StateVisitor, Time, Value};
use crate::goals::served::{Ending, GoalTree};
use crate::manifest::ending_of;
use crate::run::keeper::NO_PLACE;
use crate::run::{Effect, Program, ProgramPlace};
use crate::tree::engine::WorkEnd;
use crate::tree::{Blackboard, Context, Slot, Status, TickError, Tree};

/// How many trees are kept, besides those that goals wait for.
const MAX_TREES: usize = 32;

#[derive(Default)]
pub(super) struct Shelf {
    /// Those that are not in use. The one that was used last comes last.
    pub programs: IndexMap<ProgramPlace, Box<Program>>,
    /// Which one the runner has.
    pub in_use: ProgramPlace,
    /// Whether the main tree's run had ended by itself, so that it is not to start again.
    pub main_is_over: bool,
    /// The root keys that go from goal to goal: those that a tree spells with `@`, or that were
    /// set from outside.
    globals: Map,
}

/// The programs come from files, so a restore needs the same ones, with the same one in use.
impl State for Shelf {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        let Self { programs, in_use, main_is_over, globals } = self;
        visitor.field(&mut in_use.clone());
        visitor.field(main_is_over);
        visitor.entries(globals, |visitor, (key, value)| {
            visitor.field(key);
            visitor.field(value);
        });
        visitor.constant(programs.len() as u64);
        for (key, program) in programs {
            // A goal's tree is renewed before it runs again.
            visitor.hashed_if(key.is_none(), |visitor| visitor.field(&mut **program));
        }
    }
}

impl Shelf {
    /// Makes the root of `key`, which may have a path after it, a global one.
    pub fn make_global(&mut self, key: &str) {
        let name = key.trim().trim_start_matches('@').split(|letter| !is_in_name(letter)).next();
        self.globals.entry(name.unwrap_or_default().to_owned()).or_default();
    }

    fn note_globals(&mut self, tree: &Tree) {
        for (_, text) in tree.nodes().flat_map(|node| node.attributes()) {
            let marks = text.match_indices('@').map(|(at, _)| text.split_at(at));
            for (_, key) in marks.filter(|(before, _)| !before.ends_with(is_in_name)) {
                self.make_global(key);
            }
        }
    }

    fn take_globals(&mut self, blackboard: &Blackboard) {
        for (key, value) in &mut self.globals {
            if let Some(slot) = blackboard.root_slot(key).filter(|slot| is_plain(*slot, blackboard))
            {
                value.clone_from(blackboard.value(slot));
            }
        }
    }

    fn give_globals(&self, blackboard: &mut Blackboard, now: Time) {
        for (key, value) in self.globals.iter().filter(|(_, value)| !value.is_empty()) {
            let slot = blackboard.ensure_root_slot(key);
            if is_plain(slot, blackboard) {
                blackboard.set(slot, Value::clone(value), now);
            }
        }
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether the entry is neither a topic's nor read-only.
fn is_plain(slot: Slot, blackboard: &Blackboard) -> bool {
    !blackboard.is_topic(slot) && blackboard.check_writable(slot).is_ok()
}

impl Runner {
    /// Whether a [`Tick`](crate::run::RunInput::Tick) has more to do than an `Advance`.
    pub fn is_ticking(&self) -> bool {
        (self.phase == RunPhase::Running && !self.is_resting()) || self.is_switch_due()
    }

    /// Whether a goal that names this tree could start without a load.
    pub fn has_tree(&self, tree: &GoalTree) -> bool {
        let key = Some(tree.clone());
        self.shelf.in_use == key || self.shelf.programs.contains_key(&key)
    }

    /// Whether it is the turn of a goal that names this tree.
    pub(super) fn runs(&self, tree: &GoalTree) -> bool {
        let current = self.requests.served.current_with_tree();
        current.is_some_and(|(_, job, _)| job.tree.as_ref() == Some(tree))
    }

    /// Whether the tree runs only for goals and has none, or is about to make way for a goal's.
    #[inline(always)]
    pub(super) fn is_resting(&self) -> bool {
        match self.requests.served.current_with_tree() {
            Some((.., has_begun)) => !has_begun,
            None => self.is_for_goals(),
        }
    }

    pub fn is_for_goals(&self) -> bool {
        self.program.as_ref().is_some_and(|program| program.wiring.served.is_for_goals)
    }

    /// Takes in a tree that goals may be waiting for, or why there is none. It replaces an
    /// earlier version, unless that is running.
    pub(super) fn shelve(
        &mut self,
        tree: GoalTree,
        loaded: Result<Box<Program>, ErrorText>,
        effects: &mut Vec<Effect>,
    ) {
        let goals = &mut self.requests.served;
        for id in goals.loading(&tree) {
            match &loaded {
                Ok(_) => goals.make_ready(id),
                Err(why) => goals.stop(id, Ending::NoTree, &why.to_string()),
            }
        }
        let Ok(program) = loaded else { return };
        let key = Some(tree);
        let is_in_use = self.shelf.in_use == key;
        if is_in_use && !self.is_resting() {
            return effects.push(Effect::DropTree(program));
        }
        let shelf = &mut self.shelf;
        shelf.note_globals(&program.tree);
        let is_spare = |key: &ProgramPlace| {
            let mut wanted = self.requests.served.wanted_trees();
            key.as_ref().is_some_and(|other| wanted.all(|wanted| wanted != other))
        };
        while shelf.programs.len() >= MAX_TREES
            && let Some(oldest) = shelf.programs.keys().position(is_spare)
            && let Some((_, dropped)) = shelf.programs.shift_remove_index(oldest)
        {
            effects.push(Effect::DropTree(dropped));
        }
        effects.extend(shelf.programs.insert(key.clone(), program).map(Effect::DropTree));
        if is_in_use {
            self.take_globals();
            self.put_in_use(key.clone(), effects);
            effects.extend(self.shelf.programs.shift_remove(&key).map(Effect::DropTree));
        }
    }

    /// Lets go of the trees of manifests that have been replaced.
    pub(super) fn clear_shelf(&mut self, effects: &mut Vec<Effect>) {
        let programs = std::mem::take(&mut self.shelf).programs;
        effects.extend(programs.into_values().map(Effect::DropTree));
    }

    /// Whether a goal is waiting for its tree to be put in place, or the main tree for its return.
    #[inline(always)]
    pub fn is_switch_due(&self) -> bool {
        !self.shelf.programs.is_empty() && self.is_another_trees_turn()
    }

    #[inline(never)]
    fn is_another_trees_turn(&self) -> bool {
        let goals = &self.requests.served;
        let main_waits = |main: &Program| {
            !main.wiring.served.is_for_goals && goals.wanted_trees().next().is_none()
        };
        let is_due = match goals.current_with_tree() {
            Some((.., has_begun)) => !has_begun,
            None => self.shelf.programs.get(&None).is_some_and(|main| main_waits(main)),
        };
        is_due
            && (self.phase.is_active()
                || matches!(self.phase, RunPhase::Finished | RunPhase::Broken))
    }

    /// Changes to the tree whose turn it is, and begins its run if it can.
    pub(super) fn switch_tree(&mut self, effects: &mut Vec<Effect>) {
        let goal = self.requests.served.current_with_tree();
        let goal = goal.map(|(action, job, _)| (action.clone(), job.clone()));
        self.take_globals();
        if self.shelf.in_use.is_none() {
            self.shelf.main_is_over = !self.phase.is_active();
        }
        self.put_in_use(goal.as_ref().and_then(|(_, job)| job.tree.clone()), effects);
        let Some(program) = &mut self.program else { return };
        if goal.is_some() {
            program.renew(self.now.tree);
        }
        self.shelf.give_globals(program.tree.blackboard_mut(), self.now.tree);
        match goal {
            Some((action, job)) => {
                if let Some(served) = program.wiring.served.find(&action) {
                    program
                        .tree
                        .between_ticks(self.now.tree, &mut (), |cx| served.write_keys(&job, cx));
                }
                self.requests.served.begin(job.id);
                let requests = &mut self.requests;
                if self.keeper.has_begun(&action, job.id)
                    && !self.keeper.restore_places(program, requests, self.now.tree, effects)
                {
                    requests.served.stop(job.id, Ending::Interrupted, NO_PLACE);
                }
            }
            None if self.shelf.main_is_over => return self.phase = RunPhase::Finished,
            None => {}
        }
        self.phase = RunPhase::Starting;
        self.begin_run(effects);
    }

    fn take_globals(&mut self) {
        if let Some(program) = &self.program {
            self.shelf.take_globals(program.tree.blackboard());
        }
    }

    /// Exchanges the present program, which has been halted, for one from the shelf.
    fn put_in_use(&mut self, key: ProgramPlace, effects: &mut Vec<Effect>) {
        let Some(mut program) = self.shelf.programs.shift_remove(&key) else { return };
        program.tree.forget_answers();
        self.shelf.give_globals(program.tree.blackboard_mut(), self.now.tree);
        effects.push(Effect::Loaded(None));
        let old = self.install(program, effects);
        let old_key = std::mem::replace(&mut self.shelf.in_use, key);
        self.shelf.programs.extend(old.map(|old| (old_key, old)));
    }

    /// Ends the goal whose tree has given its last answer.
    pub(super) fn finish_goal_tree(&mut self, answer: Result<Status, Box<TickError>>) {
        let Some(program) = &mut self.program else { return };
        let Some((action, job, _)) = self.requests.served.current_with_tree() else { return };
        let id = job.id;
        let served = program.wiring.served.find(action);
        let is_stale = |cx: &mut Context| served.is_some_and(|served| served.is_stale(cx));
        if matches!(answer, Ok(Status::Success))
            && program.tree.between_ticks(self.now.tree, &mut (), is_stale)
            && self.requests.served.begin_again(id)
        {
            return self.keeper.begin_again(id);
        }
        let (ending, reason) = ending_of(match answer {
            Ok(Status::Success) => WorkEnd::Success,
            Ok(Status::Skipped) => WorkEnd::Skipped,
            Ok(_) => WorkEnd::Failure(program.tree.failure_reason().unwrap_or_default()),
            Err(error) => WorkEnd::Error(error.to_string()),
        });
        self.requests.served.stop(id, ending, &reason);
    }
}
