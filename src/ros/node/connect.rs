//! Turns files into a program, and connects it to ROS, away from the tick.

mod serving;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use self::serving::{PreparedServing, Serving};
use super::DriverHandle;
use super::discovery::GraphWaker;
use super::endpoints::{Endpoints, Lease};
use super::job_store::JobStore;
use super::journal::Journal;
use crate::base::{Diagnostic, Diagnostics, Severity, Source, Value};
use crate::goals::Address;
use crate::manifest::Manifest;
use crate::ros::error::RosError;
use crate::run::{Program, ProgramFiles, RunInput, TreeFiles};
use crate::tree::{LoadOptions, Registry};

/// A program that is ready to run, and what keeps its entities.
pub(super) struct PreparedProgram {
    program: Program,
    leases: Vec<Lease>,
    serving: PreparedServing,
}

pub(super) struct ProgramLoader {
    registry: Registry,
    endpoints: Arc<Mutex<Endpoints>>,
    graph: GraphWaker,
    driver: DriverHandle,
    journal: Journal,
    jobs: JobStore,
    /// Those of the program that the runner has.
    leases: Vec<Lease>,
    /// Where the goals of that program go, and those of the trees that goals have named since.
    routes: Vec<Address>,
    serving: Serving,
}

impl ProgramLoader {
    pub fn new(
        registry: Registry,
        endpoints: Arc<Mutex<Endpoints>>,
        graph: GraphWaker,
        driver: &DriverHandle,
        journal: Journal,
        jobs: JobStore,
    ) -> Self {
        Self {
            registry,
            endpoints,
            graph,
            driver: driver.clone(),
            journal,
            jobs,
            leases: Vec::new(),
            routes: Vec::new(),
            serving: Serving::default(),
        }
    }

    /// Reads and checks the tree, without a word to the robot. All that has been `found` is logged.
    pub fn read(
        &self,
        files: &TreeFiles,
        manifest: Arc<Manifest>,
        parameters: Vec<(String, Value)>,
        mut found: Diagnostics,
    ) -> Result<(Program, ProgramFiles), Diagnostics> {
        let options = LoadOptions {
            parameters,
            tree_id: Some(files.tree_id.clone()).filter(|id| !id.is_empty()),
            dirs: files.tree_dirs.clone(),
            waker: Some(self.driver.tick_waker()),
            ..LoadOptions::default()
        };
        let registry = self.registry.clone();
        let loaded = found.keep(source(files, &manifest)).and_then(|main| {
            let files = ProgramFiles { manifest, registry, options, main };
            Some((files.load_main(|_, _, _| {}, &mut found)?, files))
        });
        log(&found);
        loaded.filter(|_| !found.has_errors()).ok_or(found)
    }

    /// Does all else that can fail, given these parameters. The running tree notices nothing.
    pub fn connect(
        &self,
        mut program: Program,
        files: ProgramFiles,
        parameters: &[(String, Value)],
    ) -> Result<PreparedProgram, Diagnostics> {
        let serving = self.prepare_serving(&mut program, files, parameters)?;
        let leases = self.lease(&mut program)?;
        Ok(PreparedProgram { program, leases, serving })
    }

    /// Subscribes, and makes the clients and publishers.
    fn lease(&self, program: &mut Program) -> Result<Vec<Lease>, Diagnostics> {
        let mut leases = Vec::new();
        let connected = program.connect(|role, endpoint| {
            let mut endpoints = self.endpoints.lock();
            let (peer, lease) = endpoints.connect(role, endpoint)?;
            // The running tree's servers are still watched during a long load.
            MutexGuard::unlock_fair(endpoints);
            leases.push(lease);
            Ok::<_, RosError>(peer)
        });
        connected.inspect_err(log)?;
        Ok(leases)
    }

    /// Halts the running tree, and goes on with this one and these values of its parameters.
    pub fn swap(&mut self, prepared: PreparedProgram, parameters: Vec<(String, Value)>) {
        let PreparedProgram { program, leases, mut serving } = prepared;
        self.routes.clear();
        self.make_way_for(serving.programs().chain([&program]));
        // The first tick must know what there is to wait for.
        self.endpoints.lock().examine(false);
        self.driver.update(|driver| {
            driver.apply(RunInput::Parameters(parameters));
            driver.apply(RunInput::Load(Box::new(program)));
            driver.servers.set_in_use(serving.actions());
            for input in serving.take_trees() {
                driver.apply(input);
            }
        });
        self.begin_serving(serving);
        self.leases = leases;
        self.graph.wake();
    }

    /// Drops the tree of an inactive node, with its servers and all else that it was connected to.
    pub fn unload(&mut self) {
        self.driver.update(|driver| {
            driver.apply(RunInput::Unload);
            driver.servers.set_in_use(Vec::new());
            driver.servers.tidy(&driver.runner.requests().served);
        });
        self.leases.clear();
        self.serving = Serving::default();
        self.graph.wake();
    }

    /// Does what the disk has to know of, before these programs may run.
    fn make_way_for<'p>(&mut self, programs: impl IntoIterator<Item = &'p Program>) {
        for program in programs {
            self.open_jobs(program);
            for address in program.addresses() {
                if !self.routes.contains(&address) {
                    self.routes.push(address);
                }
            }
        }
        self.journal.add_routes(self.routes.clone());
    }

    /// Gives the runner what the last process has saved, once a tree needs it.
    fn open_jobs(&self, program: &Program) {
        let remembers_halt = self.driver.ask(|runner| runner.settings().remember_halt).flatten();
        let driver = self.driver.downgrade();
        // Only the saved goals can tell whether their trees persist anything.
        let may_have_goals =
            program.wiring.served.actions.iter().any(|served| served.offer.runs_trees)
                && self.jobs.exists();
        if (program.persists() || remembers_halt == Some(true) || may_have_goals)
            && let Some(state) = self.jobs.open(move |number| driver.apply(RunInput::Saved(number)))
        {
            self.driver.apply(RunInput::InheritJobs(state));
        }
    }
}

fn source(files: &TreeFiles, manifest: &Manifest) -> Result<Option<Arc<Source>>, Diagnostic> {
    match (files.tree_xml.trim(), files.tree_file.trim()) {
        ("", "") if manifest.needs_no_tree() => Ok(None),
        ("", "") => Err(Diagnostic::error("no tree is given").with_help(
            "set `tree_file` or `tree_xml`; in a parameter file, under `/**` or the node's full name",
        )),
        ("", file) => Source::read(file).map(Some),
        _ => Source::from_text("tree_xml", &*files.tree_xml).map(Some),
    }
}

pub(super) fn log(found: &Diagnostics) {
    for diagnostic in found.iter() {
        match diagnostic.severity {
            Severity::Error => tracing::error!("{}", diagnostic.render(false)),
            Severity::Warning => tracing::warn!("{}", diagnostic.render(false)),
        }
    }
}
