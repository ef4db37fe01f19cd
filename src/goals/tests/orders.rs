//! Every order of everything that can happen to one goal, repeats included.

use std::time::Duration;

use crate::base::Time;
use crate::goals::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Happening {
    Halt,
    Timeout,
    ServerLoss,
    Status(Progress),
    Answer(Answer),
}

const HAPPENINGS: [Happening; 12] = [
    Happening::Halt,
    Happening::Timeout,
    Happening::ServerLoss,
    Happening::Status(Progress::Active),
    Happening::Status(Progress::Ended(End::Cancelled)),
    Happening::Answer(Answer::Accepted),
    Happening::Answer(Answer::Rejected),
    Happening::Answer(Answer::Result(End::Succeeded)),
    Happening::Answer(Answer::NoSuchGoal),
    Happening::Answer(Answer::CancelAccepted),
    Happening::Answer(Answer::CancelRefused),
    Happening::Answer(Answer::NotCancellable),
];
const LENGTH: u32 = 5;

fn check(happenings: &[Happening], prefix: Prefix, mut now: Time) {
    let mut ledger = Ledger::new(prefix, Duration::from_secs(2), now);
    let route = ledger.route(ServerId(0), &Address::sample("base", "base"));
    ledger.handle(route.server, Event::Ready);
    let id = ledger.open(Order { route, server_timeout: Duration::from_secs(5), replaces: None });
    ledger.advance();
    let (mut wanted, mut cancelled, mut has_fate, mut goals_sent) = (true, false, false, 0);
    // In the end the node is halted, the server is there, and time passes.
    for &happening in happenings.iter().chain(&[Happening::Halt, Happening::Timeout]) {
        match happening {
            Happening::Halt => {
                wanted = false;
                ledger.release(id, "halted");
                ledger.handle(route.server, Event::Ready);
            }
            Happening::Timeout => {
                now += Duration::from_secs(6);
                ledger.set_time(now);
            }
            Happening::ServerLoss => ledger.handle(route.server, Event::Gone),
            Happening::Status(it) => ledger.handle(route.server, Event::Status(&[(id, it)])),
            Happening::Answer(it) => ledger.handle(route.server, Event::Answer(id, it)),
        }
        ledger.advance();
        for report in ledger.take_reports() {
            if let News::Outcome(_) = report.news {
                assert!(wanted, "an outcome for a node that is gone: {happenings:?}");
                wanted = false;
            }
            has_fate |= matches!(report.news, News::Ended(..));
        }
        for command in ledger.take_commands() {
            assert_eq!(command.goal, id);
            goals_sent += u32::from(command.request == Request::Goal);
            cancelled |= command.request == Request::Cancel;
        }
        assert!(!(cancelled && wanted), "a wanted goal was cancelled: {happenings:?}");
        assert!(ledger.next_deadline().is_none_or(|next| next > now), "spins: {happenings:?}");
    }
    let is_stopping = happenings.iter().any(|happening| {
        matches!(
            happening,
            Happening::Status(Progress::Ended(_))
                | Happening::Answer(Answer::Rejected | Answer::Result(_) | Answer::CancelAccepted)
        )
    });
    assert!(cancelled || is_stopping, "left behind: {happenings:?}");
    assert!(has_fate && goals_sent == 1 && ledger.is_settled(), "{happenings:?}");
}

#[test]
fn in_every_order_an_unwanted_goal_is_cancelled_or_known_to_end() {
    let (prefix, now, kinds) = (Prefix::random(), Time::ZERO, HAPPENINGS.len());
    for number in 0..kinds.pow(LENGTH) {
        let pick = |place: usize| HAPPENINGS[number / kinds.pow(place as u32) % kinds];
        check(&std::array::from_fn::<_, { LENGTH as usize }, _>(pick), prefix, now);
    }
}
