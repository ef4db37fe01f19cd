//! The read-only page for a browser, which shows a running executor or a record. It needs no ROS.
//!
//! A command keeps the [`Board`] up to date, and has a [`Past`] that tells how things stood at any
//! time. Times are microseconds, which a number of JavaScript holds exactly.

mod board;
mod entry;
mod record;
mod server;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::base::Diagnostics;
use crate::report::Picture;
#[cfg(feature = "ros")]
pub(super) use {
    board::{Board, PageLink, TimeLineSpan},
    entry::{TimeLineEntry, TimeLineEntryKind},
};

#[derive(clap::Args)]
pub(super) struct PageArgs {
    /// Serve a page for the browser, with a time line
    #[arg(long)]
    pub web: bool,
    /// The page's port; 0 picks a free one
    #[arg(long, requires = "web", default_value_t = 8080)]
    port: u16,
    /// The address to serve on. Whoever can reach it can read the tree and its values
    #[arg(long, requires = "web", value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// A host name by which the page may be opened, besides localhost
    #[arg(long, requires = "web", value_name = "NAME")]
    allow_host: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PageError {
    #[error("cannot serve on {0}: {1}; choose another --port or --bind")]
    Bind(SocketAddr, io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A point of the time line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct PastPoint {
    pub at: i64,
    /// A tick of the recorded run that has this time. It says more than the time does.
    pub tick: Option<u64>,
}

impl PastPoint {
    pub fn at(at: i64) -> Self {
        Self { at, tick: None }
    }
}

/// How things stood at one point.
pub(super) struct PastView {
    pub at: i64,
    pub tick: u64,
    pub picture: Picture,
    /// The nearest points that can be told from this one.
    pub earlier: Option<PastPoint>,
    pub later: Option<PastPoint>,
    /// What is not known exactly.
    pub caveat: Option<String>,
}

pub(super) trait Past: Send + Sync {
    /// The view at `point`, or at the nearest that is known. It may take a moment.
    fn view(&self, point: PastPoint) -> Result<PastView, Diagnostics>;
}

/// Listens for SIGINT and SIGTERM from now on, and gives what waits for one.
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// The last nanosecond of the microsecond `at`.
pub(super) fn nanoseconds(at: i64) -> i64 {
    at.saturating_mul(1000).saturating_add(999)
}
