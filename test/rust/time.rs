//! The nodes that wait, and the wake-ups that nodes ask for.

use bt_executor::Status::{self, Failure, Running, Success};
use bt_executor::{Time, Tree};

use crate::support::{built, ticks};

/// Ticks at a time, and gives the answer and the time of the wake-up, in milliseconds.
fn tick(tree: &mut Tree, msec: i64) -> (Status, Option<i64>) {
    let status = tree.tick(Time(msec * 1_000_000), &mut ()).unwrap();
    (status, tree.wake_up().map(|time| time.0 / 1_000_000))
}

#[test]
fn a_sleep_ends_at_its_deadline_and_starts_over_after_a_halt() {
    let mut tree = built(r#"<Sleep msec="100"/>"#);
    assert_eq!(tick(&mut tree, 5), (Running, Some(105)));
    assert_eq!(tick(&mut tree, 104), (Running, Some(105)));
    assert_eq!(tick(&mut tree, 105), (Success, None));
    assert_eq!(tick(&mut tree, 110), (Running, Some(210)));
    tree.halt(Time::ZERO, &mut ()).unwrap();
    assert_eq!(tree.wake_up(), None);
    assert_eq!(tick(&mut tree, 300), (Running, Some(400)));
    assert_eq!(tick(&mut built(r#"<Sleep msec="0"/>"#), 0), (Success, None));
}

#[test]
fn a_clock_that_jumps_back_restarts_the_wait() {
    let mut tree = built(r#"<Sleep msec="100"/>"#);
    tick(&mut tree, 5000);
    assert_eq!(tick(&mut tree, 0), (Running, Some(100)));
}

#[test]
fn a_timeout_halts_its_child_and_fails() {
    let scenario = "{ticks: 4, period: 0.05, leaves: {A: RUNNING}}";
    let start = "RUNNING A:start:RUNNING";
    assert_eq!(
        ticks(r#"<Timeout msec="100"><A/></Timeout>"#, scenario),
        [start, "RUNNING A:running:RUNNING", "FAILURE A:halt", start]
    );
    let unlimited = ticks(r#"<Timeout msec="0"><A/></Timeout>"#, scenario);
    assert_eq!(unlimited[3], "RUNNING A:running:RUNNING");
}

#[test]
fn the_earliest_deadline_wakes_the_tree() {
    let mut tree = built(r#"<Timeout msec="50"><Sleep msec="80"/></Timeout>"#);
    assert_eq!(tick(&mut tree, 0), (Running, Some(50)));
    assert_eq!(tick(&mut tree, 50), (Failure, None));
    assert_eq!(tree.failure_reason().unwrap(), "Timeout: timed out after 50 ms");

    let mut tree = built(r#"<Timeout msec="80"><Sleep msec="50"/></Timeout>"#);
    assert_eq!(tick(&mut tree, 0), (Running, Some(50)));
    assert_eq!(tick(&mut tree, 50), (Success, None));
}

#[test]
fn a_delay_waits_before_each_start_of_its_child() {
    let scenario = "{ticks: 7, period: 0.1, halt_before: 6, leaves: {A: [RUNNING, FAILURE]}}";
    let (wait, start, end) = ("RUNNING", "RUNNING A:start:RUNNING", "FAILURE A:running:FAILURE");
    assert_eq!(
        ticks(r#"<Delay delay_msec="200"><A/></Delay>"#, scenario),
        [wait, wait, start, end, wait, wait, wait]
    );
}

#[test]
fn a_node_that_yields_asks_for_the_next_tick_at_once() {
    let (yes, no) = ("<AlwaysSuccess/>", "<AlwaysFailure/>");
    for (body, wake_up) in [
        (format!("<AsyncSequence>{yes}{yes}</AsyncSequence>"), Some(7)),
        (format!("<SequenceWithMemory>{yes}{yes}</SequenceWithMemory>"), Some(7)),
        (format!("<AsyncFallback>{no}{yes}</AsyncFallback>"), Some(7)),
        (format!(r#"<Repeat num_cycles="2">{yes}</Repeat>"#), Some(7)),
        (format!(r#"<RetryUntilSuccessful num_attempts="2">{no}</RetryUntilSuccessful>"#), Some(7)),
        (format!("<KeepRunningUntilFailure>{yes}</KeepRunningUntilFailure>"), None),
        (format!(r#"<LoopInt queue="1;2">{yes}</LoopInt>"#), None),
    ] {
        assert_eq!(tick(&mut built(&body), 7), (Running, wake_up), "{body}");
    }
}
