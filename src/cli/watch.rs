//! `bt watch`: follows a running executor through its topics.

mod frame;
mod live;
mod memory;
mod past;
mod plain;
mod terminal;
mod web;

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use tokio::time::MissedTickBehavior;

use super::page::{PageArgs, PageError, stop_signal};
use crate::base::printable::printable;
use crate::report::record::default_folder;
use crate::ros::monitor::listener::{self, ListenError, Listener};
use crate::tree::Registry;
use live::Live;
use past::LivePast;

const REFRESH_PERIOD: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub(crate) struct WatchArgs {
    /// The executor's node, such as /robot1/bt_executor [default: the only one that runs]
    #[arg(value_parser = listener::node_name)]
    node: Option<String>,
    /// Print plain lines even on a terminal
    #[arg(long, conflicts_with = "web")]
    plain: bool,
    #[command(flatten)]
    page: PageArgs,
    /// The node's `record_dir`, from which the page reads the past [default: the node's default]
    #[arg(long, requires = "web", value_name = "FOLDER")]
    record_dir: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Page(#[from] PageError),
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A way to show the executor.
trait Front {
    /// Shows what is known now. Breaks when the user asks to leave.
    fn refresh(&mut self, live: &Live) -> io::Result<ControlFlow<()>>;
}

impl WatchArgs {
    pub(super) fn run(self, registry: Registry) -> ExitCode {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        match runtime
            .map_err(Error::from)
            .and_then(|runtime| runtime.block_on(self.watch(registry)))
        {
            Ok(()) => ExitCode::SUCCESS,
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("error: {}", printable(&error.to_string()));
                ExitCode::FAILURE
            }
        }
    }

    async fn watch(self, registry: Registry) -> Result<(), Error> {
        let mut signalled = pin!(stop_signal()?);
        let mut listener = Listener::open(self.node.as_deref())?;
        let mut live = Live::new(self.node);
        let mut front: Box<dyn Front> = if self.page.web {
            let record_dir = self.record_dir.unwrap_or_else(default_folder);
            let past = LivePast::new(record_dir, listener.domain(), registry);
            Box::new(web::Web::serve(&self.page, past).await?)
        } else if self.plain || !io::stdout().is_terminal() {
            Box::new(plain::Plain::new(io::stdout()))
        } else {
            Box::new(terminal::Terminal::open()?)
        };
        let mut refresh = tokio::time::interval(REFRESH_PERIOD);
        refresh.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let stop = tokio::select! {
                _ = refresh.tick() => false,
                () = &mut signalled => true,
            };
            live.advance(listener.poll()?, Instant::now());
            if front.refresh(&live)?.is_break() || stop {
                return Ok(());
            }
        }
    }
}

/// A ROS time as the time of day in UTC, or in seconds if it is a simulation's.
fn clock(stamp: f64) -> String {
    const YEAR_2001: f64 = 1e9;
    if stamp < YEAR_2001 {
        return format!("{stamp:.3}");
    }
    let millis = (stamp * 1e3) as u64 % 86_400_000;
    let (seconds, millis) = (millis / 1000, millis % 1000);
    format!("{:02}:{:02}:{:02}.{millis:03}Z", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
