//! A ledger whose servers the test plays.

use std::time::Duration;

use crate::base::Time;
use crate::goals::*;

pub(super) const HALT_TIMEOUT: Duration = Duration::from_secs(2);
pub(super) const SERVER_TIMEOUT: Duration = Duration::from_secs(5);
pub(super) const DRIVE: ServerId = ServerId(0);
/// Another server on the same resource.
pub(super) const DOCK: ServerId = ServerId(1);
pub(super) const HORN: ServerId = ServerId(2);
const NAMES: [(&str, &str); 3] = [("/drive", "base"), ("/dock", "base"), ("/horn", "horn")];

pub(super) type Requested = Vec<(Request, GoalId)>;

pub(super) fn prefix(number: u8) -> Prefix {
    GoalId([number; 16]).prefix()
}

pub(super) fn routes() -> [Route; 3] {
    [DRIVE, DOCK, HORN].map(|server| Route { server, resource: NAMES[server.0].1.into() })
}

pub(super) fn new_ledger(prefix: Prefix, now: Time) -> Ledger {
    let mut ledger = Ledger::new(prefix, HALT_TIMEOUT, now);
    for (number, (server, resource)) in NAMES.into_iter().enumerate() {
        ledger.route(ServerId(number), &Address::sample(server, resource));
    }
    ledger.begin_tree(routes().into());
    ledger
}

pub(super) fn count(requests: &Requested, kind: Request) -> usize {
    requests.iter().filter(|(request, _)| *request == kind).count()
}

pub(super) struct Bench {
    pub ledger: Ledger,
    pub now: Time,
    pub news: Vec<(GoalId, News)>,
}

impl Bench {
    pub fn without_servers() -> Self {
        Self { ledger: new_ledger(Prefix::random(), Time::ZERO), now: Time::ZERO, news: Vec::new() }
    }

    pub fn new() -> Self {
        let mut bench = Self::without_servers();
        for server in [DRIVE, DOCK, HORN] {
            bench.ledger.handle(server, Event::Ready);
        }
        bench
    }

    pub fn order_for(server: ServerId) -> Order {
        Order::new(routes()[server.0].clone(), SERVER_TIMEOUT)
    }

    pub fn order(&mut self, server: ServerId, replaces: Option<GoalId>) -> GoalId {
        self.ledger.open(Order { replaces, ..Self::order_for(server) })
    }

    pub fn sent(&mut self) -> GoalId {
        let id = self.order(DRIVE, None);
        assert_eq!(self.after(0), [(Request::Goal, id)]);
        id
    }

    /// A goal that the server has accepted.
    pub fn running(&mut self) -> GoalId {
        let id = self.sent();
        assert_eq!(self.hear(id, Answer::Accepted), [(Request::Result, id)]);
        id
    }

    /// A goal that the status lists too.
    pub fn listed(&mut self) -> GoalId {
        let id = self.running();
        assert_eq!(self.status(&[(id, Progress::Active)]), []);
        id
    }

    pub fn halt(&mut self, id: GoalId) -> Requested {
        self.ledger.release(id, "halted");
        self.after(0)
    }

    pub fn hear(&mut self, id: GoalId, answer: Answer) -> Requested {
        self.event(Event::Answer(id, answer))
    }

    pub fn status(&mut self, listed: &[(GoalId, Progress)]) -> Requested {
        self.event(Event::Status { publisher: 0, listed })
    }

    pub fn event(&mut self, event: Event) -> Requested {
        self.ledger.handle(DRIVE, event);
        self.after(0)
    }

    /// The requests of the next `millis`. As in the node, the ledger runs only when it asks to.
    pub fn after(&mut self, millis: u64) -> Requested {
        let end = self.now + Duration::from_millis(millis);
        let mut requests = Vec::new();
        loop {
            self.ledger.advance();
            for command in self.ledger.take_commands() {
                requests.push((command.request, command.goal));
            }
            for report in self.ledger.take_reports() {
                self.news.push((report.goal, report.news));
            }
            let next = self.ledger.next_deadline().filter(|&next| next <= end);
            assert!(next.is_none_or(|next| next > self.now), "it spins");
            self.now = next.unwrap_or(end);
            self.ledger.set_time(self.now);
            if next.is_none() {
                return requests;
            }
        }
    }

    pub fn fates(&self, id: GoalId) -> Vec<Fate> {
        let fate = |(goal, news): &(GoalId, News)| match news {
            News::Ended(fate, _) if *goal == id => Some(*fate),
            _ => None,
        };
        self.news.iter().filter_map(fate).collect()
    }

    pub fn outcome(&self, id: GoalId) -> Option<Result<(), RequestFailure>> {
        self.news.iter().find_map(|(goal, news)| match news {
            News::Outcome(outcome) if *goal == id => Some(outcome.clone()),
            _ => None,
        })
    }

    pub fn failure(&self, id: GoalId) -> String {
        self.outcome(id).unwrap().unwrap_err().to_string()
    }
}
