//! Takes in what servers say, about the goals on the books and about ids of ours that are not.

use std::collections::BTreeMap;

use super::inheritance::LEFT_BEHIND;
use super::{Ledger, MAX_WRITTEN_OFF};
use crate::goals::goal::Goal;
use crate::goals::retry::SETTLING;
use crate::goals::server::ServerPresence;
use crate::goals::{Answer, Event, GoalId, Progress, ServerId};

impl Ledger {
    pub fn handle(&mut self, server: ServerId, event: Event) {
        self.sweep();
        let recorded = self.recorded_of(server);
        match event {
            Event::Status { publisher, listed } => {
                self.note_presence(server, ServerPresence::Heard);
                self.hear_status(server, publisher, listed);
            }
            Event::Answer(id, answer) => self.hear_answer(server, id, answer),
            Event::Ready => self.note_ready(server),
            Event::NotReady => self.note_not_ready(server),
            Event::Gone => self.note_gone(server),
            Event::Changed => {
                for goal in goals_on(&mut self.goals, server) {
                    goal.suspect_restart(self.outbox.now);
                }
            }
        }
        if self.recorded_of(server) != recorded {
            self.outbox.record_changes += 1;
        }
        self.sweep();
    }

    /// The statuses, by publisher, with which a server would stop listing `goal`.
    pub fn statuses_without(
        &self,
        server: ServerId,
        goal: GoalId,
    ) -> Vec<(u64, Vec<(GoalId, Progress)>)> {
        self.servers.get(&server).map(|server| server.listings.besides(goal)).unwrap_or_default()
    }

    /// Changes whenever news of the server changes the record, other than by closing a goal.
    fn recorded_of(&self, id: ServerId) -> Option<impl PartialEq + use<>> {
        let server = self.servers.get(&id)?;
        let doubts = (server.check.is_some(), server.is_in_doubt(), server.guesses().count());
        Some((self.goals.len(), server.has_status, doubts))
    }

    fn note_ready(&mut self, id: ServerId) {
        let Some(server) = self.servers.get_mut(&id).filter(|server| !server.is_ready) else {
            return;
        };
        server.is_ready = true;
        if server.presence == ServerPresence::Found {
            for goal in goals_on(&mut self.goals, id) {
                goal.note_server_ready(self.outbox.now);
            }
        }
        self.note_presence(id, ServerPresence::Found);
    }

    fn note_not_ready(&mut self, id: ServerId) {
        let Some(server) = self.servers.get_mut(&id).filter(|server| server.is_ready) else {
            return;
        };
        server.is_ready = false;
        for goal in goals_on(&mut self.goals, id) {
            goal.note_server_not_ready(self.outbox.now);
        }
    }

    fn note_gone(&mut self, id: ServerId) {
        self.note_not_ready(id);
        let Some(server) = self.servers.get_mut(&id) else { return };
        server.note_gone();
        for goal in goals_on(&mut self.goals, id) {
            goal.note_server_gone(&mut self.outbox);
        }
    }

    /// With each step of a server's return, all that waits for it starts afresh.
    fn note_presence(&mut self, id: ServerId, presence: ServerPresence) {
        let Some(server) = self.servers.get_mut(&id).filter(|server| server.presence < presence)
        else {
            return;
        };
        server.presence = presence;
        server.start_afresh(self.outbox.now);
        if let Some(check) = &mut server.check {
            check.note_server_found(&self.outbox);
        }
        for goal in goals_on(&mut self.goals, id) {
            goal.note_server_back(&self.outbox);
        }
    }

    fn hear_status(&mut self, from: ServerId, publisher: u64, listed: &[(GoalId, Progress)]) {
        let Some(route) = self.servers.get(&from).map(|server| self.presumed_route(server)) else {
            return;
        };
        let running = listed
            .iter()
            .copied()
            .filter(|(id, progress)| !matches!(progress, Progress::Ended(_)) && self.is_ours(*id));
        let running: BTreeMap<_, _> = running.collect();
        let mut room = MAX_WRITTEN_OFF.saturating_sub(self.written_off());
        let Some(server) = self.servers.get_mut(&from) else { return };
        let known = server.known_ids();
        server.note_status(publisher, running.clone(), listed);

        for (id, progress) in running {
            if self.goals.iter().any(|goal| goal.id == id) {
                continue;
            }
            // A dead process's goal counts at once. One of ours is far more often just stale.
            let is_news = id.prefix() != self.prefix && !known.contains(&id);
            if is_news && room > 0 {
                room -= 1;
                self.goals.push(Goal::stray(id, route.clone(), LEFT_BEHIND, server, &self.outbox));
            } else if progress == Progress::Active {
                server.suspect_listed(id, self.outbox.now);
            }
        }
        for goal in goals_on(&mut self.goals, from) {
            goal.see(progress_in(listed, goal.id), server, &mut self.outbox);
        }
    }

    fn hear_answer(&mut self, from: ServerId, id: GoalId, answer: Answer) {
        let Some(server) = self.servers.get_mut(&from) else { return };
        server.note_answer(id, answer);
        if let Some(check) = &mut server.check {
            check.note_answer(self.outbox.now);
        }
        match self.goals.iter_mut().find(|goal| goal.id == id && goal.route.server == from) {
            Some(goal) => goal.hear(answer, server, &mut self.outbox),
            None => self.hear_of_unknown_goal(from, id, answer),
        }
    }

    fn hear_of_unknown_goal(&mut self, from: ServerId, id: GoalId, answer: Answer) {
        let is_ours = self.is_ours(id);
        let has_room = self.written_off() < MAX_WRITTEN_OFF;
        let is_own = id.prefix() == self.prefix;
        let Some(server) = self.servers.get_mut(&from).filter(|_| is_ours) else { return };
        // The reply to a cancel from before the goal's end says nothing of the time since.
        let is_asked = server.cancels_of_suspect(id).is_some_and(|cancels| cancels > 0 || !is_own);
        match answer {
            Answer::Accepted => server.suspect(id, self.outbox.now),
            // Feedback often trails a goal's end, so it counts only where no status can tell.
            Answer::Feedback if !server.has_status => {
                server.suspect(id, self.outbox.now + SETTLING)
            }
            Answer::CancelAccepted | Answer::CancelRefused if has_room && is_asked => {
                server.clear_suspect(id);
                self.adopt(from, id);
                self.hear_answer(from, id, answer);
            }
            Answer::CancelAccepted | Answer::NotCancellable | Answer::NoSuchGoal => {
                server.deny_suspect(id);
            }
            Answer::Feedback | Answer::CancelRefused | Answer::Rejected | Answer::Result(_) => {}
        }
    }

    /// Puts a suspect that turns out to run on the books.
    fn adopt(&mut self, from: ServerId, id: GoalId) {
        let Some(server) = self.servers.get(&from) else { return };
        let is_own = id.prefix() == self.prefix;
        let why = if is_own { "found running after it was given up" } else { LEFT_BEHIND };
        self.goals.push(Goal::stray(id, self.presumed_route(server), why, server, &self.outbox));
    }

    fn is_ours(&self, id: GoalId) -> bool {
        id.prefix() == self.prefix || self.dead_prefixes.contains(&id.prefix())
    }
}

fn goals_on(goals: &mut [Goal], server: ServerId) -> impl Iterator<Item = &mut Goal> {
    goals.iter_mut().filter(move |goal| goal.route.server == server)
}

/// A status lists the newest goals last.
fn progress_in(listed: &[(GoalId, Progress)], id: GoalId) -> Option<Progress> {
    listed.iter().rev().find(|(other, _)| *other == id).map(|(_, progress)| *progress)
}
