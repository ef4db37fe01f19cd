//! A loaded tree, with the topics and servers that it is connected to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use indexmap::IndexMap;

use crate::base::Time;
use crate::goals::Ledger;
use crate::goals::requests::{Connection, Target};
use crate::manifest::{CachedTopic, EachRun};
use crate::report::{self, InputState};
use crate::ros::clients::service::ServiceClient;
use crate::ros::topics::publisher::TopicPublisher;
use crate::ros::topics::subscription::{TopicSubscription, Trouble};
use crate::run::schedule::TopicBudget;
use crate::tree::Tree;

pub(crate) struct Program {
    pub tree: Tree,
    pub each_run: EachRun,
    pub inputs: Vec<Input>,
    pub peers: Peers,
    /// For each condition, whether it has had to answer on NaN or a missing element.
    pub blind: IndexMap<String, Arc<AtomicBool>>,
    /// Until then, silence may only mean that discovery is not over.
    pub discovered_at: Instant,
}

pub(crate) struct Input {
    pub topic: CachedTopic,
    pub feed: Arc<TopicSubscription>,
    pub share: TopicBudget,
}

#[derive(Default)]
pub(crate) struct Peers {
    /// By [`EndpointId`](crate::goals::requests::EndpointId).
    pub connections: Vec<Connection>,
    pub services: Vec<Arc<ServiceClient>>,
    pub outlets: Vec<Arc<TopicPublisher>>,
}

impl Program {
    /// Puts the messages that came before this tree on its blackboard.
    pub fn take_over_messages(&mut self) {
        for input in &self.inputs {
            if let Some((message, stamp)) = input.feed.latest.lock().clone() {
                self.tree.blackboard_mut().set(input.topic.slot, message, stamp);
            }
        }
    }

    /// Keeps the messages that a finished run has acted on from starting another tree.
    pub fn use_up_restarts(&self) {
        let restarting = self.inputs.iter().filter(|input| input.topic.restarts);
        restarting.for_each(|input| *input.feed.latest.lock() = None);
    }

    /// Takes stale messages away, and returns when the next one will be stale.
    pub fn expire(&mut self, now: Time) -> Option<Time> {
        let blackboard = self.tree.blackboard_mut();
        let stale_at = self.inputs.iter().filter_map(|input| {
            input.topic.expire(blackboard, now);
            input.topic.stale_at(blackboard)
        });
        stale_at.min()
    }

    fn silent_inputs(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| self.tree.blackboard().value(input.topic.slot).is_empty())
    }

    /// The required topics that have no data.
    pub fn missing_topics(&self) -> Vec<&str> {
        self.silent_inputs().filter(|it| it.topic.required).map(|it| &*it.feed.topic).collect()
    }

    /// Whether a first tick now might miss data, or publish to nobody, only for being early.
    pub fn is_early(&self, now: Instant) -> bool {
        now < self.discovered_at
            && (self.silent_inputs().any(|input| !input.topic.optional)
                || self.peers.outlets.iter().any(|outlet| !outlet.has_subscribers()))
    }

    pub fn input_states(&self) -> Vec<report::Input> {
        let blackboard = self.tree.blackboard();
        let state_of = |Input { topic, feed, .. }: &Input| {
            let has_data = !blackboard.value(topic.slot).is_empty();
            let had_data = blackboard.stamp(topic.slot).is_some();
            let (state, detail) = match (feed.trouble(), topic.max_age) {
                (Some(Trouble::Qos(detail)), _) => (InputState::QosMismatch, detail),
                _ if has_data => (InputState::Ok, String::new()),
                (Some(Trouble::Type(detail)), _) => (InputState::NoData, detail),
                (_, Some(max_age)) if had_data => {
                    (InputState::Stale, format!("no message for over {} s", max_age.as_secs_f64()))
                }
                _ if topic.optional || topic.restarts => (InputState::Ok, "no message yet".into()),
                (Some(Trouble::NoPublisher), _) => (InputState::NoData, "no publisher".into()),
                (None, _) => (InputState::NoData, "no message yet".into()),
            };
            report::Input { key: topic.key.clone(), topic: feed.topic.clone(), state, detail }
        };
        self.inputs.iter().map(state_of).collect()
    }

    /// The conditions that have had no usable data since the last call.
    pub fn take_blind(&self) -> Vec<String> {
        let blind =
            self.blind.iter().filter(|(_, is_blind)| is_blind.swap(false, Ordering::Relaxed));
        blind.map(|(name, _)| name.clone()).collect()
    }

    pub fn missing_servers(&self, ledger: &Ledger) -> Vec<String> {
        let missing = self.peers.connections.iter().filter(|it| match it.target {
            Target::Action(route) => !ledger.is_ready(route.server),
            Target::Service(service) => !self.peers.services[service].is_ready(),
            Target::Publisher(_) => false,
        });
        let mut names: Vec<_> = missing.map(|connection| connection.name.to_string()).collect();
        names.sort();
        names.dedup();
        names
    }
}
