//! What a viewer knows of an executor, pieced together from its topics.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::report::structure::Structure;
use crate::report::wire::{BlackboardView, EventView, Snapshot};
use crate::ros::monitor::listener::Update;

/// The executor publishes its status every second.
const QUIET_AFTER: Duration = Duration::from_secs(3);
/// The journal keeps so many preemptions, and so many other events.
const JOURNAL_LENGTH: usize = 200;

/// Whether what is shown can be trusted.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Contact {
    Waiting { wanted: Option<String>, others: Vec<String> },
    Live,
    NoTree,
    Quiet { seconds: u64 },
    Closed,
    Unreadable(String),
}

/// A tree and a snapshot that belong together.
#[derive(Clone)]
pub(super) struct WatchedRun {
    pub structure: Arc<Structure>,
    pub snapshot: Arc<Snapshot>,
}

pub(super) struct Live {
    pub name: Option<String>,
    pub contact: Contact,
    /// A hint that this may not be the executor that the user means.
    pub doubt: Option<String>,
    pub tick: u64,
    pub run: Option<WatchedRun>,
    pub blackboard: Arc<BlackboardView>,
    /// The latest switches and changes of state, oldest first.
    pub journal: VecDeque<Arc<EventView>>,
    /// The stamp and the tick of the last heartbeat.
    pub beat: Option<(f64, u64)>,
    /// The events of any kind that the last [`Live::advance`] brought.
    pub news: Vec<Arc<EventView>>,
    latest_structure: Option<Arc<Structure>>,
    latest_snapshot: Arc<Snapshot>,
    is_named: bool,
    /// When the first and the latest message came.
    heard: Option<(Instant, Instant)>,
    unreadable: Option<String>,
}

impl Live {
    pub(super) fn new(wanted: Option<String>) -> Self {
        Self {
            name: wanted.clone(),
            is_named: wanted.is_some(),
            contact: Contact::Waiting { wanted, others: Vec::new() },
            doubt: None,
            tick: 0,
            run: None,
            blackboard: Arc::default(),
            journal: VecDeque::new(),
            beat: None,
            news: Vec::new(),
            latest_structure: None,
            latest_snapshot: Arc::default(),
            heard: None,
            unreadable: None,
        }
    }

    /// Takes in messages, which may have overtaken one another on their different topics.
    pub(super) fn advance(&mut self, updates: Vec<Update>, now: Instant) {
        self.news.clear();
        updates.into_iter().for_each(|update| self.apply(update, now));
        self.news.sort_by_key(|event| event.seq);
        for event in self.news.iter().filter(|event| event.what.is_history()) {
            let sort = event.what.is_preemption();
            let mut alike = (0..self.journal.len())
                .filter(|&index| self.journal[index].what.is_preemption() == sort);
            if let Some(oldest) = alike.nth_back(JOURNAL_LENGTH - 1) {
                self.journal.remove(oldest);
            }
            self.journal.push_back(Arc::clone(event));
        }

        let snapshot = &self.latest_snapshot;
        if let Some(structure) = self.latest_structure.as_ref().filter(|o| describes(snapshot, o)) {
            self.run = Some(WatchedRun {
                structure: Arc::clone(structure),
                snapshot: Arc::clone(snapshot),
            });
        }
        let Some((first, latest)) = self.heard else { return };
        let silence = now - latest;
        self.contact = match &self.unreadable {
            Some(why) => Contact::Unreadable(why.clone()),
            None if snapshot.closed => Contact::Closed,
            None if silence >= QUIET_AFTER => Contact::Quiet { seconds: silence.as_secs() },
            None if self.latest_structure.is_none() && latest - first >= QUIET_AFTER => {
                Contact::NoTree
            }
            None => Contact::Live,
        };
    }

    fn apply(&mut self, update: Update, now: Instant) {
        match update {
            Update::Found(name) => return self.name = Some(name),
            Update::Others(others) => return self.take_others(others),
            Update::Unreadable(why) => self.unreadable = Some(why),
            Update::Tree(structure) if structure.is_sound() => {
                self.latest_structure = Some(Arc::new(structure));
            }
            Update::Tree(_) => self.unreadable = Some("The published tree is malformed".into()),
            Update::Snapshot(snapshot) => self.take_snapshot(snapshot),
            Update::Blackboard(blackboard) => self.blackboard = Arc::new(blackboard),
            Update::Event(event) => self.note(event),
            Update::Heartbeat { tick, stamp } => {
                self.tick = tick;
                self.beat = stamp.map(|stamp| (stamp, tick));
            }
        }
        self.heard.get_or_insert((now, now)).1 = now;
    }

    fn take_others(&mut self, others: Vec<String>) {
        if self.heard.is_none() {
            self.contact = Contact::Waiting { wanted: self.name.clone(), others };
        } else if !self.is_named {
            let hint = || format!("Also running: {}; name it to watch it", others.join(", "));
            self.doubt = (!others.is_empty()).then(hint);
        }
    }

    fn take_snapshot(&mut self, snapshot: Snapshot) {
        // A bag has looped or been wound back, so what followed this snapshot is yet to come.
        if snapshot.seq < self.latest_snapshot.seq && snapshot.stamp < self.latest_snapshot.stamp {
            let is_ahead =
                |e: &Arc<EventView>| e.instance == snapshot.instance && e.seq > snapshot.seq;
            self.journal.truncate(self.journal.iter().position(is_ahead).unwrap_or(usize::MAX));
            self.latest_snapshot = Arc::default();
        }
        for event in &snapshot.history {
            self.note(event.clone());
        }
        self.unreadable = None;
        self.tick = snapshot.tick;
        self.latest_snapshot = Arc::new(snapshot);
    }

    /// Adds `event` to the news, unless it has come by the other topic before.
    fn note(&mut self, event: EventView) {
        let known = self.journal.iter().chain(&self.news).map(Arc::as_ref);
        let mut known = known.chain(&self.latest_snapshot.history);
        let is_same =
            |other: &EventView| other.seq == event.seq && other.instance == event.instance;
        if !(event.what.is_history() && known.any(is_same)) {
            self.news.push(Arc::new(event));
        }
    }
}

fn describes(snapshot: &Snapshot, structure: &Structure) -> bool {
    snapshot.instance == structure.instance && snapshot.statuses.len() == structure.nodes.len()
}

impl fmt::Display for Contact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Waiting { wanted, others } => {
                write!(f, "Waiting for {}", wanted.as_deref().unwrap_or("an executor"))?;
                if others.is_empty() { Ok(()) } else { write!(f, "; found {}", others.join(", ")) }
            }
            Self::Live => f.write_str("Connected"),
            Self::NoTree => {
                f.write_str("No tree is published; a bag must be played from its start")
            }
            Self::Quiet { seconds } => {
                write!(f, "The executor has gone quiet: nothing heard for {seconds} s")
            }
            Self::Closed => f.write_str("The executor has shut down; waiting for it to return"),
            Self::Unreadable(why) => f.write_str(why),
        }
    }
}
