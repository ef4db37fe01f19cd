//! The real runner in a world of choices. Each thread of a search has one.

mod ticks;

use std::convert::Infallible;
use std::sync::Arc;

use parking_lot::Mutex;

pub(super) use self::ticks::{TickEnding, TickFault};
use super::VerifyJob;
use super::plan::Plan;
use super::probe::SearchProbe;
use super::world::{Approach, NOW, World};
use crate::base::unknown::oracle::{self, Session};
use crate::base::unknown::{Domain, Origin, Unknown};
use crate::base::{
    Diagnostics, Digest, Purpose, SavedState, State, StateError, StateVisitor, TimerId,
    TimerSighting,
};
use crate::goals::{Event, GoalId, PeerId, ServerId};
use crate::manifest::rules::Rules;
use crate::offline::servers::full_name;
use crate::run::{Effect, Now, Peer, PeerRole, Presence, Program, RunInput, Runner};
use crate::tree::{LoadOptions, NodeInfo, Registry, Slot, Tree};

const STILL: Now = Now { wall: NOW, tree: NOW, ros: Some(0) };

/// A state between two ticks.
pub(super) struct SearchState {
    saved: SavedState,
    /// The origins of its unknowns, and what is known of those.
    pub live: Vec<Origin>,
    knowledge: Vec<(Arc<Unknown>, Domain)>,
    pub timers: Vec<TimerSighting>,
    /// Roughly its memory.
    pub bytes: usize,
}

pub(super) struct Machine {
    pub runner: Runner,
    /// They are taken from the runner, since the search judges them for all runs at once.
    pub rules: Rules,
    pub world: Arc<Mutex<World>>,
    pub plan: Arc<Plan>,
    pub approach: Approach,
    /// The entries whose counts are not followed.
    tallies: Vec<Slot>,
    effects: Vec<Effect>,
    digest: Digest,
    /// By node: whether any run has had it answer.
    pub has_answered: Vec<bool>,
    _session: Session,
}

struct WholeState<'m> {
    runner: &'m mut Runner,
    rules: &'m mut Rules,
    world: &'m mut World,
}

impl State for WholeState<'_> {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        self.runner.search_state(&self.world.plan.listed, visitor);
        visitor.field(self.rules);
        visitor.field(self.world);
    }
}

impl Machine {
    /// `exact` has the numbers of the entries whose counts have to be followed.
    pub fn load(
        job: &VerifyJob,
        approach: Approach,
        exact: &[u32],
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let session = Session::open(approach.closeness());
        let world = Arc::new(Mutex::new(World::new(approach)));
        let probe = SearchProbe { world: Arc::clone(&world), manifest: Arc::clone(&job.manifest) };
        let adapt = |_: &mut Registry, options: &mut LoadOptions, _: &mut Diagnostics| {
            options.probes.push(Arc::new(probe));
        };
        let (registry, options) = (job.registry.clone(), job.options.clone());
        let mut program =
            Program::load(&job.source, &job.manifest, registry, options, adapt, found)?;
        if found.has_errors() {
            return None;
        }
        let plan = Arc::new(Plan::of(&program, &job.manifest, &world.lock().notes));
        world.lock().plan = Arc::clone(&plan);
        let rules = std::mem::take(&mut program.wiring.rules);
        let greetings = connect(&mut program, &plan);
        let blackboard = program.tree.blackboard_mut();
        // To a search, `now()` and `age()` are unknowns.
        blackboard.clock_is_read = false;
        world.lock().park_all(blackboard);
        let is_tally = |slot: &Slot| {
            let number = slot.index() as u32;
            approach != Approach::Plain
                && !exact.contains(&number)
                && oracle::with(|oracle| oracle.counters.contains(&number))
        };
        let mut machine = Self {
            runner: Runner::new(job.settings, GoalId([1; 16]).prefix(), STILL),
            rules,
            world,
            plan,
            approach,
            tallies: blackboard.slots().filter(is_tally).collect(),
            effects: Vec::new(),
            digest: Digest::default(),
            has_answered: vec![false; program.tree.nodes().len()],
            _session: session,
        };
        for input in std::iter::once(RunInput::Load(Box::new(program))).chain(greetings) {
            machine.apply(input);
        }
        Some(machine)
    }

    pub fn tree(&self) -> &Tree {
        &self.runner.program().expect("a machine begins by loading its program").tree
    }

    fn tree_mut(&mut self) -> &mut Tree {
        self.runner.tree_mut().expect("a machine begins by loading its program")
    }

    /// Gives the runner an input, and the servers what that sends. Returns the error of a tick.
    fn apply(&mut self, input: RunInput) -> Option<TickFault> {
        self.runner.apply(STILL, input, &mut self.effects);
        self.world.lock().receive(&self.effects, self.runner.requests());
        self.effects.drain(..).find_map(|effect| match effect {
            Effect::Ticked(Err(error)) => {
                Some(TickFault { node: error.node, message: error.diagnostic.message })
            }
            _ => None,
        })
    }

    fn with_state<T>(&mut self, work: impl FnOnce(&mut WholeState, &mut Digest) -> T) -> T {
        let world = &mut *self.world.lock();
        work(
            &mut WholeState { runner: &mut self.runner, rules: &mut self.rules, world },
            &mut self.digest,
        )
    }

    /// Hashes the state, after making the timers `ending` end.
    fn take_in(&mut self, ending: Vec<TimerId>) -> Result<(), StateError> {
        self.with_state(|state, digest| digest.take_in(state, NOW, Purpose::BetweenTicks(ending)))
    }

    /// The same for states that go on alike. It is due before [`Self::snapshot`].
    pub fn fingerprint(&mut self) -> Result<u128, StateError> {
        self.take_in(Vec::new())?;
        let digest = &mut self.digest;
        oracle::with(|oracle| {
            let mut known = Vec::new();
            for (number, origin) in digest.origins.iter().enumerate() {
                let group = oracle.group_of(*origin);
                oracle.course.asked.push(group);
                let about_it =
                    oracle.course.known().filter(|known| known.unknown.origin() == Some(*origin));
                known.extend(
                    about_it.map(|known| (number, known.unknown.shape(), known.domain.clone())),
                );
            }
            known.sort_unstable_by_key(|(number, shape, _)| (*number, *shape));
            for (number, shape, domain) in known {
                for word in [number as u64, shape].into_iter().chain(domain.words()) {
                    digest.word(word);
                }
            }
        });
        Ok(digest.fingerprint())
    }

    /// The timers and the origins that the last [`Self::fingerprint`] has met.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    pub fn snapshot(&mut self) -> Result<SearchState, StateError> {
        let saved = self.with_state(|state, _| state.save_state())?;
        let live = self.digest.origins.clone();
        let knowledge = oracle::with(|oracle| {
            let lasts =
                |unknown: &Unknown| unknown.origin().is_some_and(|origin| live.contains(&origin));
            let known = oracle.course.known().filter(|known| lasts(&known.unknown));
            known.map(|known| (Arc::clone(&known.unknown), known.domain.clone())).collect()
        });
        let bytes = saved.bytes() + 4 * self.digest.size();
        Ok(SearchState { saved, live, knowledge, timers: self.digest.timers.clone(), bytes })
    }

    /// Goes back to `snapshot`, for a run that repeats the oracle's choices.
    pub fn restore(&mut self, snapshot: &SearchState) -> Result<(), StateError> {
        self.with_state(|state, _| state.restore_state(&snapshot.saved))?;
        oracle::with(|oracle| {
            oracle.course.rewind();
            oracle.is_dismissed = false;
            oracle.live.clone_from(&snapshot.live);
            oracle.issued.clear();
            for (unknown, domain) in &snapshot.knowledge {
                oracle.assume(Arc::clone(unknown), domain.clone());
            }
        });
        Ok(())
    }

    /// Why no search of this tree can be complete, if that is clear from the start.
    pub fn obstacle(&self, job: &VerifyJob) -> Option<String> {
        let is_foreign = |node: &NodeInfo| {
            node.model().is_some_and(|model| !model.is_built_in)
                && !job.manifest.defines(node.type_id())
        };
        if let Some(id) = self.tree().nodes().find(is_foreign).map(NodeInfo::type_id) {
            return Some(format!("`{id}` is written in Rust, and may do more than it does here"));
        }
        self.runner.program()?.wiring.served.actions.iter().find_map(|action| {
            let name = &action.name;
            if action.node.is_none() {
                return Some(format!(
                    "the goals of `{name}` name their trees, and are not searched"
                ));
            }
            let hooks = "`on_goal`, `on_feedback`, `on_result` and `again_if`";
            action.has_hooks().then(|| format!("{hooks} of `{name}` are not searched"))
        })
    }
}

/// Connects the program to the search's servers, and gives what they say first. The search writes
/// the entries of topics and frames itself.
fn connect(program: &mut Program, plan: &Plan) -> Vec<RunInput> {
    program.wiring.topics.clear();
    program.wiring.frames.clear();
    let endpoints = program.wiring.endpoints.clone();
    let mut greetings = Vec::new();
    let connected = program.connect(|role, endpoint| {
        let own = endpoints.get_index_of(endpoint).filter(|_| role == PeerRole::Action);
        let number = own.map_or(0, |own| plan.servers[own]);
        greetings.push(match role {
            PeerRole::Action => RunInput::Server(ServerId(number), Event::Ready),
            _ => RunInput::Presence(PeerId(0), Presence { is_there: true, ..Presence::default() }),
        });
        Ok::<_, Infallible>(Peer { number, name: full_name(&endpoint.name) })
    });
    debug_assert!(connected.is_ok());
    greetings
}
