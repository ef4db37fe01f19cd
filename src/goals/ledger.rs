//! All goals that may be running, and the handover between them.

mod follow;
mod handover;
mod inheritance;
mod news;
mod state;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::goal::{Goal, GoalOrigin, GoalStage};
use super::outbox::Outbox;
use super::server::Server;
use super::{
    Address, Command, GoalId, GoalReport, Order, Prefix, Progress, RequestFailure, Route, ServerId,
};
use crate::base::Time;

/// How many goals are kept after their cancel is overdue. One that is dropped for this limit is
/// still cancelled while its server lists it.
pub(super) const MAX_WRITTEN_OFF: usize = 256;
/// Time for a server to tidy up after a goal. Nav2's lose a goal that comes sooner.
pub(crate) const USUAL_GAP: Duration = Duration::from_millis(10);

/// Owns every goal from a node's wish to the goal's end, and outlives nodes and trees.
///
/// Calls only change state. [`Ledger::advance`] then decides what to send.
#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    prefix: Prefix,
    dead_prefixes: Vec<Prefix>,
    issued: u64,
    /// It has the server of every goal and route.
    servers: BTreeMap<ServerId, Server>,
    /// Those of the present tree.
    routes: Vec<Route>,
    /// Oldest first. There are few.
    goals: Vec<Goal>,
    outbox: Outbox,
}

impl Ledger {
    pub fn new(prefix: Prefix, halt_timeout: Duration, now: Time) -> Self {
        Self {
            prefix,
            dead_prefixes: Vec::new(),
            issued: 0,
            servers: BTreeMap::new(),
            routes: Vec::new(),
            goals: Vec::new(),
            outbox: Outbox {
                now,
                halt_timeout,
                gap: USUAL_GAP,
                commands: Vec::new(),
                reports: Vec::new(),
                record_changes: 0,
            },
        }
    }

    pub fn prefix(&self) -> Prefix {
        self.prefix
    }

    /// Sets the time for the calls that follow.
    pub fn set_time(&mut self, now: Time) {
        self.outbox.now = now;
    }

    pub fn set_halt_timeout(&mut self, halt_timeout: Duration) {
        self.outbox.halt_timeout = halt_timeout;
    }

    /// Sets how long after a goal's end the next one may leave for the same server. Zero is for
    /// model servers, and also ends the watch for goals that stay silent.
    pub fn set_gap(&mut self, gap: Duration) {
        self.outbox.gap = gap;
    }

    /// Makes a server known, before any news of it. Saying so again changes nothing.
    pub fn add_server(&mut self, id: ServerId, name: &Arc<str>) {
        self.servers.entry(id).or_insert_with(|| Server::new(id, Arc::clone(name)));
    }

    /// The route to the server `id`, which is the one that `address` names.
    pub fn route(&mut self, id: ServerId, address: &Address) -> Route {
        let new_server = || Server::new(id, Arc::clone(&address.server));
        let server = self.servers.entry(id).or_insert_with(new_server);
        server.type_name = Arc::clone(&address.type_name);
        Route { server: id, resource: Arc::clone(&address.resource) }
    }

    /// A route in names.
    pub fn address(&self, route: &Route) -> Address {
        let server = self.servers.get(&route.server);
        Address {
            server: server.map(|server| Arc::clone(&server.name)).unwrap_or_default(),
            type_name: server.map(|server| Arc::clone(&server.type_name)).unwrap_or_default(),
            resource: Arc::clone(&route.resource),
        }
    }

    /// A tree with these routes takes over. The goals so far are those of an earlier one.
    pub fn begin_tree(&mut self, routes: Vec<Route>) {
        self.routes = routes;
        self.outbox.record_changes += 1;
        for goal in self.goals.iter_mut().filter(|goal| goal.origin == GoalOrigin::ThisTree) {
            goal.origin = GoalOrigin::EarlierTree;
        }
    }

    /// Whether a goal of ours may be on the server, so that it has to be followed further.
    pub fn needs(&self, id: ServerId) -> bool {
        let is_followed =
            |server: &Server| server.is_in_doubt() || self.outbox.now < server.followed_until;
        self.goals.iter().any(|goal| goal.route.server == id)
            || self.servers.get(&id).is_some_and(is_followed)
    }

    /// Forgets a server, unless the tree uses it or the ledger [needs](Self::needs) it.
    pub fn remove_server(&mut self, id: ServerId) {
        if !self.needs(id) && self.routes.iter().all(|route| route.server != id) {
            self.servers.remove(&id);
            self.outbox.record_changes += 1;
        }
    }

    pub fn is_ready(&self, id: ServerId) -> bool {
        self.servers.get(&id).is_some_and(|server| server.is_ready)
    }

    /// Takes on a new goal. It leaves in a later [`Ledger::advance`], if it is still wanted then.
    pub fn open(&mut self, order: Order) -> GoalId {
        self.issued += 1;
        self.outbox.record_changes += 1;
        let id = self.prefix.goal(self.issued);
        if let Some(old) = self.goals.iter_mut().find(|goal| Some(goal.id) == order.replaces) {
            old.replace_with(id);
        }
        self.goals.push(Goal::new(id, order, self.outbox.now));
        id
    }

    /// Nobody wants this goal any more, for the reason given.
    pub fn release(&mut self, id: GoalId, why: &str) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id) {
            goal.release(why, &mut self.outbox);
        }
    }

    pub fn release_all(&mut self, why: &str) {
        for goal in &mut self.goals {
            goal.release(why, &mut self.outbox);
        }
    }

    /// Fails the node of a goal that could not be sent, for the middleware's reason.
    pub fn fail(&mut self, id: GoalId, why: &str) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id) {
            goal.give_up(RequestFailure::Unsendable(why.to_owned()), &mut self.outbox);
        }
    }

    /// The goal did not leave after all, since it was no longer wanted when its turn came.
    pub fn withdraw(&mut self, id: GoalId) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id) {
            goal.withdraw(&mut self.outbox);
        }
    }

    /// Whether a goal that is on its way out should still leave.
    pub fn wants(&self, id: GoalId) -> bool {
        self.goals.iter().any(|goal| goal.id == id && !goal.is_closed() && !goal.is_unwanted())
    }

    /// Acts on everything that has happened and every deadline that has passed.
    pub fn advance(&mut self) {
        for server in self.servers.values_mut() {
            server.expire_requests(self.outbox.now);
        }
        // Newest first, so that the end of a goal reaches all that it replaced in one pass.
        for index in (0..self.goals.len()).rev() {
            self.follow_successor(index);
            let goal = &mut self.goals[index];
            if let Some(server) = self.servers.get_mut(&goal.route.server) {
                goal.advance(server, &mut self.outbox);
            }
        }
        self.sweep();
        for server in self.servers.values_mut() {
            server.advance(&mut self.outbox);
        }
        self.send_queued_goals();
    }

    /// Sends the last cancels and reports what remains open, as the process is about to end.
    pub fn abandon(&mut self) {
        for goal in &mut self.goals {
            if let Some(server) = self.servers.get(&goal.route.server) {
                goal.abandon(server, &mut self.outbox);
            }
        }
        self.sweep();
        for server in self.servers.values() {
            server.abandon_suspects(&mut self.outbox);
        }
    }

    /// What to send now: all cancels first, then goals, then requests for results.
    pub fn take_commands(&mut self) -> Vec<Command> {
        self.outbox.commands.sort_by_key(|command| command.request);
        std::mem::take(&mut self.outbox.commands)
    }

    pub fn take_reports(&mut self) -> Vec<GoalReport> {
        std::mem::take(&mut self.outbox.reports)
    }

    /// When [`Ledger::advance`] must next be called, if nothing happens before.
    pub fn next_deadline(&self) -> Option<Time> {
        let now = self.outbox.now;
        let goals = self.goals.iter().filter(|goal| !goal.is_closed()).flat_map(|goal| {
            let own = self.servers.get(&goal.route.server).and_then(|to| goal.next_deadline(to));
            [own, self.departure(goal), self.has_lost_successor(goal).then_some(now)]
        });
        let servers = self.servers.values().map(|server| server.next_deadline(now));
        goals.chain(servers).flatten().min()
    }

    /// Whether [`Ledger::advance`] would change nothing before the next deadline.
    pub fn only_waits(&self) -> bool {
        self.outbox.commands.is_empty()
            && self.outbox.reports.is_empty()
            && !self.servers.values().any(Server::has_open_requests)
    }

    /// Whether nothing is still worth waiting for before an exit.
    pub fn is_settled(&self) -> bool {
        self.goals.iter().all(|goal| goal.is_closed() || goal.is_written_off())
            && !self.servers.values().any(|server| server.is_awaited(self.outbox.now))
    }

    /// Until when an exit that begins now may wait to [be settled](Self::is_settled). Goals get
    /// `halt_timeout` to end, and those of a dead process get it once their server can be found.
    pub fn exit_deadline(&self) -> Time {
        let checks = self.servers.values().filter_map(|server| server.check.as_ref());
        let found_by = checks.map(|check| check.wait_until).fold(self.outbox.now, Time::max);
        found_by + self.outbox.halt_timeout
    }

    /// The goals that have left and are not known to have ended.
    pub fn live(&self) -> impl Iterator<Item = (GoalId, &Route)> {
        self.goals.iter().filter(|goal| goal.may_run()).map(|goal| (goal.id, &goal.route))
    }

    /// The goals for one server, whether or not they have left.
    pub fn goals_for(&self, server: ServerId) -> impl Iterator<Item = GoalId> {
        self.goals.iter().filter(move |goal| goal.route.server == server).map(|goal| goal.id)
    }

    /// What an operator should know of goals that may never have started.
    pub fn warnings(&self) -> Vec<String> {
        let is_affected = |server: &&Server| {
            let is_silent = |goal: &Goal| goal.route.server == server.id && goal.is_silent();
            self.outbox.now < server.warn_until || self.goals.iter().any(is_silent)
        };
        let warning = |server: &Server| {
            format!("{} accepted a goal right after another's end, and stayed silent", server.name)
        };
        self.servers.values().filter(is_affected).map(warning).collect()
    }

    fn written_off(&self) -> usize {
        self.goals.iter().filter(|goal| goal.is_written_off()).count()
    }

    /// Forgets closed goals, and the oldest of too many that were written off.
    fn sweep(&mut self) {
        while let Some(index) = self.goals.iter().position(Goal::is_closed) {
            self.forget(index);
        }
        while self.goals.len() > MAX_WRITTEN_OFF
            && self.written_off() > MAX_WRITTEN_OFF
            && let Some(oldest) = self.goals.iter().position(Goal::is_written_off)
        {
            self.forget(oldest);
        }
    }

    fn forget(&mut self, index: usize) {
        let goal = self.goals.remove(index);
        let now = self.outbox.now;
        self.outbox.record_changes += 1;
        let Some(server) = self.servers.get_mut(&goal.route.server) else { return };
        server.goals.leave(goal.id);
        server.cancels.leave(goal.id);
        server.results.leave(goal.id);
        if server.listings.has(goal.id, Progress::Active) {
            server.suspect_listed(goal.id, now);
        } else if !goal.is_closed() {
            server.has_dropped_goals = true;
        }
        if goal.stage == (GoalStage::Closed { ran: true }) && !self.outbox.gap.is_zero() {
            server.last_end = Some(now);
            for other in self.goals.iter_mut().filter(|other| other.route.server == server.id) {
                other.note_end_nearby(now);
            }
        }
    }

    #[cfg(test)]
    pub(super) fn remembered(&self) -> usize {
        self.goals.len() + self.servers.values().map(Server::remembered).sum::<usize>()
    }
}
