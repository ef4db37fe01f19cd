//! All goals that may be running, and the handover between them.

use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::goal::{Goal, Interest, Outbox, Stage};
use super::{
    Address, Answer, Command, Event, GoalId, Order, Prefix, Progress, Record, Report, Request,
    ResourceId, Route, ServerId,
};
use crate::base::Time;

/// How many goals are kept after their cancel is overdue. One that is dropped for this limit is
/// taken up again if its server lists it.
pub(super) const MAX_WRITTEN_OFF: usize = 256;
/// How many ended goals are remembered, so that a late status cannot bring them back to life.
const REMEMBERED_ENDS: usize = 2048;
/// How long a server's latched status may take to arrive. One that never had a goal sends none.
const STATUS_GRACE: Duration = Duration::from_millis(500);

const LEFT_BEHIND: &str = "left behind by an earlier process";

struct Server {
    name: Arc<str>,
    /// As the latest route to it says.
    type_name: Arc<str>,
    ready: bool,
    /// What its latest goal commanded, and so presumably a stray one does.
    resource: ResourceId,
}

type Servers = IndexMap<ServerId, Server, FxBuildHasher>;

/// A route on which an earlier process may have left a goal that it had not yet listed.
struct Suspect {
    route: Route,
    hold_until: Time,
    /// The ids that such a goal would have. The status topic can take seconds to say, so they are
    /// cancelled on suspicion.
    guesses: Vec<GoalId>,
}

/// Owns every goal from a node's wish to the goal's end, and outlives nodes and trees.
///
/// Calls only change state. [`Ledger::advance`] then decides what to send.
pub(crate) struct Ledger {
    /// Ours first, then those of dead processes.
    prefixes: Vec<Prefix>,
    issued: u64,
    servers: Servers,
    resources: IndexMap<ResourceId, Arc<str>, FxBuildHasher>,
    resources_named: usize,
    /// Oldest first. There are few.
    goals: Vec<Goal>,
    suspects: Vec<Suspect>,
    ended: IndexSet<GoalId, FxBuildHasher>,
    outbox: Outbox,
}

impl Ledger {
    pub fn new(prefix: Prefix, halt_timeout: Duration, now: Time) -> Self {
        Self {
            prefixes: vec![prefix],
            issued: 0,
            servers: Servers::default(),
            resources: IndexMap::default(),
            resources_named: 0,
            goals: Vec::new(),
            suspects: Vec::new(),
            ended: IndexSet::default(),
            outbox: Outbox { now, halt_timeout, commands: Vec::new(), reports: Vec::new() },
        }
    }

    /// Sets the time for the calls that follow.
    pub fn set_time(&mut self, now: Time) {
        self.outbox.now = now;
    }

    pub fn set_halt_timeout(&mut self, halt_timeout: Duration) {
        self.outbox.halt_timeout = halt_timeout;
    }

    /// Makes a server known, before any news of it. Saying so again changes nothing.
    pub fn add_server(&mut self, id: ServerId, name: &Arc<str>) {
        if !self.servers.contains_key(&id) {
            let resource = self.resource(name);
            let server = Server {
                name: Arc::clone(name),
                type_name: Arc::default(),
                ready: false,
                resource,
            };
            self.servers.insert(id, server);
        }
    }

    /// The route to the server `id`, which is the one that `address` names.
    pub fn route(&mut self, id: ServerId, address: &Address) -> Route {
        self.add_server(id, &address.server);
        self.servers[&id].type_name = Arc::clone(&address.type_name);
        Route { server: id, resource: self.resource(&address.resource) }
    }

    fn resource(&mut self, name: &Arc<str>) -> ResourceId {
        if let Some((id, _)) = self.resources.iter().find(|(_, known)| *known == name) {
            return *id;
        }
        let id = ResourceId(self.resources_named);
        self.resources_named += 1;
        self.resources.insert(id, Arc::clone(name));
        id
    }

    /// A route in names.
    pub fn address(&self, route: Route) -> Address {
        let server = &self.servers[&route.server];
        Address {
            server: Arc::clone(&server.name),
            type_name: Arc::clone(&server.type_name),
            resource: Arc::clone(&self.resources[&route.resource]),
        }
    }

    /// Whether a goal of ours may be on the server, so that it has to be followed further.
    pub fn needs(&self, server: ServerId) -> bool {
        self.busy_routes().any(|route| route.server == server)
    }

    /// Forgets a server that no tree uses, unless the ledger [needs](Self::needs) it.
    pub fn remove_server(&mut self, server: ServerId) {
        if !self.needs(server) {
            self.servers.shift_remove(&server);
        }
    }

    /// Forgets the resources that neither `routes` nor a goal or server has.
    pub fn forget_resources_but(&mut self, routes: impl Iterator<Item = Route>) {
        let routes = routes.chain(self.busy_routes()).map(|route| route.resource);
        let kept: IndexSet<_> =
            routes.chain(self.servers.values().map(|server| server.resource)).collect();
        self.resources.retain(|id, _| kept.contains(id));
    }

    fn busy_routes(&self) -> impl Iterator<Item = Route> {
        let goals = self.goals.iter().map(|goal| goal.route);
        let reports = self.outbox.reports.iter().map(|report| report.route);
        goals.chain(reports).chain(self.suspects.iter().map(|suspect| suspect.route))
    }

    /// Cancels what dead processes have left on those of their servers that have been added.
    pub fn inherit(&mut self, record: &Record) {
        for prefix in &record.prefixes {
            self.inherit_prefix(*prefix);
        }
        for address in &record.routes {
            if let Some(route) = self.known_route(address) {
                self.inherit_route(route, record.upcoming.clone());
            }
        }
        for (id, address) in &record.goals {
            if let Some(route) = self.known_route(address) {
                self.inherit_goal(*id, route);
            }
        }
    }

    fn known_route(&mut self, address: &Address) -> Option<Route> {
        let (id, _) = self.servers.iter().find(|(_, server)| server.name == address.server)?;
        Some(self.route(*id, address))
    }

    /// Treats the goals of a dead process as ours, and so as unwanted, wherever they show up.
    pub fn inherit_prefix(&mut self, prefix: Prefix) {
        self.prefixes.push(prefix);
    }

    /// Cancels a goal that a dead process left, before any new goal on its resource.
    pub fn inherit_goal(&mut self, id: GoalId, route: Route) {
        self.adopt(id, route, LEFT_BEHIND);
    }

    /// Holds new goals on a route that a dead process used, until its server's status is known.
    pub fn inherit_route(&mut self, route: Route, guesses: Vec<GoalId>) {
        let hold_until = self.outbox.now + self.outbox.halt_timeout;
        self.suspects.push(Suspect { route, hold_until, guesses });
    }

    /// Takes on a new goal. It leaves in a later [`Ledger::advance`], if it is still wanted then.
    pub fn open(&mut self, order: Order) -> GoalId {
        self.issued += 1;
        let id = self.prefixes[0].goal(self.issued);
        if let Some(old) = self.goals.iter_mut().find(|goal| Some(goal.id) == order.replaces) {
            old.replace_with(id, &mut self.outbox);
        }
        self.servers[&order.route.server].resource = order.route.resource;
        self.goals.push(Goal::new(id, order.route, order.server_timeout, self.outbox.now));
        id
    }

    /// Nobody wants this goal any more, for the reason given.
    pub fn release(&mut self, id: GoalId, why: &str) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id && !goal.is_closed()) {
            goal.release(why, &mut self.outbox);
        }
    }

    pub fn release_all(&mut self, why: &str) {
        for goal in self.goals.iter_mut().filter(|goal| !goal.is_closed()) {
            goal.release(why, &mut self.outbox);
        }
    }

    /// Fails a goal's node for a reason of the caller's, such as a request that could not be sent.
    pub fn fail(&mut self, id: GoalId, reason: &str) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id && !goal.is_closed()) {
            goal.give_up(reason, &mut self.outbox);
        }
    }

    /// The goal did not leave after all, since it was no longer wanted when its turn came.
    pub fn withdraw(&mut self, id: GoalId) {
        if let Some(goal) = self.goals.iter_mut().find(|goal| goal.id == id && !goal.is_closed()) {
            goal.withdraw(&mut self.outbox);
        }
    }

    /// Whether a goal that is on its way out should still leave.
    pub fn wants(&self, id: GoalId) -> bool {
        self.goals.iter().any(|goal| goal.id == id && !goal.is_closed() && !goal.is_unwanted())
    }

    pub fn handle(&mut self, server: ServerId, event: Event) {
        self.sweep();
        let outbox = &mut self.outbox;
        let Some(was_ready) = self.servers.get(&server).map(|known| known.ready) else { return };
        let mut goals = self.goals.iter_mut().filter(|goal| goal.route.server == server);
        match event {
            Event::Ready if was_ready => {}
            Event::Ready => {
                self.servers[&server].ready = true;
                goals.for_each(|goal| goal.server_is_back(outbox));
                for suspect in self.suspects.iter_mut().filter(|it| it.route.server == server) {
                    suspect.hold_until = outbox.now + STATUS_GRACE.min(outbox.halt_timeout);
                    let cancel = |goal| Command { request: Request::Cancel, goal, server };
                    outbox.commands.extend(suspect.guesses.drain(..).map(cancel));
                }
            }
            Event::NotReady => self.servers[&server].ready = false,
            Event::Gone => {
                self.servers[&server].ready = false;
                goals.for_each(|goal| goal.server_left(outbox));
            }
            Event::Changed => goals.for_each(|goal| goal.doubt(outbox.now)),
            Event::Status(listed) => {
                for goal in goals {
                    let entry = listed.iter().rev().find(|(id, _)| *id == goal.id);
                    goal.see(entry.map(|(_, progress)| *progress), outbox);
                }
                for (id, _) in listed.iter().filter(|(_, it)| *it == Progress::Active) {
                    self.notice(*id, server);
                }
                self.suspects.retain(|suspect| suspect.route.server != server);
            }
            Event::Answer(id, answer) => match goals.find(|goal| goal.id == id) {
                Some(goal) => goal.hear(answer, outbox),
                None if matches!(answer, Answer::Accepted | Answer::CancelAccepted) => {
                    self.notice(id, server);
                }
                None => {}
            },
        }
    }

    /// Acts on everything that has happened and every deadline that has passed.
    pub fn advance(&mut self) {
        let now = self.outbox.now;
        let is_ready = |servers: &Servers, route: Route| servers[&route.server].ready;
        self.suspects.retain(|it| now < it.hold_until || !is_ready(&self.servers, it.route));
        // Newest first, so that the end of a goal reaches all that it replaced in one pass.
        for index in (0..self.goals.len()).rev() {
            self.follow_successor(index);
            let goal = &mut self.goals[index];
            goal.advance(is_ready(&self.servers, goal.route), &mut self.outbox);
        }
        for index in 0..self.goals.len() {
            let route = self.goals[index].route;
            if matches!(self.goals[index].stage, Stage::Queued { .. }) {
                let held = self.hold(route.resource).is_some();
                self.goals[index].depart(is_ready(&self.servers, route), held, &mut self.outbox);
            }
        }
        self.sweep();
    }

    /// Sends the last cancels and reports what remains open, as the process is about to end.
    pub fn abandon(&mut self) {
        self.sweep();
        for goal in &mut self.goals {
            goal.abandon(self.servers[&goal.route.server].ready, &mut self.outbox);
        }
    }

    /// What to send now: all cancels first, then goals, then requests for results.
    pub fn take_commands(&mut self) -> Vec<Command> {
        self.outbox.commands.sort_by_key(|command| command.request);
        std::mem::take(&mut self.outbox.commands)
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.outbox.reports)
    }

    /// When [`Ledger::advance`] must next be called, if nothing happens before.
    pub fn next_deadline(&self) -> Option<Time> {
        let deadlines = self.goals.iter().flat_map(|goal| {
            let is_queued = matches!(goal.stage, Stage::Queued { .. });
            let orphaned = self.successor(goal).is_some_and(|successor| successor.is_none());
            [
                goal.next_deadline(self.servers[&goal.route.server].ready),
                is_queued.then(|| self.hold(goal.route.resource)).flatten(),
                orphaned.then_some(self.outbox.now),
            ]
        });
        deadlines.flatten().min()
    }

    /// Whether no goal's end is still worth waiting for.
    pub fn is_settled(&self) -> bool {
        self.goals.iter().all(|goal| goal.is_closed() || goal.is_written_off())
    }

    /// The goals that have left and are not known to have ended.
    pub fn live(&self) -> impl Iterator<Item = (GoalId, Route)> {
        let goals = self.goals.iter();
        let live = goals.filter(|goal| matches!(goal.stage, Stage::Sent { .. } | Stage::Live));
        live.map(|goal| (goal.id, goal.route))
    }

    /// The goals that would leave next.
    pub fn upcoming(&self) -> impl Iterator<Item = GoalId> {
        let queued = self.goals.iter().filter(|goal| matches!(goal.stage, Stage::Queued { .. }));
        queued.map(|goal| goal.id).chain(self.prefixes[0].ahead(self.issued))
    }

    pub fn is_ready(&self, server: ServerId) -> bool {
        self.servers.get(&server).is_some_and(|server| server.ready)
    }

    /// Until when a new goal on `resource` has to wait, if it has to.
    fn hold(&self, resource: ResourceId) -> Option<Time> {
        let goals = self.goals.iter().map(|goal| (goal.route, goal.holds_until()));
        let suspects = self.suspects.iter().map(|it| (it.route, Some(it.hold_until)));
        let holds = goals.chain(suspects).filter(|(route, _)| route.resource == resource);
        holds.filter_map(|(_, until)| until).max().filter(|&until| until > self.outbox.now)
    }

    /// For a replaced goal: its successor, if that is still of use.
    fn successor(&self, goal: &Goal) -> Option<Option<&Goal>> {
        let Interest::Replaced { by, .. } = goal.interest else { return None };
        Some(self.goals.iter().find(|it| it.id == by && !it.is_closed() && !it.is_unwanted()))
    }

    /// Cancels a replaced goal once its successor is over, or has run beside it for too long.
    fn follow_successor(&mut self, index: usize) {
        let Some(successor) = self.successor(&self.goals[index]) else { return };
        let successor = successor.map(|goal| goal.stage);
        let (goal, outbox) = (&mut self.goals[index], &mut self.outbox);
        match (successor, &mut goal.interest) {
            _ if matches!(goal.stage, Stage::Closed { .. }) => {}
            (None, _) => goal.release("the goal that replaced it is over", outbox),
            (Some(Stage::Live | Stage::Over { .. }), Interest::Replaced { until, .. }) => {
                let until = *until.get_or_insert(outbox.now + outbox.halt_timeout);
                if outbox.now >= until {
                    goal.release("it kept running beside the goal that replaced it", outbox);
                }
            }
            _ => {}
        }
    }

    /// Takes up a running goal that is ours but not on the books.
    fn notice(&mut self, id: GoalId, server: ServerId) {
        let Some(owner) = self.prefixes.iter().position(|&prefix| prefix == id.prefix()) else {
            return;
        };
        let suspect = self.suspects.iter().find(|suspect| suspect.route.server == server);
        let resource = suspect.map_or(self.servers[&server].resource, |it| it.route.resource);
        let why = if owner == 0 { "found running after it was given up" } else { LEFT_BEHIND };
        self.adopt(id, Route { server, resource }, why);
    }

    fn adopt(&mut self, id: GoalId, route: Route, why: &str) {
        if !self.ended.contains(&id) && self.goals.iter().all(|goal| goal.id != id) {
            let ready = self.is_ready(route.server);
            self.goals.push(Goal::stray(id, route, why, ready, &mut self.outbox));
        }
    }

    /// Forgets closed goals, and the oldest of too many that were written off.
    fn sweep(&mut self) {
        let written_off = self.goals.iter().filter(|goal| goal.is_written_off()).count();
        let mut excess = written_off.saturating_sub(MAX_WRITTEN_OFF);
        self.goals.retain(|goal| {
            if goal.stage == (Stage::Closed { certain: true }) {
                self.ended.insert(goal.id);
            }
            let evict = excess > 0 && goal.is_written_off();
            excess -= usize::from(evict);
            !goal.is_closed() && !evict
        });
        if self.ended.len() >= 2 * REMEMBERED_ENDS {
            self.ended.drain(..REMEMBERED_ENDS);
        }
    }

    #[cfg(test)]
    pub(super) fn remembered(&self) -> usize {
        self.goals.len() + self.ended.len()
    }
}
