"""No start, reload or swap lets a lower branch run while the data says that a higher one holds."""

import signal

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Float64, String

from harness import BEST_EFFORT, Ladder, idle, ladder, stays, tree_xml, wait_for

DECIDE_ONCE = f"""
    <IfThenElse><IsEmergency/>{idle("braking")}{idle("driving")}</IfThenElse>"""
"""Stays with the answer of its first tick, so that one wrong tick shows."""
FOLLOW = f"""
    <ReactiveFallback>
      <ReactiveSequence><IsEmergency/>{idle("braking")}</ReactiveSequence>
      {idle("driving")}
    </ReactiveFallback>"""
BOOL = "std_msgs/msg/Bool"


def nodes(key="stop", debounce=0, **topic):
    return {
        "topics": {key: {"topic": "stop", "type": BOOL, **topic}},
        "conditions": {"IsEmergency": {"when": f"{key}.data", "debounce": debounce}},
    }


def first_branch(executor, after=None):
    """Wait for a running leaf of a tree that was loaded after the instance `after`."""

    def probe():
        status = executor.status
        return status.get("instance") != after and status.get("active")

    return executor.wait(probe, "a running leaf")


def swap(ros, executor, tree, manifest=None):
    """Reload with these files, and return the leaf that then runs."""
    before = executor.status["instance"]
    ros.write("tree.xml", tree_xml(tree))
    if manifest:
        ros.write("nodes.yaml", manifest)
    executor.reload()
    return first_branch(executor, before)


def braking_on_one_message(ros):
    """Only the executor's cache knows of this emergency: the publisher keeps nothing."""
    stop = ros.observer.feed("stop", Bool(data=True))
    executor = ros.executor(FOLLOW, nodes())
    executor.wait_active("braking")
    stop.set(None)
    stays(lambda: executor.is_active("braking"), "it brakes", 0.2)
    return executor, stop


def test_the_first_answer_of_a_debounced_condition_comes_from_the_data(ros):
    ros.observer.latch("stop", Bool(data=True))
    executor = ros.executor(DECIDE_ONCE, nodes(debounce=0.5, required=True), autostart=True)
    assert first_branch(executor) == "braking"


def test_a_reload_with_a_debounce_sends_no_drive_goal_during_an_emergency(ros):
    robot = Ladder(ros)
    robot.stop()
    drives = len(robot.drive.requests)
    debounced = ladder.manifest()
    debounced["conditions"]["IsEmergency"] = {"when": "button.data", "debounce": 0.5}
    ros.write("nodes.yaml", debounced)
    for _ in ("the debounce is new", "it is unchanged"):
        robot.executor.reload()
        robot.brake.next_goal()
    assert len(robot.drive.requests) == drives


@pytest.mark.parametrize(
    "edit",
    [{"qos": "sensor_data"}, {"topic": "/stop"}, {"key": "button", "topic": "/stop"}],
    ids=["qos", "name", "key"],
)
def test_an_edit_of_a_topics_entry_does_not_forget_its_message(ros, edit):
    executor, _ = braking_on_one_message(ros)
    assert swap(ros, executor, DECIDE_ONCE, nodes(**edit)) == "braking"


def test_a_message_outlives_trees_that_do_not_read_it(ros):
    executor, _ = braking_on_one_message(ros)
    for name in ("resting", "sleeping"):
        assert swap(ros, executor, idle(name), {"version": 1}) == name
    assert swap(ros, executor, DECIDE_ONCE, nodes()) == "braking"


def test_a_message_is_heard_while_no_tree_reads_it(ros):
    stop = ros.observer.feed("stop", Bool(data=False))
    executor = ros.executor(FOLLOW, nodes(required=True))
    executor.wait_active("driving")
    assert swap(ros, executor, idle("resting")) == "resting"
    stop.set(Bool(data=True))
    stays(lambda: executor.is_active("resting"), "it rests while the button is pressed")
    stop.set(None)
    assert swap(ros, executor, DECIDE_ONCE, nodes()) == "braking"


def test_a_message_is_not_carried_over_to_another_topic(ros):
    executor, _ = braking_on_one_message(ros)
    assert swap(ros, executor, DECIDE_ONCE, nodes(topic="another")) == "driving"


def test_only_an_unchanged_condition_keeps_its_latch_over_a_reload(ros):
    def battery(low):
        condition = {"when": f"level.data < {low}", "until": "level.data > 0.9"}
        topic = {"type": "std_msgs/msg/Float64", "required": True}
        return {"topics": {"level": topic}, "conditions": {"IsEmergency": condition}}

    level = ros.observer.latch("level", Float64(data=0.1))
    executor = ros.executor(FOLLOW, battery(0.2))
    executor.wait_active("braking")
    level.set(Float64(data=0.3))
    executor.wait(lambda: executor.latched("blackboard")["values"]["level"] == {"data": 0.3}, "0.3")

    assert swap(ros, executor, FOLLOW) == "braking"
    assert swap(ros, executor, f"<Sequence><AlwaysSuccess/>{DECIDE_ONCE}</Sequence>") == "braking"
    assert swap(ros, executor, DECIDE_ONCE, battery(0.05)) == "driving"


def test_a_first_tick_waits_for_a_latched_value_that_the_graph_shows(ros):
    """The publisher is frozen for half a second, as a busy one is at boot."""
    peer = ros.spawn_module("harness.peer", "latch", "stop", "ready")
    ready = {"topics": {"ready": {"type": BOOL, "required": True}}}
    waits = f'<Sequence><ScriptCondition code="ready.data"/>{idle("resting")}</Sequence>'
    executor = ros.executor(waits, ready)
    executor.wait_active("resting")
    stays(lambda: executor.is_active("resting"), "the start's own wait passes", 1)
    before = executor.status["instance"]
    ros.write("tree.xml", tree_xml(DECIDE_ONCE))
    ros.write("nodes.yaml", nodes())

    peer.send_signal(signal.SIGSTOP)
    executor.reload()
    stays(lambda: not executor.is_active("driving"), "it does not drive blind")
    peer.send_signal(signal.SIGCONT)

    assert first_branch(executor, before) == "braking"


SAY = {"topic": "speech", "type": "std_msgs/msg/String", "message": {"data": "hello"}}


def test_the_first_tick_of_every_start_sees_what_is_latched_and_is_heard(ros):
    ros.observer.latch("stop", Bool(data=True))
    heard = ros.observer.record("speech", String)
    manifest = nodes() | {"publishers": {"Say": SAY}}
    starts_in_time = 0
    for _ in range(24):
        count = len(heard) + 1
        executor = ros.launch(
            "<Sequence><Say/><IsEmergency/></Sequence>", manifest, ros_args=["-r", "__node:=n"]
        )
        ended = executor.process.wait_log("succeeded|failed")[0]
        loaded, began = (
            float(executor.process.wait_log(rf"\[([\d.]+)\] \S+ {text}")[1])
            for text in ("Loaded tree", "Tree is running")
        )
        # On a busy machine, discovery can outlast the 2.5 s that a start waits for it.
        if began - loaded < 2:
            assert ended == "succeeded"
            wait_for(lambda count=count: len(heard) >= count, "the message of this start")
            starts_in_time += 1
        executor.process.stop()
        if starts_in_time == 4:
            break
    assert starts_in_time == 4


def test_a_required_publisher_holds_the_start_until_it_has_a_subscriber(ros):
    manifest = {"publishers": {"Say": SAY | {"required": True}}}
    executor = ros.executor("<Say/>", manifest, autostart=True)
    executor.wait(lambda: "speech" in executor.status["reason"], "the reason for waiting")
    stays(lambda: executor.status["message"] == "idle", "it waits")
    heard = ros.observer.record("speech", String)
    executor.wait_status("succeeded")
    assert wait_for(lambda: heard, "the message")[0].data == "hello"


def test_a_small_message_with_a_list_is_heard_among_images(ros):
    cameras = ["left", "right"]
    for camera in cameras:
        ros.observer.feed(camera, Image(data=bytes(3_000_000)), BEST_EFFORT, hz=15)
    calm, alarm = DiagnosticArray(), DiagnosticArray(status=[DiagnosticStatus(name="fire")])
    health = ros.observer.latch("health", calm)
    topics = {camera: {"type": "sensor_msgs/msg/Image"} for camera in cameras}
    topics["health"] = {"type": "diagnostic_msgs/msg/DiagnosticArray", "required": True}
    conditions = {
        "IsEmergency": {"when": "len(health.status) > 0"},
        "Sees": {"when": "left.width == right.width", "no_data": "success"},
    }
    tree = f"<ReactiveSequence><Sees/>{FOLLOW}</ReactiveSequence>"
    executor = ros.executor(tree, {"topics": topics, "conditions": conditions})
    executor.wait_active("driving")
    for message, branch in [(alarm, "braking"), (calm, "driving")] * 3:
        health.set(message)
        executor.wait_active(branch, timeout=3)
