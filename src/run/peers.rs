//! What is known of topics, services and publishers. It outlives the trees that use them.

use rustc_hash::FxHashMap;

use crate::base::{Time, Value};
use crate::goals::PeerId;

/// What the graph shows of the far side of a topic, service or publisher.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Presence {
    /// Whether there is a publisher, a server or a subscriber.
    pub is_there: bool,
    /// Until this wall time, a first tick might miss a message only for being early.
    pub early_until: Time,
    pub mismatch: Option<Mismatch>,
}

/// Why a topic's publishers are not all heard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    Type(String),
    Qos(String),
}

#[derive(Default)]
pub(crate) struct Peers(FxHashMap<PeerId, KnownPeer>);

#[derive(Default)]
pub(super) struct KnownPeer {
    pub presence: Presence,
    /// A topic's latest message, and the tree time at which it came.
    pub latest: Option<(Value, Time)>,
}

impl Peers {
    pub fn presence(&self, peer: PeerId) -> &Presence {
        const UNKNOWN: &Presence =
            &Presence { is_there: false, early_until: Time::ZERO, mismatch: None };
        self.0.get(&peer).map_or(UNKNOWN, |known| &known.presence)
    }

    pub(super) fn entry(&mut self, peer: PeerId) -> &mut KnownPeer {
        self.0.entry(peer).or_default()
    }

    pub(super) fn forget(&mut self, peer: PeerId) -> Option<KnownPeer> {
        self.0.remove(&peer)
    }
}
