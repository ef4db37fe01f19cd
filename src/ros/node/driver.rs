//! Shares the executor among the threads that hear from ROS.
//!
//! Whoever brings news also does what follows from it, a tick included. So no thread has to be
//! woken between an emergency's message and its cancel. The lock lets one thread in at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use parking_lot::Mutex;

use super::executor::Executor;

#[derive(Clone)]
pub(crate) struct Handle(Arc<Shared>);

struct Shared {
    seat: Mutex<Seat>,
    ticker: Arc<Ticker>,
}

struct Seat {
    executor: Option<Executor>,
    /// When the ticker will next look in.
    alarm: Instant,
}

/// The thread that acts when nothing happens but the passing of time.
struct Ticker(Thread);

impl Wake for Ticker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Handle {
    /// The calling thread is to be the ticker. The executor gets a waker for it.
    pub fn new(executor: impl FnOnce(Waker) -> Executor) -> Self {
        let ticker = Arc::new(Ticker(thread::current()));
        let seat =
            Seat { executor: Some(executor(Arc::clone(&ticker).into())), alarm: Instant::now() };
        Self(Arc::new(Shared { seat: Mutex::new(seat), ticker }))
    }

    /// Applies `change` and does all that is due. There is no result after a panic or the end.
    pub fn update<T>(&self, change: impl FnOnce(&mut Executor) -> T) -> Option<T> {
        let mut seat = self.0.seat.lock();
        let executor = seat.executor.as_mut()?;
        let result = work(executor, change);
        let deadline = executor.next_deadline();
        if deadline < seat.alarm {
            seat.alarm = deadline;
            drop(seat);
            self.0.ticker.0.unpark();
        }
        result
    }

    /// Keeps time until the executor is done, and then takes it away from the other threads.
    pub fn run(&self) -> Option<Executor> {
        loop {
            let mut seat = self.0.seat.lock();
            let executor = seat.executor.as_mut()?;
            work(executor, |_| ());
            if executor.is_done() {
                return seat.executor.take();
            }
            let alarm = executor.next_deadline();
            seat.alarm = alarm;
            drop(seat);
            thread::park_timeout(alarm.saturating_duration_since(Instant::now()));
        }
    }
}

fn work<T>(executor: &mut Executor, change: impl FnOnce(&mut Executor) -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(|| {
        executor.read_clock();
        let result = change(executor);
        executor.step();
        result
    }));
    result.map_err(|_| executor.fail("the node panicked")).ok()
}
