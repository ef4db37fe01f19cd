//! Loads a tree for a scenario, and checks the names that the scenario uses.

use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

use super::restart::Restarts;
use super::steps::Progress;
use super::{Simulation, TreeStatus};
use crate::base::yaml::Entry;
use crate::base::{Diagnostic, Diagnostics, Source, Time};
use crate::goals::GoalId;
use crate::manifest::Manifest;
use crate::offline::expectation::SentLog;
use crate::offline::scenario::Scenario;
use crate::offline::stage::{SharedStage, cast};
use crate::offline::transforms::ModelBroadcaster;
use crate::run::{Now, Program, RunInput, Runner};
use crate::tree::{LoadOptions, Registry};

impl Simulation {
    /// There is a simulation if the tree could be built, but it must not run if `found` has errors.
    pub fn load(
        source: &Arc<Source>,
        manifest: &Arc<Manifest>,
        registry: Registry,
        options: LoadOptions,
        scenario: Scenario,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let stage = SharedStage::default();
        let mut topic_keys = Vec::new();
        let mut adapt = |registry: &mut Registry,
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
            topic_keys = options.topics.iter().map(|topic| topic.key.clone()).collect();
            cast(&stage, &scenario, manifest, registry, found);
        };
        let mut build = |found: &mut Diagnostics| {
            let (registry, options) = (registry.clone(), options.clone());
            Program::load(source, manifest, registry, options, &mut adapt, found)
        };
        let mut program = build(found)?;
        let mut peers = Vec::new();
        let connected = program.connect(|role, endpoint| {
            let peer = stage.lock().servers.connect(role, &endpoint.name);
            peers.push(peer.clone());
            Ok::<_, Infallible>(peer)
        });
        found.extend(connected.err().into_iter().flatten());
        let mut restarts = Restarts::default();
        for _ in 0..Restarts::count(&scenario) {
            let mut again = build(&mut Diagnostics::default())?;
            let mut peers = peers.iter().cloned();
            again.connect(|_, _| peers.next().ok_or("its first load did not")).ok()?;
            restarts.programs.push(again);
        }
        topic_keys.extend(program.queues().map(|(queue, _)| queue.key.clone()));
        stage.lock().check_cast(&program.tree, found);

        let start = Now { wall: Time::ZERO, tree: Time::ZERO, ros: Some(0) };
        let mut simulation = Self {
            runner: Runner::new(scenario.settings, GoalId([1; 16]).prefix(), start),
            effects: Vec::new(),
            stage,
            sent: SentLog::new(&scenario, manifest, &program.tree, found),
            scenario: Rc::new(scenario),
            progress: Progress::default(),
            restarts,
            streams: Vec::new(),
            broadcaster: ModelBroadcaster::default(),
            manifest: Arc::clone(manifest),
            log: Vec::new(),
            now: Time::ZERO,
            ticks: 0,
            status: TreeStatus::Idle,
            idle_reason: String::new(),
            error: None,
            has_ended: false,
            faults: Diagnostics::default(),
        };
        simulation.open_disk();
        simulation.feed(RunInput::Load(Box::new(program)));
        simulation.check_names(&topic_keys, found);
        Some(simulation)
    }

    fn check_parameter(&self, entry: &Entry) -> Result<(), Diagnostic> {
        let parameter = self.manifest.parameters().find(|known| *known.name == *entry.key);
        let parameter = parameter.ok_or_else(|| {
            Diagnostic::error(format!("there is no parameter `{}`", entry.key))
                .at(&entry.key_span)
                .with_help("use a key of a manifest's `parameters`; the node's own go at the top")
                .suggest(&entry.key, self.manifest.parameters().map(|known| &known.name))
        })?;
        let fitted = parameter.fit(&entry.value.to_value());
        fitted.map(drop).map_err(|why| entry.value.error(why.to_string()))
    }

    fn check_names(&self, topic_keys: &[String], found: &mut Diagnostics) {
        let servers = &self.stage.lock().servers;
        for changes in self.scenario.changes() {
            for entry in changes.topics.iter().chain(&changes.publish) {
                if self.topic_slots(&entry.key).is_empty() {
                    let error = Diagnostic::error(format!("there is no topic `{}`", entry.key))
                        .with_help(
                            "use a key of a manifest's `topics`, and pass that with `--nodes`",
                        );
                    found.push(error.suggest(&entry.key, topic_keys).at(&entry.key_span));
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
