//! What is known of topics, services and publishers. It outlives the trees that use them.

use serde::{Deserialize, Serialize};

use rustc_hash::FxHashMap;

use crate::base::{State, StateVisitor, Time, Value};
use crate::goals::PeerId;

/// What the graph shows of the far side of a topic, service or publisher.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Presence {
    /// Whether there is a publisher, a server or a subscriber.
    pub is_there: bool,
    /// Until this wall time, a first tick might miss a message only for being early.
    pub early_until: Time,
    pub mismatch: Option<Mismatch>,
}

/// Why a topic's publishers are not all heard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn latest(&self, topic: PeerId) -> Option<&Value> {
        self.0.get(&topic)?.latest.as_ref().map(|(message, _)| message)
    }

    pub fn all_latest(&self) -> impl Iterator<Item = (PeerId, &Value)> {
        self.0.keys().filter_map(|topic| Some((*topic, self.latest(*topic)?)))
    }

    pub(super) fn entry(&mut self, peer: PeerId) -> &mut KnownPeer {
        self.0.entry(peer).or_default()
    }

    pub(super) fn forget(&mut self, peer: PeerId) -> Option<KnownPeer> {
        self.0.remove(&peer)
    }
}

impl State for Peers {
    fn visit(&mut self, visitor: &mut StateVisitor) {
        visitor.entries(&mut self.0, |visitor, (peer, KnownPeer { presence, latest })| {
            visitor.field(&mut peer.0);
            visitor.as_json(presence);
            visitor.option(latest, Default::default, |visitor, (message, stamp)| {
                visitor.field(message);
                visitor.field(&mut stamp.0);
            });
        });
    }
}
