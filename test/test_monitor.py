"""What the monitor topics tell a subscriber."""

import json
import signal
import time

import pytest
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, String

from harness import LATCHED, action, binary, ladder, stays, tree_xml, wait_for
from watched import LEVELS, REASON, TREE, Robot, switchable, work

FLICKER = """
<ReactiveSequence>
  <Script code="n := 1 - n"/>
  <ReactiveFallback>
    <ReactiveSequence><ScriptCondition code="n == 1"/><Sleep msec="9999"/></ReactiveSequence>
    <Sleep msec="9999"/>
  </ReactiveFallback>
</ReactiveSequence>
"""
"""Preempts in every tick."""


def wait_latched(executor, topic, check):
    def probe():
        message = executor.latched(topic)
        return check(message) and message

    return executor.wait(probe, f"the expected ~/{topic}")


def test_a_preemption_says_which_condition_changed_and_what_it_read(ros):
    robot = Robot(ros)
    robot.drain()

    switch = robot.executor.wait_event(kind="switch", preempted=True)
    assert switch["reason"] == REASON
    assert (switch["to"]["name"], switch["from"]["name"]) == ("recharge", "Patrol")
    assert [node["name"] for node in switch["halted"] + switch["started"]] == ["Drive", "Dock"]
    assert robot.executor.status["reason"] == REASON
    robot.executor.process.wait_log(rf"recharge \(Dock\) preempts Patrol \(Drive\), .*{REASON}")
    robot.executor.process.wait_log(rf"Goal .*…{robot.goal.goal_id[-4:]} of Drive .* cancelled")

    events = robot.executor.events
    assert [event["seq"] - events[0]["seq"] for event in events] == list(range(len(events)))
    assert switch["stamp"] == pytest.approx(time.time(), abs=60)
    instance = robot.executor.latched("tree")["instance"]
    assert {(event["version"], event["instance"]) for event in events} == {(1, instance)}


def test_a_late_subscriber_gets_the_whole_picture(ros):
    robot = Robot(ros)
    robot.drain()
    dock = robot.drive.wait_goal(2)
    robot.drive.feedback({"sequence": [1, 2]})
    robot.executor.wait_event(phase="accepted", goal_id=dock.goal_id)

    nodes = robot.executor.latched("tree")["nodes"]
    assert len({node["path"] for node in nodes}) == len(nodes) == 8
    assert all(f"<{n['type']}" in TREE.splitlines()[n["line"] - 1] for n in nodes[:4])
    assert nodes[3]["ports"] == [{"name": "order", "text": "{bay}", "direction": "input"}]

    def has_the_dock(snapshot):
        return snapshot["inputs"] and dock.goal_id in (g["goal_id"] for g in snapshot["goals"])

    snapshot = wait_latched(robot.executor, "snapshot", has_the_dock)
    assert snapshot["statuses"][:5] == ["RUNNING", "RUNNING", "SUCCESS", "RUNNING", "HALTED"]
    assert snapshot["active"] == [3]
    assert snapshot["history"][-1]["reason"] == REASON

    values = wait_latched(robot.executor, "blackboard", lambda b: dock.goal_id in b["feedback"])
    assert values["feedback"] == {dock.goal_id: {"sequence": [1, 2]}}
    assert (values["values"]["bay"], values["subtrees"]) == (4, {"4": {"lap": 1}})


def test_ids_and_paths_are_the_same_after_a_reload(ros):
    executor = Robot(ros).executor
    old = executor.latched("tree")
    executor.reload()
    new = wait_latched(executor, "tree", lambda tree: tree["instance"] != old["instance"])
    assert new["nodes"] == old["nodes"]


def test_a_steady_tree_publishes_next_to_nothing(ros):
    executor = ros.executor(switchable(), LEVELS)
    wait_latched(executor, "snapshot", lambda snapshot: snapshot["active"])
    executor.wait_event(kind="switch")
    blackboards = ros.observer.record("/bt_executor/blackboard", String, LATCHED)
    wait_for(lambda: blackboards, "the blackboard")
    events, statuses = len(executor.events), len(executor.statuses)

    stays(lambda: (len(executor.events), len(blackboards)) == (events, 1), "silence", 2.5)
    assert 1 <= len(executor.statuses) - statuses <= 4
    assert int(executor.status["tick"]) > int(executor.statuses[statuses - 1]["tick"])


def test_large_values_are_summarised_and_nan_is_valid_json(ros):
    ranges = [float("nan"), float("inf")] + [1.0] * 50_000
    ros.observer.latch("scan", LaserScan(ranges=ranges))
    manifest = {"topics": {"scan": {"topic": "scan", "type": "sensor_msgs/msg/LaserScan"}}}
    check = '<ForceSuccess><ScriptCondition code="len(scan.ranges) > 0"/></ForceSuccess>'
    executor = ros.executor(f"<ReactiveSequence>{check}{work('Go')}</ReactiveSequence>", manifest)

    blackboard = wait_latched(executor, "blackboard", lambda b: b["values"].get("scan"))
    summary = blackboard["values"]["scan"]["ranges"]
    assert summary[:3] + summary[-1:] == ["NaN", "inf", 1.0, "… 49994 more"]
    assert len(json.dumps(blackboard, allow_nan=False)) < 2000


def test_a_stale_input_is_a_warning_until_data_returns(ros):
    robot = Robot(ros)
    wait_latched(robot.executor, "snapshot", lambda s: s["inputs"] and not s["problems"])
    robot.battery.set(None)
    robot.executor.wait_warning("battery", "stale")
    wait_latched(robot.executor, "snapshot", lambda s: s["inputs"][0]["state"] == "stale")
    robot.recharge()
    robot.executor.wait(lambda: "battery" not in robot.executor.warnings, "the warning to go")


def test_a_storm_of_goals_is_a_warning_until_it_has_passed(ros):
    ros.action_server("drive", duration=0)
    tree = '<Repeat num_cycles="-1"><Drive name="Hasty"/></Repeat>'
    executor = ros.executor(tree, {"actions": {"Drive": action("drive")}})
    executor.wait_warning("a storm of goals on /drive", "hasty")
    executor.process.wait_log("WARN.*a storm of goals on /drive")
    executor.halt()
    executor.wait(lambda: "storm" not in executor.warnings, "the warning to go")


def test_an_error_is_the_last_state_and_nothing_stays_running(ros):
    executor = ros.executor(switchable(), LEVELS)
    executor.wait_active("Rest")
    executor.set_blackboard(level=[1, 2])

    snapshot = wait_latched(executor, "snapshot", lambda s: s["state"] == "error")
    assert "RUNNING" not in snapshot["statuses"]
    assert snapshot["reason"] == executor.wait_event(kind="state", state="error")["reason"] != ""


def test_the_end_of_a_run_is_published_before_the_process_exits(ros):
    executor = ros.executor('<Script code="answer := 42"/>', autostart=False, on_finish="exit")
    for topic in ("snapshot", "blackboard"):
        executor.latched(topic)
    executor.start()
    assert executor.process.wait_exit() == 0

    assert wait_latched(executor, "snapshot", lambda s: s["closed"])["state"] == "succeeded"
    wait_latched(executor, "blackboard", lambda b: b["values"].get("answer") == 42)
    executor.wait_event(kind="shutdown")


def test_a_shutdown_is_published_with_the_fate_of_its_goal(ros):
    robot = Robot(ros)
    robot.executor.wait_event(phase="accepted")
    robot.executor.latched("snapshot")
    assert robot.executor.process.stop() == 0

    last = wait_latched(robot.executor, "snapshot", lambda snapshot: snapshot["closed"])
    assert (last["state"], last["active"], last["goals"]) == ("halted", [], [])
    assert "SIGINT" in last["reason"]
    assert robot.executor.wait_event(kind="shutdown")["seq"] == last["seq"]
    assert robot.executor.wait_fate(robot.goal.goal_id) == "cancelled"


def test_a_goal_that_outlives_its_tree_keeps_its_instance(ros):
    robot = Robot(ros)
    old = robot.executor.wait_event(phase="accepted")["instance"]
    ros.write("tree.xml", tree_xml(work("Other")))
    robot.executor.reload()

    end = robot.executor.wait_event(phase="ended", goal_id=robot.goal.goal_id)
    assert (end["instance"], end["name"]) == (old, "Drive")
    tree = wait_latched(robot.executor, "tree", lambda tree: tree["instance"] != old)
    wait_latched(robot.executor, "snapshot", lambda s: s["instance"] == tree["instance"])


def test_a_flood_is_bounded_and_what_is_dropped_is_counted(ros):
    # Few and large events, so that even a slow subscriber loses none on the way.
    sleep = '<Sleep msec="9999"/>'
    wide = FLICKER.replace(sleep, f"<Parallel>{sleep * 100}</Parallel>")
    count = '<Script code="ticks += 1"/><ScriptCondition code="600 > ticks"/>'
    tree = f"<ReactiveSequence>{count}{wide}</ReactiveSequence>"
    executor = ros.executor(tree, {"blackboard": {"n": 0, "ticks": 0}}, tick_rate=5000)
    executor.wait_warning("dropped")
    executor.wait_event(kind="state", state="failed")
    assert executor.process.stop() == 0

    last = executor.wait_event(kind="shutdown")
    missing = last["seq"] - executor.events[0]["seq"] + 1 - len(executor.events)
    assert missing == executor.find_events(kind="dropped")[-1]["total"] > 0


def test_a_flood_does_not_fill_the_log(ros):
    executor = ros.launch(FLICKER, {"blackboard": {"n": 0}}, tick_rate=1000, listen=False)
    executor.process.wait_log(r"\d+ lines were left out")


def test_a_frozen_subscriber_does_not_hold_up_the_tick(ros):
    drive = ros.action_server("drive")
    button = ros.observer.latch("button", Bool(data=False))
    tree = f"<Parallel>{FLICKER}{ladder.TREE.replace('<Brake/>', work('Stand'))}</Parallel>"
    manifest = ladder.manifest() | {"blackboard": {"n": 0}}
    executor = ros.launch(tree, manifest, tick_rate=1000, listen=False)
    watcher = ros.spawn(binary("bt"), "watch", "bt_executor")
    watcher.wait_log("preempts")
    goal = drive.wait_goal()
    watcher.send_signal(signal.SIGSTOP)

    def published(snapshot):
        return snapshot["seq"] - snapshot["dropped"]

    # Past the depth of the publisher's history, where one that keeps all would wait.
    overflow = published(executor.latched("snapshot")) + 5500
    executor.wait(lambda: published(executor.latched("snapshot")) > overflow, "an overflow", 60)
    button.set(Bool(data=True))
    wait_for(lambda: drive.end_of(goal), "the cancel")
