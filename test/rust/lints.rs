//! Each warning about a tree's design, and silence on the sound tree nearest to it.

use crate::support::{Folder, Output, ROOT, command, document};

const NODES: &str = "
topics:
  button: {type: std_msgs/msg/Bool}
  watched: {type: std_msgs/msg/Bool, max_age: 1.0}
blackboard: {home: 1}
conditions:
  IsLow: {when: watched.data}
  IsPressed: {when: button.data}
  IsPressedOrSilent: {when: button.data, no_data: success}
actions:
  Go: {server: go, type: a/action/Go, ports: {to: 0}, goal: {to: '{to}'}, result: {code: code}}
  Dock: {server: dock, type: a/action/Go}
services:
  Stop: {server: stop, type: std_srvs/srv/Trigger}";

fn findings(tree: &str) -> Vec<String> {
    let output =
        Folder::with(&[("t.xml", tree), ("n.yaml", NODES)]).bt("check t.xml --nodes n.yaml --json");
    let report = &output.clean().records()[0];
    let line = |it: &serde_json::Value| {
        [&it["message"], &it["help"]].map(|it| it.as_str().unwrap()).join("; ")
    };
    report["diagnostics"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn warns(body: &str, parts: &[&str]) {
    let found = findings(&document(body));
    assert!(found.len() == 1 && parts.iter().all(|part| found[0].contains(part)), "{found:#?}");
}

#[track_caller]
fn is_sound(body: &str) {
    assert_eq!(findings(&document(body)), [""; 0]);
}

#[test]
fn a_guard_that_is_checked_only_once() {
    let ladder = "<ReactiveFallback><Sequence><IsLow/><Dock/></Sequence><Go/></ReactiveFallback>";
    let message = "the guard `IsLow` is checked only once, and not while `Dock` runs";
    warns(ladder, &[message, "ReactiveSequence", "recheck_guards"]);
    warns(&ladder.replace("<IsLow/>", "<Inverter><IsLow/></Inverter>"), &[message]);
    warns(
        "<ReactiveSequence><Fallback><IsLow/><Dock/></Fallback></ReactiveSequence>",
        &[message, "ReactiveFallback"],
    );
    warns(&ladder.replace("ReactiveFallback", "Fallback"), &["not while `Go` runs"]);

    is_sound(&ladder.replace("Sequence", "ReactiveSequence"));
    is_sound(&ladder.replace("Dock", "Stop"));
    is_sound("<Sequence><IsLow/><Dock/></Sequence>");
    is_sound("<Fallback><IsLow/><Dock/></Fallback>");
    let rechecked = document(ladder).replace("<root", "<root recheck_guards='true'");
    assert_eq!(findings(&rechecked), [""; 0]);
}

#[test]
fn a_branch_that_is_never_reached() {
    for default in [
        "<AlwaysSuccess name='D'/>",
        "<Script name='D' code='home = 2'/>",
        "<ForceSuccess name='D'><Stop/></ForceSuccess>",
        "<RetryUntilSuccessful name='D' num_attempts='-1'><Stop/></RetryUntilSuccessful>",
    ] {
        let body = format!("<ReactiveFallback>{default}<Dock/></ReactiveFallback>");
        warns(&body, &["`Dock` is never reached: `D` before it never fails"]);
        is_sound(&body.replace("name='D'", "_skipIf='home == 1'"));
        is_sound(&format!("<ReactiveFallback><IsLow/>{default}</ReactiveFallback>"));
    }
    let endless = "<KeepRunningUntilFailure><Go/></KeepRunningUntilFailure>";
    warns(&format!("<Sequence>{endless}<Dock/></Sequence>"), &["never succeeds"]);
    is_sound(&format!("<Fallback>{endless}<Dock/></Fallback>"));
}

#[test]
fn a_default_action_above_a_guarded_branch() {
    for (action, victim) in [("Dock", "Dock"), ("Stop", "IsLow")] {
        let branch = format!("<ReactiveSequence><IsLow/><{action}/></ReactiveSequence>");
        let message = format!("`Go` has no guard: `{victim}` is never reached while it runs");
        warns(&format!("<ReactiveFallback><Go/>{branch}</ReactiveFallback>"), &[&message]);
        is_sound(&format!("<ReactiveFallback>{branch}<Go/></ReactiveFallback>"));
    }
}

#[test]
fn a_long_action_that_restarts_on_every_tick() {
    let reactive = |children| format!("<ReactiveSequence>{children}</ReactiveSequence>");
    warns(&reactive("<IsLow/><Go/><Dock/>"), &["`Go` restarts on every tick", "halts `Dock`"]);
    warns(&reactive("<Sleep msec='9'/><Dock/>"), &["`Sleep` restarts on every tick"]);
    is_sound(&reactive("<IsLow/><Sequence><Go/><Dock/></Sequence>"));
    is_sound(&reactive("<RunOnce><Go/></RunOnce><Dock/>"));
    is_sound(&reactive("<ReactiveFallback><IsLow/><Go/></ReactiveFallback><Dock/>"));
}

#[test]
fn any_guard_that_takes_time_restarts_the_action_after_it() {
    let guarded = |guard: &str| format!("<ReactiveSequence>{guard}<Dock/></ReactiveSequence>");
    let message = ["restarts on every tick", "halts `Dock`"];
    for guard in [
        "<Stop/>",
        "<Inverter><Stop/></Inverter>",
        "<Timeout msec='9'><Sequence><IsLow/><Stop/></Sequence></Timeout>",
        "<RetryUntilSuccessful num_attempts='3'><Stop/></RetryUntilSuccessful>",
        "<RecoveryNode><Stop/><AlwaysSuccess/></RecoveryNode>",
        "<Parallel><IsLow/><Stop/></Parallel>",
        "<ParallelAll><IsLow/><Stop/></ParallelAll>",
        "<IfThenElse><IsLow/><Stop/></IfThenElse>",
        "<Switch2 variable='{home}'><Stop/><Stop/><AlwaysFailure/></Switch2>",
        "<Precondition if='home'><Stop/></Precondition>",
        "<Delay delay_msec='9'><IsLow/></Delay>",
        "<SequenceWithMemory><IsLow/><IsLow/></SequenceWithMemory>",
        "<Repeat num_cycles='2'><IsLow/></Repeat>",
        "<LoopInt queue='1;2'><IsLow/></LoopInt>",
        "<WaitValueUpdate entry='{watched}'><IsLow/></WaitValueUpdate>",
    ] {
        warns(&guarded(guard), &message);
        is_sound(&guarded(&format!("<RunOnce>{guard}</RunOnce>")));
        is_sound(&format!("<WhileDoElse>{guard}<Dock/></WhileDoElse>"));
    }
    let ladder = "<ReactiveSequence><Stop/><AlwaysSuccess/></ReactiveSequence><Dock/>";
    warns(&format!("<ReactiveFallback>{ladder}</ReactiveFallback>"), &message);
    warns("<ReactiveSequence><Stop/><Stop name='Dock'/></ReactiveSequence>", &message);
    for guard in [
        "<Sleep msec='0'/>",
        "<Parallel success_count='1'><IsLow/><Stop/></Parallel>",
        "<RetryUntilSuccessful num_attempts='3'><IsLow/></RetryUntilSuccessful>",
        "<SequenceWithMemory><IsLow/></SequenceWithMemory>",
    ] {
        is_sound(&guarded(guard));
    }
    is_sound("<ReactiveSequence><Stop/><IsLow/></ReactiveSequence>");
    let old = document(&guarded("<Repeat num_cycles='2'><IsLow/></Repeat>"));
    assert_eq!(findings(&old.replace("\"4\"", "\"3\"")), [""; 0]);
}

#[test]
fn a_service_that_ends_each_round_of_a_loop() {
    let looped = |body: &str| format!("<KeepRunningUntilFailure>{body}</KeepRunningUntilFailure>");
    let race = |first: &str| format!("<Parallel success_count='1'>{first}<Dock/></Parallel>");
    warns(&looped(&race("<Stop/>")), &["`Stop` ends every round", "restarts `Dock`"]);
    let step = |before: &str| looped(&format!("<Sequence>{before}{}</Sequence>", race("<Stop/>")));
    warns(&step("<Stop/>"), &["`Stop` ends every round"]);
    is_sound(&step("<Sleep msec='60000'/>"));
    is_sound(&race("<Stop/>"));
    is_sound(&looped(&race(&looped("<Stop/>"))));
    is_sound(&looped(&race("<Sleep msec='60000'/>")));
    is_sound(&looped("<Parallel><Stop/><Dock/></Parallel>"));
}

#[test]
fn a_key_that_nothing_writes() {
    warns("<Go to='{hom}'/>", &["`hom` is read, but nothing writes it", "did you mean `home`?"]);
    warns("<Go _skipIf='done'/>", &["`done` is read, but nothing writes it"]);
    warns("<Script code='count = 1'/>", &["`count` is assigned, but nothing creates it"]);
    for writer in
        ["<Go code='{k}'/>", "<Script code='k := 1'/>", "<SetBlackboard output_key='k' value='1'/>"]
    {
        is_sound(&format!("<Sequence>{writer}<Go to='{{k}}'/><Go to='{{home}}'/></Sequence>"));
    }

    let call = |ports: &str| {
        let other = "<BehaviorTree ID='Other'><Go to='{home}'/></BehaviorTree></root>";
        findings(&document(&format!("<SubTree ID='Other' {ports}/>")).replace("</root>", other))
    };
    assert!(call("")[0].contains("a subtree has its own keys: use `@home`"));
    for ports in ["home='{=}'", "home='3'", "_autoremap='true'"] {
        assert_eq!(call(ports), [""; 0]);
    }
}

#[test]
fn an_emergency_that_goes_unseen() {
    let ladder = |first| {
        format!(
            "<ReactiveFallback><ReactiveSequence><{first}/><Dock/></ReactiveSequence><Go/></ReactiveFallback>"
        )
    };
    let message =
        "`IsPressed` has the first priority, but would not notice if `button` fell silent";
    warns(&ladder("IsPressed"), &[message, "max_age", "no_data"]);
    warns(
        "<ReactiveSequence><Inverter><IsPressed/></Inverter><Go/></ReactiveSequence>",
        &[message],
    );
    is_sound(&ladder("IsLow"));
    is_sound(&ladder("IsPressedOrSilent"));
    is_sound("<ReactiveFallback><IsLow/><IsPressed/><Go/></ReactiveFallback>");
}

#[test]
fn a_rate_that_limits_nothing() {
    let children = "<RateController hz='1'><Go/></RateController><Dock/>";
    warns(&format!("<Sequence>{children}</Sequence>"), &["this limits nothing"]);
    is_sound(&format!("<PipelineSequence>{children}</PipelineSequence>"));
}

#[test]
fn the_shipped_trees_are_sound() {
    let line = "check trees/priority_ladder.xml trees/primary_backup.xml trees/recovery.xml \
                --nodes config/robot.yaml";
    Output::of(command(ROOT).args(line.split_whitespace())).clean();
}
