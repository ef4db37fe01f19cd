//! Turns files into a program, and connects it to ROS, away from the tick.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::DriverHandle;
use super::discovery::GraphWaker;
use super::endpoints::{Endpoints, Lease};
use super::job_store::JobStore;
use super::journal::Journal;
use crate::base::{Diagnostic, Diagnostics, Severity, Source, Value};
use crate::manifest::Manifest;
use crate::ros::error::RosError;
use crate::ros::installed_types;
use crate::run::{Program, RunInput, TreeFiles};
use crate::tree::{LoadOptions, Registry};

/// A program that is ready to run, and what keeps its entities.
pub(super) struct PreparedProgram {
    program: Program,
    leases: Vec<Lease>,
}

pub(super) struct Loader {
    registry: Registry,
    endpoints: Arc<Mutex<Endpoints>>,
    graph: GraphWaker,
    driver: DriverHandle,
    journal: Journal,
    jobs: JobStore,
    /// Those of the program that the runner has.
    leases: Vec<Lease>,
}

impl Loader {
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
        }
    }

    /// Reads and checks everything, without a word to the robot. All findings are logged.
    pub fn read(&self, files: &TreeFiles) -> Result<Program, Diagnostics> {
        let mut found = Diagnostics::default();
        let manifest = Manifest::load(&files.node_files, installed_types(), &mut found);
        let options = LoadOptions {
            tree_id: Some(files.tree_id.clone()).filter(|id| !id.is_empty()),
            dirs: files.tree_dirs.clone(),
            ..LoadOptions::default()
        };
        let registry = self.registry.clone();
        let program = found.keep(source(files)).and_then(|source| {
            Program::load(&source, &manifest, registry, options, |_, _, _| {}, &mut found)
        });
        log(&found);
        program.filter(|_| !found.has_errors()).ok_or(found)
    }

    /// Subscribes, and makes the clients and publishers. The running tree notices nothing.
    pub fn connect(&self, mut program: Program) -> Result<PreparedProgram, Diagnostics> {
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
        Ok(PreparedProgram { program, leases })
    }

    /// Halts the running tree, and goes on with this one and these values of its parameters.
    pub fn swap(&mut self, prepared: PreparedProgram, parameters: Vec<(String, Value)>) {
        let PreparedProgram { program, leases } = prepared;
        self.journal.add_routes(program.addresses());
        self.open_jobs(&program);
        // The first tick must know what there is to wait for.
        self.endpoints.lock().examine();
        self.driver.update(|driver| {
            driver.apply(RunInput::Parameters(parameters));
            driver.apply(RunInput::Load(Box::new(program)));
        });
        self.leases = leases;
        self.graph.wake();
    }

    /// Gives the runner what the last process has saved, once a tree needs it.
    fn open_jobs(&self, program: &Program) {
        let remembers_halt = self.driver.ask(|runner| runner.settings().remember_halt).flatten();
        let driver = self.driver.downgrade();
        if (program.persists() || remembers_halt == Some(true))
            && let Some(state) = self.jobs.open(move |number| driver.apply(RunInput::Saved(number)))
        {
            self.driver.apply(RunInput::InheritJobs(state));
        }
    }
}

fn source(files: &TreeFiles) -> Result<Arc<Source>, Diagnostic> {
    match (files.tree_xml.trim(), files.tree_file.trim()) {
        ("", "") => Err(Diagnostic::error("no tree is given").with_help(
            "set `tree_file` or `tree_xml`; in a parameter file, under `/**` or the node's full name",
        )),
        ("", file) => Source::read(file),
        _ => Source::from_text("tree_xml", &*files.tree_xml),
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
