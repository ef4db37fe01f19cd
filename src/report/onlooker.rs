//! The monitor without its thread or its limits of rate, for a runner that is replayed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;

use parking_lot::Mutex;

use super::queue::{At, Report};
use super::structure::Structure;
use super::wire::{BlackboardView, EventView, Snapshot};
use super::worker::Worker;
use super::{Health, Reporter, Sink};
use crate::run::{Effect, Runner};

/// A run at one moment, as `~/tree`, `~/snapshot` and `~/blackboard` would have it.
pub(crate) struct Picture {
    pub structure: Arc<Structure>,
    pub snapshot: Snapshot,
    pub blackboard: BlackboardView,
}

#[derive(Clone, Default)]
struct EventList(Arc<Mutex<Vec<EventView>>>);

impl Sink for EventList {
    fn event(&self, event: &EventView) {
        self.0.lock().push(event.clone());
    }
}

pub(crate) struct Onlooker {
    reporter: Reporter,
    reports: Receiver<Report>,
    worker: Worker,
    heard: EventList,
    /// Those of the last call.
    pub events: Vec<EventView>,
}

impl Onlooker {
    /// Begins to watch `runner`, of which `standing` tells what is still the case.
    pub fn new(runner: &mut Runner, standing: &mut [Effect]) -> Self {
        let (reporter, reports) = Reporter::unconnected();
        let heard = EventList::default();
        let worker = Worker::for_replay(Box::new(heard.clone()), Arc::clone(&reporter.gauges));
        let mut onlooker = Self { reporter, reports, worker, heard, events: Vec::new() };
        let now = runner.now().ros.unwrap_or(0);
        if let Some(tree) = runner.tree_mut() {
            let at = At { tick: tree.ticks(), now };
            onlooker.reporter.tree_loaded(at, tree);
            onlooker.reporter.report_statuses(at, tree);
        }
        onlooker.watch(standing, runner);
        onlooker.events.clear();
        onlooker
    }

    /// Takes the effects of one input.
    #[inline]
    pub fn watch(&mut self, effects: &mut [Effect], runner: &mut Runner) {
        self.events.clear();
        self.reporter.report(runner.now().ros.unwrap_or(0), effects, runner);
        if self.reporter.gauges.backlog.load(Relaxed) > 0 {
            self.take_reports();
        }
    }

    fn take_reports(&mut self) {
        for report in self.reports.try_iter() {
            self.reporter.gauges.backlog.fetch_sub(report.weight(), Relaxed);
            self.worker.take(report);
        }
        self.events.append(&mut self.heard.0.lock());
    }

    pub fn structure(&self) -> &Arc<Structure> {
        self.worker.structure()
    }

    pub fn picture(&mut self, runner: &mut Runner) -> Picture {
        self.reporter.gauges.wants_sample.store(true, Relaxed);
        // The conditions without data would be those of the whole replay, and not of this moment.
        self.reporter.health(Health { no_data: Vec::new(), ..Health::of(runner) });
        self.watch(&mut [Effect::Observe], runner);
        self.worker.picture()
    }
}
