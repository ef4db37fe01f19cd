//! Loads a tree for a scenario, and checks the names that the scenario uses.

use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::calm::Calm;
use super::restart::Restarts;
use super::rules::RuleLog;
use super::steps::StepProgress;
use super::{ModelClients, Simulation, TreeStatus};
use crate::base::yaml::YamlEntry;
use crate::base::{Diagnostic, Diagnostics, ErrorText, Time};
use crate::goals::GoalId;
use crate::goals::served::{GoalTree, ServedJob};
use crate::offline::expectation::SentLog;
use crate::offline::scenario::Scenario;
use crate::offline::stage::{SharedStage, cast};
use crate::offline::transforms::ModelBroadcaster;
use crate::run::{ClientWish, Now, Peer, PeerRole, Program, ProgramFiles, RunInput, Runner};
use crate::tree::{LoadOptions, Registry};

/// Loads trees with stand-ins, and connects them to the model servers.
pub(super) struct ProgramMaker {
    pub files: ProgramFiles,
    scenario: Rc<Scenario>,
    stage: SharedStage,
    /// The topics and queues of all trees so far, by their keys.
    pub readers: IndexMap<String, (PeerRole, Peer)>,
}

impl ProgramMaker {
    /// The main tree, or a goal's.
    pub fn make(&mut self, tree: Option<&GoalTree>, found: &mut Diagnostics) -> Option<Program> {
        let Self { files, scenario, stage, readers } = self;
        let adapt = |registry: &mut Registry,
                     options: &mut LoadOptions,
                     found: &mut Diagnostics| {
            for entry in scenario.changes().flat_map(|changes| &changes.blackboard) {
                options.blackboard.entry(entry.key.to_string()).or_default();
            }
            for entry in &scenario.blackboard {
                options.blackboard.insert(entry.key.to_string(), entry.value.to_value());
            }
            options.unknown_node_help =
                Some("pass its manifest with `--nodes`, or list it under the scenario's `leaves`");
            cast(stage, scenario, &files.manifest, registry, found);
        };
        let mut program = match tree {
            Some(tree) => files.load_for_goals(tree, adapt, found)?,
            None => files.load_main(adapt, found)?,
        };
        // Topics and then queues are connected first, in their order.
        let topics = program.wiring.topics.iter().map(|topic| topic.slot);
        let slots = topics.chain(program.wiring.jobs.queues.iter().map(|queue| queue.slot));
        let keys: Vec<_> =
            slots.map(|slot| program.tree.blackboard().key(slot).to_owned()).collect();
        let mut keys = keys.into_iter();
        let connected = program.connect(|role, endpoint| {
            let connect = || stage.lock().servers.connect(role, &endpoint.name);
            Ok::<_, Infallible>(match keys.next() {
                Some(key) => readers.entry(key).or_insert_with(|| (role, connect())).1.clone(),
                None => connect(),
            })
        });
        found.extend(connected.err().into_iter().flatten());
        Some(program)
    }

    pub fn has_stand_ins(&self) -> bool {
        !self.stage.lock().roles.is_empty() || self.files.manifest.remote_nodes().next().is_some()
    }

    /// The same, or all that is wrong with it.
    fn make_for_goals(&mut self, tree: &GoalTree) -> Result<(Program, Diagnostics), Diagnostics> {
        let mut found = Diagnostics::default();
        match self.make(Some(tree), &mut found).filter(|_| !found.has_errors()) {
            Some(program) => Ok((program, found)),
            None => Err(found),
        }
    }
}

/// The trees that the scenario's goals will name, as far as that can be told ahead.
fn foreseen_trees(
    program: &mut Program,
    clients: &ModelClients,
    scenario: &Scenario,
    found: &mut Diagnostics,
) -> IndexSet<GoalTree> {
    let mut trees =
        IndexSet::<_>::from_iter(program.usual_trees(&scenario.opening.parameter_values()));
    for wish in scenario.changes().flat_map(|changes| clients.wishes(changes)) {
        if let Some((action, ClientWish::Goal(message))) = found.keep(wish)
            && let Some(served) = program.wiring.served.find(&action)
        {
            let mut job = ServedJob { message, ..ServedJob::default() };
            // The tree is worked out first, so keys that lack their data do not matter.
            drop(
                program.tree.between_ticks(Time::ZERO, &mut (), |cx| served.work_out(&mut job, cx)),
            );
            trees.extend(job.tree);
        }
    }
    trees
}

impl Simulation {
    /// There is a simulation if the tree could be built, but it must not run if `found` has errors.
    pub fn load(
        mut files: ProgramFiles,
        scenario: Scenario,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        files.options.parameters = scenario.opening.parameter_values();
        let stage = SharedStage::default();
        let scenario = Rc::new(scenario);
        let mut maker = ProgramMaker {
            files,
            scenario: Rc::clone(&scenario),
            stage: Arc::clone(&stage),
            readers: IndexMap::new(),
        };
        let mut program = maker.make(None, found)?;
        let clients = ModelClients::of(&program);
        let mut others = Vec::new();
        // A goal whose tree cannot be loaded is aborted, which the scenario may well expect.
        let mut of_goals = Diagnostics::default();
        for tree in foreseen_trees(&mut program, &clients, &scenario, found) {
            match maker.make_for_goals(&tree) {
                Ok((other, warnings)) => {
                    found.extend(warnings);
                    others.push((tree, other));
                }
                Err(errors) if tree.is_trusted => found.extend(errors),
                Err(errors) => of_goals.extend(errors),
            }
        }
        let programs = others.iter().map(|(_, other)| other).chain([&program]);
        let trees: Vec<_> = programs.map(|program| &program.tree).collect();
        stage.lock().check_cast(&trees, found);

        let start = Now { wall: Time::ZERO, tree: Time::ZERO, ros: Some(0) };
        let mut simulation = Self {
            runner: Runner::new(scenario.settings, GoalId([1; 16]).prefix(), start),
            effects: Vec::new(),
            stage,
            sent: SentLog::new(&scenario, &maker.files.manifest, &trees, found),
            scenario,
            progress: StepProgress::default(),
            restarts: Restarts::default(),
            rule_log: RuleLog::default(),
            streams: Vec::new(),
            broadcaster: ModelBroadcaster::default(),
            maker,
            clients,
            wanted_trees: Vec::new(),
            has_new_tree: false,
            log: Vec::new(),
            now: Time::ZERO,
            ticks: 0,
            calm: Calm::default(),
            status: TreeStatus::Idle,
            idle_reason: String::new(),
            error: None,
            has_ended: false,
            faults: Diagnostics::default(),
        };
        simulation.open_disk();
        simulation.feed(RunInput::Load(Box::new(program)));
        for (tree, program) in others {
            simulation.feed(RunInput::TreePrepared(tree, Ok(Box::new(program))));
        }
        simulation.check_names(found);
        if found.has_errors() {
            found.extend(of_goals);
        }
        Some(simulation)
    }

    /// Loads a tree that the runner has asked for.
    pub(super) fn prepare_tree(&mut self, tree: GoalTree) {
        let made = self.maker.make_for_goals(&tree).map(|(program, _)| Box::new(program));
        self.hear_servers();
        self.apply(RunInput::TreePrepared(tree, made.map_err(ErrorText::of)));
    }

    fn check_parameter(&self, entry: &YamlEntry) -> Result<(), Diagnostic> {
        let parameter = self.manifest().parameters().find(|known| *known.name == *entry.key);
        let parameter = parameter.ok_or_else(|| {
            Diagnostic::error(format!("there is no parameter `{}`", entry.key))
                .at(&entry.key_span)
                .with_help("use a key of a manifest's `parameters`; the node's own go at the top")
                .suggest(&entry.key, self.manifest().parameters().map(|known| &known.name))
        })?;
        let fitted = parameter.fit(&entry.value.to_value());
        fitted.map(drop).map_err(|why| entry.value.error(why.to_string()))
    }

    fn check_names(&self, found: &mut Diagnostics) {
        for served in self.scenario.expectations().flat_map(|expectation| &expectation.served) {
            served.check(&self.clients, self.manifest(), found);
        }
        let blackboard = self.tree().blackboard();
        let topics = blackboard.entries().filter(|entry| blackboard.is_topic(entry.slot));
        let readers = self.maker.readers.keys().map(String::as_str);
        let topic_keys: Vec<_> = topics.map(|entry| entry.key).chain(readers).collect();
        let servers = &self.stage.lock().servers;
        for changes in self.scenario.changes() {
            for entry in changes.topics.iter().chain(&changes.publish) {
                if self.topic_keys(&entry.key).is_empty() {
                    let error = Diagnostic::error(format!("there is no topic `{}`", entry.key))
                        .with_help(
                            "use a key of a manifest's `topics`, and pass that with `--nodes`",
                        );
                    found.push(error.suggest(&entry.key, &topic_keys).at(&entry.key_span));
                }
            }
            for entry in &changes.parameters {
                found.keep(self.check_parameter(entry));
            }
            for change in &changes.servers {
                if servers.names().all(|name| *name != *change.name) {
                    let error =
                        Diagnostic::error(format!("the tree uses no server `{}`", change.name))
                            .with_help(
                                "use the ROS name of an action, a service or a publisher's topic",
                            );
                    found.push(error.suggest(&change.name, servers.names()).at(&change.span));
                }
            }
        }
    }
}
