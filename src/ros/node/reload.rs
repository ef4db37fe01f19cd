//! The thread that loads trees and changes parameters, one request after another.
//!
//! A load may take long or hang on a file. Nothing but further such requests waits for it.

use std::any::Any;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use futures::channel::oneshot;
use rclrs::Node;

use super::connect::{self, PreparedProgram, ProgramLoader};
use super::lifecycle::{Lifecycle, SharedState};
use super::parameters::{DeclaredParameters, ParameterError, ParameterTable, Parameters};
use super::{DriverHandle, services};
use crate::base::{Diagnostic, Diagnostics, ErrorText, Severity, Value};
use crate::goals::served::GoalTree;
use crate::manifest::Manifest;
use crate::ros::error::RosError;
use crate::ros::installed_types;
use crate::ros::threads::ThreadGuard;
use crate::run::{RunInput, TreeFiles};

const MAX_WAITING_REQUESTS: usize = 1024;
/// How many errors a reply names. The log has them all.
const ERRORS_IN_A_REPLY: usize = 10;
/// As much as a main thread has, since loading a deep tree recurses.
const STACK_BYTES: usize = 8 << 20;

/// Why a request has changed nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    #[error("{}", summary(.0))]
    Load(#[from] Diagnostics),
    #[error(transparent)]
    Ros(#[from] RosError),
}

fn summary(found: &Diagnostics) -> String {
    let errors = found.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let lines: Vec<_> = errors.take(ERRORS_IN_A_REPLY).map(Diagnostic::to_string).collect();
    lines.join("\n")
}

/// What the thread works on.
pub(super) struct Control {
    pub loader: ProgramLoader,
    parameters: Parameters,
    pub driver: DriverHandle,
    pub lifecycle: Option<Lifecycle>,
}

impl Control {
    /// Reads the tree and the manifests again, and swaps.
    pub fn reload(&mut self) -> Result<(), Refusal> {
        if !self.is_configured() {
            return Err(RosError::Unconfigured.into());
        }
        let (prepared, declared) = self.prepare(&self.parameters.config().files, &[])?;
        self.swap(prepared, declared);
        Ok(())
    }

    /// The same where there is no tree yet, so that the parameters from the start are looked at.
    pub fn load(&mut self) -> Result<(), Refusal> {
        let outcome = self.reload();
        self.warn_of_unknown_parameters(outcome.is_ok());
        outcome
    }

    /// Without the manifests, only a near miss of one of the node's own is surely wrong.
    fn warn_of_unknown_parameters(&self, has_loaded: bool) {
        let unknown = self.parameters.unknown_overrides().into_iter();
        connect::log(&unknown.filter(|warning| has_loaded || warning.has_suggestion()).collect());
    }

    fn is_configured(&self) -> bool {
        self.lifecycle.as_ref().is_none_or(Lifecycle::is_configured)
    }

    /// Sets all of these parameters, or none. All that can fail comes before the first change.
    pub fn set_parameters(&mut self, changes: Vec<(String, Value)>) -> Result<(), Refusal> {
        let draft = self.parameters.draft(changes)?;
        let prepare = || self.prepare(&draft.config.files, &draft.keys);
        let prepared = (draft.swaps && self.is_configured()).then(prepare).transpose()?;
        self.driver.update(|driver| {
            driver.apply(RunInput::Configure(draft.config.settings));
            if prepared.is_none() && !draft.keys.is_empty() {
                driver.apply(RunInput::Parameters(draft.keys.clone()));
            }
        });
        self.parameters.commit(draft);
        if let Some((prepared, declared)) = prepared {
            self.swap(prepared, declared);
        }
        Ok(())
    }

    fn prepare(
        &self,
        files: &TreeFiles,
        changes: &[(String, Value)],
    ) -> Result<(PreparedProgram, DeclaredParameters), Diagnostics> {
        let mut found = Diagnostics::default();
        let manifest =
            Manifest::load_after(&files.built_in, &files.node_files, installed_types(), &mut found);
        let specs: Vec<_> = manifest.parameters().cloned().collect();
        let declared = self.parameters.plan(&specs, changes, &mut found);
        let (program, files) = self.loader.read(files, manifest, declared.values(), found)?;
        Ok((self.loader.connect(program, files, &declared.values())?, declared))
    }

    fn swap(&mut self, prepared: PreparedProgram, declared: DeclaredParameters) {
        let values = declared.values();
        self.parameters.declare(declared);
        self.loader.swap(prepared, values);
    }

    /// Loads the first tree, unless a manager is to ask for that. Any fault fails the node.
    fn begin(&mut self, mistakes: &Diagnostics) {
        connect::log(mistakes);
        let is_sound = if mistakes.has_errors() {
            self.warn_of_unknown_parameters(false);
            false
        } else if self.lifecycle.is_none() {
            self.load().is_ok()
        } else if self.parameters.config().autostart_node {
            self.change_state(0, "configure") && self.change_state(0, "activate")
        } else {
            true
        };
        if !is_sound {
            self.driver.apply(RunInput::Fail("the tree cannot run".into()));
        }
    }
}

/// A request, or `None` for the end.
type ControlJob = Option<Box<dyn FnOnce(&mut Control) + Send>>;

pub(super) struct ControlThread {
    pub requests: ControlRequests,
    pub table: ParameterTable,
    pub lifecycle_state: Option<SharedState>,
    thread: JoinHandle<()>,
}

impl ControlThread {
    /// Starts with the first tree.
    pub fn start(
        node: &Node,
        loader: ProgramLoader,
        parameters: Parameters,
        lifecycle: Option<Lifecycle>,
        mistakes: Diagnostics,
        driver: &DriverHandle,
    ) -> Result<Self, RosError> {
        let (jobs, queue) = mpsc::sync_channel::<ControlJob>(MAX_WAITING_REQUESTS);
        let requests = ControlRequests(jobs);
        driver.update(|driver| driver.control = Some(requests.clone()));
        let table = parameters.table();
        let lifecycle_state = lifecycle.as_ref().map(|lifecycle| Arc::clone(&lifecycle.state));
        let mut control = Control { loader, parameters, driver: driver.clone(), lifecycle };
        let guard = ThreadGuard::new("loading", driver);
        let node = Arc::clone(node);
        let work = move || {
            let _guard = guard;
            control.begin(&mistakes);
            // Only now is there a blackboard.
            let _service: Option<Box<dyn Any>> =
                services::offer_set_blackboard(&node, &control.driver)
                    .inspect_err(|why| control.driver.apply(RunInput::Fail(why.to_string())))
                    .ok();
            for job in queue.into_iter().map_while(|job| job) {
                job(&mut control);
            }
        };
        let thread =
            thread::Builder::new().name("loading".into()).stack_size(STACK_BYTES).spawn(work)?;
        Ok(Self { requests, table, lifecycle_state, thread })
    }

    /// Waits for the requests that are under way.
    pub fn finish(self) {
        drop(self.requests.0.send(None));
        drop(self.thread.join());
    }
}

/// The way to the thread.
#[derive(Clone)]
pub(super) struct ControlRequests(SyncSender<ControlJob>);

impl ControlRequests {
    /// Has a goal's tree loaded. This yields an input only if the request is refused.
    pub fn prepare_tree(&self, tree: GoalTree) -> impl Future<Output = Option<RunInput>> + use<> {
        let wanted = tree.clone();
        let done = self.ask(move |control| control.loader.prepare_tree(wanted));
        async move { Some(RunInput::TreePrepared(tree, Err(ErrorText::of(done.await.err()?)))) }
    }

    /// Queues `job` at once, and gives its result when it has had its turn.
    pub fn ask<T: Send + 'static, F: FnOnce(&mut Control) -> T + Send + 'static>(
        &self,
        job: F,
    ) -> impl Future<Output = Result<T, RosError>> + use<T, F> {
        let (done, result) = oneshot::channel();
        let queued = self.0.try_send(Some(Box::new(move |control| drop(done.send(job(control))))));
        let queued = queued.map_err(|_| RosError::Busy);
        async move {
            queued?;
            result.await.map_err(|_| RosError::Closing)
        }
    }
}
