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
/// change is followed by looks at doubling distances.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(640);
/// A graph that keeps changing takes no more than about this part of a core.
const CORE_SHARE: u32 = 10;

pub(crate) struct GraphWatch {
    changed: SyncSender<()>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    _notifications: Promise<()>,
}

impl GraphWatch {
    pub fn start(node: &Node, pool: Arc<Mutex<Endpoints>>, vigil: ThreadGuard) -> io::Result<Self> {
        let (changed, changes) = mpsc::sync_channel(1);
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&stop);
        let thread = thread::Builder::new().name("graph".into()).spawn(move || {
            let _vigil = vigil;
            let mut pause = FIRST_PAUSE;
            while !is_stopped.load(Ordering::Relaxed) {
                let now = Instant::now();
                let mut pool = pool.lock();
                pool.examine_servers(now);
                pool.examine_topics(now);
                drop(pool);
                thread::sleep((now.elapsed() * CORE_SHARE).min(LONGEST_PAUSE / 4));
                let is_changed = changes.recv_timeout(pause).is_ok();
                pause = if is_changed { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
            }
        })?;
        let notify = changed.clone();
        let a_day = Duration::from_secs(24 * 3600);
        let notifications = node.notify_on_graph_change_with_period(a_day, move || {
            notify.try_send(()).ok();
            false
        });
        Ok(Self { changed, stop, thread: Some(thread), _notifications: notifications })
    }
}

impl Drop for GraphWatch {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.changed.try_send(()).ok();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
