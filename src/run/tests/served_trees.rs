//! Goals that name their tree.

use std::fs;

use serde_json::json;

use super::clients::Clients;
use crate::goals::served::GoalStatus::{Aborted, Executing, Succeeded};
use crate::goals::{End, GoalId};
use crate::run::{RunInput, RunState};
use crate::tree::LoadOptions;

const TREES: &str = r#"
    <BehaviorTree ID="A"><Sequence>
        <Script code="own += 1; @shared += 1"/><RunOnce><Go to="a"/></RunOnce>
    </Sequence></BehaviorTree>
    <BehaviorTree ID="B"><Sequence><Script code="@shared += 10"/><Go to="b"/></Sequence></BehaviorTree>
    <BehaviorTree ID="Patrol"><Go to="patrol"/></BehaviorTree>"#;

fn entry(policy: &str) -> String {
    format!(
        "{{job: {{type: a/Job, tree: goal.tree, on_new_goal: {policy},
            result: {{ending: '{{ending}}', own: '{{own}}', shared: '{{shared}}'}}}}}}\n\
        blackboard: {{own: 0, shared: 0}}"
    )
}

pub fn library(policy: &str) -> Clients {
    Clients::new(&entry(policy), TREES)
}

fn run(clients: &mut Clients, tree: &str) -> GoalId {
    let goal = clients.send(json!({"tree": tree}));
    clients.load_trees();
    goal
}

#[test]
fn no_tree_runs_without_a_goal() {
    let mut clients = Clients::new(
        "{job: {type: a/Job, tree: Only}}",
        r#"<BehaviorTree ID="Only"><Go to="a"/></BehaviorTree>"#,
    );
    assert!(clients.sent.is_empty() && !clients.bench.runner.is_ticking());
    assert_eq!(
        (clients.bench.state(), clients.bench.reason()),
        (RunState::Idle, "waiting for a goal")
    );
    run(&mut clients, "ignored");
    clients.end(End::Succeeded);
    clients.wait(1.0);
    assert_eq!((clients.sent.len(), clients.bench.state()), (1, RunState::Succeeded));
}

#[test]
fn each_goal_has_a_new_blackboard_but_for_the_global_keys() {
    let mut clients = library("queue");
    let results = ["A", "A", "B", "A"].map(|tree| {
        let goal = run(&mut clients, tree);
        clients.end(End::Succeeded);
        assert_eq!(clients.status(goal), Succeeded);
        let result = clients.result(goal).unwrap();
        ["own", "shared"].map(|key| result[key].as_f64().unwrap())
    });
    assert_eq!(results, [[1.0, 1.0], [1.0, 2.0], [0.0, 12.0], [1.0, 13.0]]);
    assert_eq!(clients.sent, ["a", "a", "b", "a"]);
}

#[test]
fn an_unknown_tree_leaves_the_running_goal_alone() {
    let mut clients = library("replace");
    let running = run(&mut clients, "A");
    for name in ["Patrool", " "] {
        let lost = run(&mut clients, name);
        assert_eq!(clients.result(lost).unwrap()["ending"], "no_tree");
        assert_eq!(clients.reasons[&lost].contains("there is no tree `Patrool`"), name != " ");
    }
    assert_eq!((clients.status(running), clients.live[0].2), (Executing, false));
}

#[test]
fn an_update_for_another_tree_replaces() {
    let mut clients = library("update");
    let goals = ["A", "A", "B"].map(|tree| run(&mut clients, tree));
    clients.confirm_cancels();
    assert_eq!(goals.map(|goal| clients.status(goal)), [Aborted, Aborted, Executing]);
    assert_eq!(clients.sent, ["a", "b"]);
}

#[test]
fn a_main_tree_makes_way_for_a_goal_and_comes_back() {
    let options = LoadOptions { tree_id: Some("Patrol".into()), ..LoadOptions::default() };
    let mut clients = Clients::with_options(&entry("replace"), TREES, options);
    run(&mut clients, "B");
    clients.confirm_cancels();
    clients.end(End::Succeeded);
    assert_eq!(clients.sent, ["patrol", "b", "patrol"]);

    clients.end(End::Succeeded);
    run(&mut clients, "B");
    clients.end(End::Succeeded);
    assert_eq!(clients.sent.len(), 4, "a main tree that has finished stays so");
    clients.step(RunInput::Start);
    assert_eq!(clients.sent.len(), 5);
}

#[test]
fn a_goal_may_name_only_files_in_the_allowed_folders() {
    let home = tempfile::tempdir().unwrap();
    let [trees, private] = ["trees", "private"].map(|name| home.path().join(name));
    for folder in [&trees, &private] {
        fs::create_dir(folder).unwrap();
        let xml =
            r#"<root BTCPP_format="4"><BehaviorTree ID="X"><AlwaysSuccess/></BehaviorTree></root>"#;
        fs::write(folder.join("x.xml"), xml).unwrap();
    }
    std::os::unix::fs::symlink(&private, trees.join("link")).unwrap();
    let options = LoadOptions { dirs: vec![trees.clone()], ..LoadOptions::default() };
    let mut clients = Clients::with_options(&entry("queue"), "", options);
    let outside = format!("{}/x.xml", private.display());
    for name in ["X", "x.xml", &format!("{}/x.xml", trees.display())] {
        let goal = run(&mut clients, name);
        assert_eq!(clients.status(goal), Succeeded, "{name}: {}", clients.reasons[&goal]);
    }
    for name in ["../private/x.xml", "link/x.xml", &outside, "absent.xml"] {
        let goal = run(&mut clients, name);
        assert!(clients.reasons[&goal].contains("is no file under `tree_dirs`"), "{name}");
    }

    let mut clients = Clients::new(&entry(&format!("queue, allow: {}", private.display())), "");
    let goal = run(&mut clients, &outside);
    assert_eq!(clients.status(goal), Succeeded);
}
