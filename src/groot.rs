//! A read-only server for Groot2's monitoring protocol.
//!
//! It answers from a copy that the monitor's thread keeps up to date, so no request can reach the
//! tick thread.

mod protocol;
mod socket;
mod tree;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::monitor::wire::{Blackboard, Shown};
use crate::sync::lock;
use crate::view::structure::Structure;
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
        let socket = ReplySocket::bind(address, move |request| lock(&served).answer(request))?;
        Ok(Self { mirror, _socket: socket })
    }

    pub(crate) fn begin(&self, structure: &Arc<Structure>) {
        lock(&self.mirror).begin(structure);
    }

    pub(crate) fn change(&self, when: Instant, changes: impl Iterator<Item = (usize, Shown)>) {
        let mut mirror = lock(&self.mirror);
        changes.for_each(|(node, status)| mirror.change(when, node, status));
    }

    pub(crate) fn overwrite(&self, statuses: &[Shown]) {
        lock(&self.mirror).statuses = statuses.to_vec();
    }

    pub(crate) fn set_values(&self, values: &Blackboard) {
        lock(&self.mirror).values.clone_from(values);
    }
}
