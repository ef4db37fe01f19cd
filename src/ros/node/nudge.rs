//! Asks the thread that keeps the time to look in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;
use std::thread::{self, Thread};

/// It takes no lock, so a tick may give one too.
pub(super) struct Nudge {
    is_given: AtomicBool,
    timer: Thread,
}

impl Nudge {
    pub fn for_this_thread() -> Arc<Self> {
        Arc::new(Self { is_given: false.into(), timer: thread::current() })
    }

    /// Whether it has been given since the last call.
    pub fn take(&self) -> bool {
        self.is_given.swap(false, Ordering::Acquire)
    }
}

impl Wake for Nudge {
    fn wake(self: Arc<Self>) {
        self.is_given.store(true, Ordering::Release);
        self.timer.unpark();
    }
}
