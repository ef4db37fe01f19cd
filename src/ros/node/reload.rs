//! The thread that loads trees and changes parameters, one request after another.
//!
//! A load may take long or hang on a file. Nothing but further such requests waits for it.

use std::any::Any;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use futures::channel::oneshot;
use rclrs::Node;

use super::connect::{self, Loader, PreparedProgram};
use super::parameters::{Declarations, ParameterError, ParameterTable, Parameters};
use super::{DriverHandle, services};
use crate::base::{Diagnostic, Diagnostics, Severity, Value};
use crate::ros::error::RosError;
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
    loader: Loader,
    parameters: Parameters,
    driver: DriverHandle,
}

impl Control {
    /// Reads the tree and the manifests again, and swaps.
    pub fn reload(&mut self) -> Result<(), Refusal> {
        let (prepared, declared) = self.prepare(&self.parameters.config().files, &[])?;
        self.swap(prepared, declared);
        Ok(())
    }

    /// Sets all of these parameters, or none. All that can fail comes before the first change.
    pub fn set_parameters(&mut self, changes: Vec<(String, Value)>) -> Result<(), Refusal> {
        let draft = self.parameters.draft(changes)?;
        let prepare = || self.prepare(&draft.config.files, &draft.keys);
        let prepared = draft.swaps.then(prepare).transpose()?;
        self.driver.update(|driver| {
            driver.apply(RunInput::Configure(draft.config.settings));
            if !draft.swaps && !draft.keys.is_empty() {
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
    ) -> Result<(PreparedProgram, Declarations), Diagnostics> {
        let program = self.loader.read(files)?;
        let mut found = Diagnostics::default();
        let declared = self.parameters.plan(&program.wiring.parameters, changes, &mut found);
        connect::log(&found);
        if found.has_errors() {
            return Err(found);
        }
        Ok((self.loader.connect(program)?, declared))
    }

    fn swap(&mut self, prepared: PreparedProgram, declared: Declarations) {
        let values = declared.values();
        self.parameters.declare(declared);
        self.loader.swap(prepared, values);
    }

    /// Loads the first tree, unless there are `mistakes` already, and else fails the node.
    fn begin(&mut self, mistakes: &Diagnostics) {
        connect::log(mistakes);
        let has_loaded = !mistakes.has_errors() && self.reload().is_ok();
        // Without the manifests, only a near miss of one of the node's own is surely wrong.
        let unknown = self.parameters.unknown_overrides().into_iter();
        connect::log(&unknown.filter(|warning| has_loaded || warning.has_suggestion()).collect());
        if !has_loaded {
            self.driver.apply(RunInput::Fail("the tree cannot run".into()));
        }
    }
}

/// A request, or `None` for the end.
type ControlJob = Option<Box<dyn FnOnce(&mut Control) + Send>>;

pub(super) struct ControlThread {
    pub requests: ControlRequests,
    pub table: ParameterTable,
    thread: JoinHandle<()>,
}

impl ControlThread {
    /// Starts with the first tree.
    pub fn start(
        node: &Node,
        loader: Loader,
        parameters: Parameters,
        mistakes: Diagnostics,
        driver: &DriverHandle,
    ) -> Result<Self, RosError> {
        let (jobs, queue) = mpsc::sync_channel::<ControlJob>(MAX_WAITING_REQUESTS);
        let table = parameters.table();
        let mut control = Control { loader, parameters, driver: driver.clone() };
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
        Ok(Self { requests: ControlRequests(jobs), table, thread })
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
