//! The record: what the ledger takes over from dead processes, and what it leaves to the next.

use std::sync::Arc;
use std::time::Duration;

use super::Ledger;
use crate::goals::goal::Goal;
use crate::goals::server::{InheritanceCheck, Server};
use crate::goals::{Address, GoalId, Record, Route};

pub(super) const LEFT_BEHIND: &str = "left behind by an earlier process";
/// How long a server may take to accept a dead process's last goal.
const LATE_ACCEPTANCE: Duration = Duration::from_secs(60);

impl Ledger {
    /// Cancels what dead processes have left on those of their servers that have been added,
    /// before any new goal that it is in the way of.
    pub fn inherit(&mut self, record: &Record) {
        self.outbox.record_changes += 1;
        self.dead_prefixes.extend(&record.prefixes);
        for address in record.routes.iter().chain(record.goals.values()) {
            self.inherit_route(address, record);
        }
        for (id, address) in &record.goals {
            let server = self.servers.values().find(|server| server.name == address.server);
            if let Some(server) = server.filter(|_| self.goals.iter().all(|goal| goal.id != *id)) {
                let route = Route { server: server.id, resource: Arc::clone(&address.resource) };
                self.goals.push(Goal::stray(*id, route, LEFT_BEHIND, server, &self.outbox));
            }
        }
    }

    /// The status can take seconds to come, so the ids that were next are cancelled on suspicion.
    fn inherit_route(&mut self, address: &Address, record: &Record) {
        let server = self.servers.values_mut().find(|server| server.name == address.server);
        let Some(server) = server else { return };
        if server.type_name.is_empty() {
            server.type_name = Arc::clone(&address.type_name);
        }
        server.followed_until = self.outbox.now + LATE_ACCEPTANCE;
        let expects_status = record.with_status.contains(&server.name);
        let check =
            server.check.get_or_insert_with(|| InheritanceCheck::new(expects_status, &self.outbox));
        if server.is_ready {
            check.note_server_found(&self.outbox);
        }
        if !check.resources.contains(&address.resource) {
            check.resources.push(Arc::clone(&address.resource));
        }
        for id in record.upcoming.iter().filter(|id| !record.goals.contains_key(id)) {
            server.guess(*id, self.outbox.now);
        }
    }

    /// A count that has changed whenever the [record](Self::record) has.
    pub fn record_changes(&self) -> u64 {
        self.outbox.record_changes
    }

    /// What the next process needs if this one ends now.
    pub fn record(&self) -> Record {
        let queued = self.goals.iter().filter(|goal| goal.is_queued()).map(|goal| goal.id);
        let mut record = Record {
            prefixes: vec![self.prefix],
            goals: self.live().map(|(id, route)| (id, self.address(route))).collect(),
            upcoming: queued.chain(self.prefix.ahead(self.issued, self.routes.len())).collect(),
            ..Record::default()
        };
        let mut routes: Vec<_> = self.routes.iter().map(|route| self.address(route)).collect();
        routes.extend(record.goals.values().cloned());
        let mut guesses = Vec::new();
        for server in self.servers.values() {
            let expects_status = server.check.as_ref().is_some_and(|check| check.expects_status);
            if server.has_status || expects_status {
                record.with_status.insert(Arc::clone(&server.name));
            }
            if server.is_in_doubt() {
                record.unchecked.insert(Arc::clone(&server.name));
                routes.extend(self.routes_in_doubt(server).map(|route| self.address(&route)));
                guesses.extend(server.guesses());
            }
        }
        // In the order of the prefixes, so that the limit drops the oldest.
        guesses.sort_by_key(|id| self.dead_prefixes.iter().position(|dead| *dead == id.prefix()));
        record.add_upcoming(guesses);
        record.add_routes(routes);
        let is_inherited = |id: &GoalId| id.prefix() != self.prefix;
        if !record.unchecked.is_empty() || record.goals.keys().any(is_inherited) {
            record.prefixes.extend(&self.dead_prefixes);
        }
        record
    }

    fn routes_in_doubt(&self, server: &Server) -> impl Iterator<Item = Route> {
        let resources = match &server.check {
            Some(check) => check.resources.clone(),
            None => vec![self.presumed_route(server).resource],
        };
        resources.into_iter().map(|resource| Route { server: server.id, resource })
    }

    /// The route of a goal of which only the server is known.
    pub(super) fn presumed_route(&self, server: &Server) -> Route {
        let inherited = server.check.iter().flat_map(|check| &check.resources);
        let routes = self.routes.iter().filter(|route| route.server == server.id);
        let resource = inherited.chain(routes.map(|route| &route.resource)).next();
        Route { server: server.id, resource: Arc::clone(resource.unwrap_or(&server.name)) }
    }
}
