//! Looks at the graph for the far side of every entity, and tells the runner what has changed.

use std::sync::Arc;

use super::{Endpoints, Entity, HeldEntity};
use crate::goals::ServerId;
use crate::ros::node::discovery::Outlook;
use crate::ros::wall_time;
use crate::run::{PeerRole, Presence, RunInput};

/// How many topics that no tree reads stay subscribed, the last used first.
const RETIRED_TOPICS: usize = 32;

impl Endpoints {
    /// `is_settled` says that the last look saw all that has changed in the graph.
    pub fn examine(&mut self, is_settled: bool) -> Outlook {
        let now = wall_time();
        let mut news = Vec::new();
        if !is_settled {
            self.namesakes = self.find_namesakes();
        }
        let mut warnings = Vec::from_iter(self.namesakes.clone());
        let mut outlook = Outlook::Complete;
        for HeldEntity { peer, entity, leases, presence } in self.entities.values_mut() {
            let found = match entity {
                Entity::Action(watch) => {
                    let events = watch.examine(&self.node, now, is_settled).into_iter();
                    news.extend(events.map(|event| RunInput::Server(ServerId(peer.number), event)));
                    warnings.extend(watch.warning());
                    outlook.leave_open(Outlook::Incomplete, !watch.is_complete());
                    None
                }
                Entity::Requests { .. } => None,
                Entity::Transforms(_) if is_settled && presence.is_there => None,
                Entity::Transforms(listener) => Some(listener.examine(&self.node, now)),
                Entity::Service(client) => {
                    client.renew_if_clogged(&self.node);
                    let is_there = (is_settled && presence.is_there) || client.is_ready();
                    outlook.leave_open(Outlook::Incomplete, !is_there);
                    Some(Presence { is_there, ..Presence::default() })
                }
                Entity::Publisher(watch) => {
                    let found = watch.examine(&self.node, now);
                    outlook.leave_open(Outlook::Matching, now < found.early_until);
                    Some(found)
                }
                Entity::Subscription(subscription) => {
                    let is_leased = |qos: &_| {
                        leases.iter().any(|lease| **lease == *qos && Arc::strong_count(lease) > 1)
                    };
                    subscription.retain_wishes(is_leased);
                    subscription.examine(&self.node, now, is_settled)
                }
            };
            if let Some(found) = found.filter(|found| found != presence) {
                presence.clone_from(&found);
                news.push(RunInput::Presence(peer.id(), found));
            }
        }
        outlook.leave_open(Outlook::Incomplete, !news.is_empty());
        if !news.is_empty() || warnings != self.warnings {
            for warning in warnings.iter().filter(|warning| !self.warnings.contains(warning)) {
                tracing::warn!("{warning}");
            }
            self.warnings.clone_from(&warnings);
            self.driver.update(|driver| {
                driver.graph_warnings = warnings;
                for input in news {
                    driver.apply(input);
                }
            });
        }
        outlook
    }

    /// Drops what neither a tree nor the ledger needs, but for the last small topics.
    pub fn tidy(&mut self) {
        let is_retired = |held: &HeldEntity| match &held.entity {
            Entity::Subscription(topic) => !held.is_in_use() && !topic.is_large(),
            _ => false,
        };
        let retired = self.entities.values().filter(|held| is_retired(held)).count();
        let mut excess = retired.saturating_sub(RETIRED_TOPICS);
        self.drop_unused(|key, held| {
            if key.role != PeerRole::Subscription || !is_retired(held) {
                return true;
            }
            let is_dropped = excess > 0;
            excess = excess.saturating_sub(1);
            is_dropped
        });
    }

    /// What is wrong if another executor has this one's name: a halt may reach only one of them.
    fn find_namesakes(&self) -> Option<String> {
        let name = self.node.fully_qualified_name();
        let count = self.node.count_publishers(&format!("{name}/snapshot")).ok()?;
        (count > 1)
            .then(|| format!("{count} executors have the name {name}, unless one has just died"))
    }
}
