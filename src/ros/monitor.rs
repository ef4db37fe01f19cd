//! The reports on the wire: the monitor topics, Groot2's protocol, and a listener to the topics.

#[cfg(feature = "groot")]
mod groot;
pub(crate) mod listener;
mod topics;
mod tree_log;

use std::io;
use std::net::SocketAddr;

use self::topics::Topics;
pub(super) use self::tree_log::TreeLog;
use crate::report::{Reporter, Sink};

/// Why a [`Reporter`] cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot create the monitor topics: {0}")]
    Ros(#[from] rclrs::RclrsError),
    #[error("cannot serve Groot2 on {0}: {1}; choose another `groot_port` or `groot_address`")]
    Groot(SocketAddr, io::Error),
    #[error("cannot start the monitor's thread: {0}")]
    Thread(#[from] io::Error),
}

impl Reporter {
    /// Reports on topics under `node`, and with an address to Groot2.
    pub fn start(node: &rclrs::Node, groot: Option<SocketAddr>) -> Result<Self, StartError> {
        Self::start_with(node, groot, None)
    }

    /// The same, and to one more receiver.
    pub(super) fn start_with(
        node: &rclrs::Node,
        groot: Option<SocketAddr>,
        other: Option<Box<dyn Sink>>,
    ) -> Result<Self, StartError> {
        let mut sinks = Vec::from_iter(other);
        if let Some(address) = groot {
            let groot = serve_groot(address).map_err(|why| StartError::Groot(address, why))?;
            sinks.push(groot);
        }
        sinks.push(Box::new(Topics::new(node)?));
        Ok(Self::new(Box::new(sinks))?)
    }
}

#[cfg(feature = "groot")]
fn serve_groot(address: SocketAddr) -> io::Result<Box<dyn Sink>> {
    Ok(Box::new(groot::Groot::serve(address)?))
}

#[cfg(not(feature = "groot"))]
fn serve_groot(_address: SocketAddr) -> io::Result<Box<dyn Sink>> {
    Err(io::Error::other("this build lacks the feature `groot`"))
}
