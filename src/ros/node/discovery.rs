//! The thread that asks the graph who is there, so that no tick has to.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rclrs::{Node, Promise};

use super::endpoints::Endpoints;
use crate::ros::threads::ThreadGuard;

/// A match is completed a moment after the graph has changed, and nothing announces that. So a
/// change is followed by looks at doubling distances, unless no match is left to wait for. That
/// matters, since rclrs takes every reply and every request for a change.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(640);
/// The longest pause while a first tick may be waiting for a match.
const MATCHING_PAUSE: Duration = Duration::from_millis(20);
/// While all is complete, a change waits so long for others to share its look. Those of one goal's
/// round trips then cost one look, which does not compete with them for a core.
const GATHERING: Duration = Duration::from_millis(30);
/// A graph that keeps changing takes no more than about this part of a core.
const CORE_SHARE: u32 = 10;

/// What a look at the graph has left open, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outlook {
    /// Every server is there, and nothing was new.
    Complete,
    Incomplete,
    /// A first tick may be waiting for a match.
    Matching,
}

impl Outlook {
    pub fn leave_open(&mut self, what: Self, is_so: bool) {
        if is_so {
            *self = what.max(*self);
        }
    }
}

pub(super) struct GraphWatch {
    waker: GraphWaker,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    _notifications: Promise<()>,
}

/// Has the graph looked at soon.
#[derive(Clone)]
pub(super) struct GraphWaker {
    changed: SyncSender<()>,
    /// Cuts the [`GATHERING`] short.
    hurry: SyncSender<()>,
}

impl GraphWaker {
    pub fn wake(&self) {
        self.hurry.try_send(()).ok();
        self.changed.try_send(()).ok();
    }
}

impl GraphWatch {
    pub fn start(
        node: &Node,
        endpoints: &Arc<Mutex<Endpoints>>,
        guard: ThreadGuard,
    ) -> io::Result<Self> {
        let (changed, changes) = mpsc::sync_channel(1);
        let (hurry, hurries) = mpsc::sync_channel(1);
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&stop);
        let endpoints = Arc::clone(endpoints);
        let thread = thread::Builder::new().name("graph".into()).spawn(move || {
            let _guard = guard;
            let mut pause = FIRST_PAUSE;
            while !is_stopped.load(Ordering::Relaxed) {
                let mut endpoints = endpoints.lock();
                let began = Instant::now();
                let outlook = endpoints.examine(pause == LONGEST_PAUSE);
                pause = match outlook {
                    Outlook::Complete => LONGEST_PAUSE,
                    Outlook::Incomplete => pause,
                    Outlook::Matching => pause.min(MATCHING_PAUSE),
                };
                endpoints.tidy();
                drop(endpoints);
                let rested = Instant::now() + (began.elapsed() * CORE_SHARE).min(LONGEST_PAUSE / 4);
                let is_changed = changes.recv_timeout(pause).is_ok();
                if is_changed && outlook == Outlook::Complete {
                    hurries.recv_timeout(GATHERING).ok();
                    changes.try_recv().ok();
                }
                thread::sleep(rested.saturating_duration_since(Instant::now()));
                pause = if is_changed { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
            }
        })?;
        let waker = GraphWaker { changed: changed.clone(), hurry };
        let a_day = Duration::from_secs(24 * 3600);
        let notifications = node.notify_on_graph_change_with_period(a_day, move || {
            changed.try_send(()).ok();
            false
        });
        Ok(Self { waker, stop, thread: Some(thread), _notifications: notifications })
    }

    pub fn waker(&self) -> GraphWaker {
        self.waker.clone()
    }
}

impl Drop for GraphWatch {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.waker.wake();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
