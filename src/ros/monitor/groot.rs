//! A read-only server for Groot2's monitoring protocol.
//!
//! It answers from a copy that the monitor's thread keeps up to date, so no request can reach the
//! tick thread.

mod protocol;
mod socket;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::report::structure::Structure;
use crate::report::wire::BlackboardView;
use crate::report::{Sink, Transition};
use crate::tree::NodeState;
use protocol::Mirror;
use socket::ReplySocket;

/// The server, which runs until this is dropped.
pub(crate) struct Groot {
    mirror: Arc<Mutex<Mirror>>,
    _socket: ReplySocket,
}

impl Groot {
    pub(crate) fn serve(address: SocketAddr) -> io::Result<Self> {
        let mirror = Arc::<Mutex<Mirror>>::default();
        let served = Arc::clone(&mirror);
        let socket = ReplySocket::bind(address, move |request| served.lock().answer(request))?;
        Ok(Self { mirror, _socket: socket })
    }
}

impl Sink for Groot {
    fn tree(&self, structure: &Arc<Structure>) {
        self.mirror.lock().begin(structure);
    }

    fn changes(&self, when: Instant, transitions: &[Transition]) {
        let mut mirror = self.mirror.lock();
        for transition in transitions {
            mirror.change(when, transition.node, transition.to);
        }
    }

    fn statuses(&self, statuses: &[NodeState]) {
        self.mirror.lock().statuses = statuses.to_vec();
    }

    fn blackboard(&self, values: &BlackboardView) {
        self.mirror.lock().values.clone_from(values);
    }
}
