//! What runners and simulations need to know of the nodes that talk to servers and subscribers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Manifest;
use super::format::spec::{EntryKind, PeerSpec};
use crate::base::interface::{MessageType, Part, Sort, Type, TypeName};
use crate::base::package;

impl Manifest {
    /// The IDs of the actions, services and publishers.
    pub fn remote_nodes(&self) -> impl Iterator<Item = &str> {
        self.nodes.keys().map(String::as_str).filter(|id| self.remote_peer(id).is_some())
    }

    /// Which of these the node `id` is.
    pub fn remote_sort(&self, id: &str) -> Option<Sort> {
        Some(self.remote_peer(id)?.type_name.sort)
    }

    /// The type of a part of its interface, if that can be known.
    pub fn remote_type(&self, id: &str, part: Part) -> Option<Type> {
        self.type_of(self.remote_peer(id)?, part).ok()?
    }

    /// The type of an action's result or a service's response, if that can be known.
    pub fn reply_type(&self, name: &TypeName) -> Option<Arc<MessageType>> {
        let part = match name.sort {
            Sort::Action => Part::Result,
            Sort::Service => Part::Response,
            Sort::Message => return None,
        };
        self.describe(name, part)?.ok()
    }

    /// Lets trees load on a machine that lacks some of the robot's interface packages.
    pub fn excuse_missing_packages(&self) {
        self.excuses_missing_packages.store(true, Relaxed);
    }

    pub(super) fn is_excused(&self, peer: &PeerSpec) -> bool {
        let excused = &mut self.types.lock().excused;
        if self.excuses_missing_packages.load(Relaxed)
            && package::prefix(&peer.type_name.package).is_err()
        {
            excused.insert(peer.type_name.clone());
        }
        excused.contains(&peer.type_name)
    }

    fn remote_peer(&self, id: &str) -> Option<&PeerSpec> {
        match &self.nodes.get(id)?.1.job {
            EntryKind::Request(request) => Some(&request.peer),
            EntryKind::Publisher(publisher) => Some(&publisher.peer),
            _ => None,
        }
    }
}
