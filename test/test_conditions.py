"""Conditions on topics: missing and stale data, hysteresis, NaN and QoS."""

import math

import pytest
from rclpy.qos import QoSProfile
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64, String

from harness import BEST_EFFORT, LATCHED, RELIABLE, idle, stays, wait_for

ASK = f"""
    <ReactiveFallback>
      <ReactiveSequence><IsLow/>{idle("answer_yes")}</ReactiveSequence>
      {idle("answer_no")}
    </ReactiveFallback>"""


def nodes(topic=None, **condition):
    """`IsLow`, on the topic `level`."""
    return {
        "topics": {"level": {"topic": "level", "type": "std_msgs/msg/Float64", **(topic or {})}},
        "conditions": {"IsLow": {"when": "level.data < 0.2", **condition}},
    }


def level(value):
    return Float64(data=value)


def keeps(executor, answer, seconds=0.5):
    executor.wait_active(answer)
    stays(lambda: executor.is_active(answer), answer, seconds)


def test_each_node_has_its_own_port_values(ros):
    feed = ros.observer.latch("level", level(0.5))
    tree = f"""
        <ReactiveFallback>
          <ReactiveSequence><IsLow/>{idle("default")}</ReactiveSequence>
          <ReactiveSequence><Condition ID="IsLow" limit="0.4"/>{idle("literal")}</ReactiveSequence>
          <ReactiveSequence><IsLow limit="{{high}}"/>{idle("key")}</ReactiveSequence>
          {idle("none")}
        </ReactiveFallback>"""
    manifest = nodes(ports={"limit": 0.2}, when="level.data < limit")
    executor = ros.executor(tree, manifest | {"blackboard": {"high": 0.6}})
    for value, branch in [(0.5, "key"), (0.3, "literal"), (0.1, "default"), (0.7, "none")]:
        feed.set(level(value))
        executor.wait_active(branch)


# navigation2#4802, navigation2#5041
@pytest.mark.parametrize(
    ("setting", "answer"), [({}, "answer_no"), ({"no_data": "success"}, "answer_yes")]
)
def test_no_data_has_its_own_answer_and_shows_in_the_diagnostics(ros, setting, answer):
    executor = ros.executor(ASK, nodes(**setting))
    executor.wait_active(answer)
    executor.wait_warning("level", "no data")

    other = {"answer_no": (0.1, "answer_yes"), "answer_yes": (0.9, "answer_no")}[answer]
    ros.observer.latch("level", level(other[0]))

    executor.wait_active(other[1])
    executor.wait(lambda: "level" not in executor.warnings, "the warning to clear")


# navigation2#4802
def test_the_first_tick_waits_for_a_required_topic(ros):
    executor = ros.executor("<IsLow/>", nodes({"required": True}), autostart=True)
    executor.wait(lambda: "level" in executor.status["reason"], "the reason for waiting")
    stays(lambda: executor.status["message"] == "idle", "it waits")
    ros.observer.latch("level", level(0.1))
    executor.wait_status("succeeded")


# BehaviorTree.ROS2#112
def test_the_last_value_holds_between_messages_until_max_age(ros):
    feed = ros.observer.feed("level", level(0.9), hz=5)
    executor = ros.executor(ASK, nodes({"max_age": 1.5}, no_data="success"))
    keeps(executor, "answer_no", 2)

    feed.set(None)
    executor.wait_active("answer_yes")
    executor.wait_warning("level", "stale")

    feed.set(level(0.9))
    executor.wait_active("answer_no")


def test_until_holds_the_answer_between_the_two_thresholds(ros):
    feed = ros.observer.latch("level", level(0.5))
    executor = ros.executor(ASK, nodes({"required": True}, until="level.data > 0.9"))
    for value, answer in [(0.5, "no"), (0.1, "yes"), (0.5, "yes"), (0.95, "no"), (0.5, "no")]:
        feed.set(level(value))
        keeps(executor, f"answer_{answer}", 0.3)


def shadowed(ros, **condition):
    """`IsLow` under a branch that keeps it from being ticked, and shows the level itself."""
    tree = f"""
        <ReactiveFallback>
          <ReactiveSequence>
            <ScriptCondition code="busy"/>
            <ReactiveFallback>
              <ReactiveSequence>
                <ScriptCondition code="level.data &lt; 0.2"/>{idle("saw_low")}
              </ReactiveSequence>
              {idle("saw_high")}
            </ReactiveFallback>
          </ReactiveSequence>
          {ASK}
        </ReactiveFallback>"""
    return ros.executor(
        tree, nodes({"required": True}, **condition) | {"blackboard": {"busy": True}}
    )


def test_until_follows_the_data_while_the_node_is_not_reached(ros):
    feed = ros.observer.latch("level", level(0.1))
    executor = shadowed(ros, until="level.data > 0.9")
    executor.wait_active("saw_low")
    feed.set(level(0.5))
    executor.wait_active("saw_high")
    executor.set_blackboard(busy=False)
    executor.wait_active("answer_yes")
    assert "IsLow" not in str(executor.latched("blackboard"))


def test_debounce_follows_the_data_while_the_node_is_not_reached(ros):
    feed = ros.observer.latch("level", level(0.5))
    executor = shadowed(ros, debounce=0.5)
    executor.wait_active("saw_high")
    feed.set(level(0.1))
    keeps(executor, "saw_low", 0.7)
    executor.set_blackboard(busy=False)
    executor.wait_active("answer_yes")
    assert not any("answer_no" in status["active"] for status in executor.statuses)


def test_nan_never_passes_for_a_safe_reading(ros):
    feed = ros.observer.latch("level", level(0.9))
    executor = ros.executor(ASK, nodes(no_data="success"))
    executor.wait_active("answer_no")
    feed.set(level(math.nan))
    executor.wait_active("answer_yes")


def test_min_skips_nan_and_a_scan_with_no_reading_is_no_data(ros):
    feed = ros.observer.latch("scan", LaserScan(ranges=[2.0]))
    manifest = {
        "topics": {"scan": {"topic": "scan", "type": "sensor_msgs/msg/LaserScan"}},
        "conditions": {"IsLow": {"when": "min(scan.ranges) < 0.5", "no_data": "success"}},
    }
    executor = ros.executor(ASK, manifest)
    for blocked in ([math.nan, 0.3, 2.0], [math.nan, math.nan], []):
        feed.set(LaserScan(ranges=[math.nan, math.inf, 2.0]))
        executor.wait_active("answer_no")
        feed.set(LaserScan(ranges=blocked))
        executor.wait_active("answer_yes")


@pytest.mark.parametrize(
    "qos", [RELIABLE, BEST_EFFORT, LATCHED], ids=["reliable", "best", "latched"]
)
def test_the_default_qos_suits_a_publisher_that_comes_later(ros, qos):
    executor = ros.executor(ASK, nodes())
    executor.wait_active("answer_no")
    if qos is LATCHED:
        ros.observer.latch("level", level(0.1))
    else:
        ros.observer.feed("level", level(0.1), qos)
    executor.wait_active("answer_yes")


# BehaviorTree.ROS2#51
def test_a_value_latched_before_the_start_is_there_for_a_node_ticked_later(ros):
    ros.observer.latch("level", level(0.125))
    tree = '<Sequence><Sleep msec="200"/><IsLow/></Sequence>'
    ros.executor(tree, nodes({"required": True})).wait_status("succeeded")


def test_the_default_qos_suits_a_mix_of_publishers(ros):
    ros.observer.latch("level", level(0.1))
    executor = ros.executor(ASK, nodes())
    executor.wait_active("answer_yes")
    ros.observer.feed("level", level(0.9), BEST_EFFORT)
    keeps(executor, "answer_no")


# BehaviorTree.ROS2#95
@pytest.mark.parametrize(
    ("qos", "publisher", "policy"),
    [
        ({"reliability": "reliable"}, BEST_EFFORT, "reliab"),
        ({"durability": "transient_local"}, RELIABLE, "durab"),
    ],
    ids=["reliability", "durability"],
)
def test_a_qos_mismatch_is_named(ros, qos, publisher, policy):
    ros.observer.feed("level", level(0.1), publisher)
    executor = ros.executor(ASK, nodes({"qos": qos}))
    executor.wait_warning("level", "qos", policy)
    keeps(executor, "answer_no")


def test_a_batched_topic_loses_no_message(ros):
    batched = {"type": "std_msgs/msg/Float64", "history": 40, "qos": {"depth": 40, "batch": 0.3}}
    manifest = nodes()
    manifest["topics"]["stream"] = batched
    manifest["conditions"]["HasAll"] = {"when": "len([m for m in stream if m.data > 0]) == 40"}
    stream = ros.observer.publisher("stream", Float64, QoSProfile(depth=40))
    all_in = f"<ReactiveSequence><HasAll/>{idle('all')}</ReactiveSequence>"
    executor = ros.executor(f"<ReactiveFallback>{all_in}{ASK}</ReactiveFallback>", manifest)
    executor.wait_active("answer_no")

    def is_heard():
        stream.publish(level(0.0))
        return executor.latched("blackboard")["values"].get("stream")

    executor.wait(is_heard, "the stream")
    for value in range(1, 41):
        stream.publish(level(float(value)))
    executor.wait_active("all")


def test_a_qos_preset_is_used(ros):
    ros.observer.feed("level", level(0.1), BEST_EFFORT)
    ros.executor(ASK, nodes({"qos": "sensor_data"})).wait_active("answer_yes")
    found = wait_for(lambda: ros.observer.node.get_subscriptions_info_by_topic("level"), "it")
    assert [s.qos_profile.reliability for s in found] == [BEST_EFFORT.reliability]


# BehaviorTree.ROS2#95
def test_a_message_that_cannot_be_decoded_is_dropped_and_later_ones_are_heard(ros):
    manifest = {
        "topics": {"note": {"type": "std_msgs/msg/String", "qos": "reliable"}},
        "conditions": {"IsLow": {"when": "note.data == 'go'"}},
    }
    notes = ros.observer.publisher("note", String)
    executor = ros.executor(ASK, manifest)
    wait_for(notes.get_subscription_count, "the subscription")
    cdr = b"\x00\x01\x00\x00"
    for damaged in (cdr, cdr + b"\xff" * 64, cdr + b"\x03\0\0\0\xff\xfe\0\0"):
        notes.publish(damaged)
    notes.publish(String(data="go"))
    executor.wait_active("answer_yes")


def test_a_tree_can_wait_for_a_fresh_message(ros):
    feed = ros.observer.latch("level", level(0.5))
    fresh = '<WaitValueUpdate entry="{level}"><Script code="count += 1"/></WaitValueUpdate>'
    tree = f'<Repeat num_cycles="2">{fresh}</Repeat>'
    executor = ros.executor(tree, nodes({"required": True}) | {"blackboard": {"count": 0}})
    executor.wait_status("running")
    stays(lambda: executor.status["message"] == "running", "it waits")
    feed.set(level(0.5))
    executor.wait_status("succeeded")


@pytest.mark.parametrize("tick_on_event", [True, False])
def test_a_message_is_seen_before_the_next_period_only_with_tick_on_event(ros, tick_on_event):
    feed = ros.observer.latch("level", level(0.9))
    manifest = nodes({"required": True})
    executor = ros.executor(ASK, manifest, tick_rate=0.01, tick_on_event=tick_on_event)
    executor.wait_active("answer_no")
    feed.set(level(0.1))
    keeps(executor, "answer_yes" if tick_on_event else "answer_no")


def test_text_with_a_bad_byte_is_mended_and_not_cut(ros):
    manifest = {
        "topics": {"note": {"type": "std_msgs/msg/String", "qos": "reliable"}},
        "conditions": {"IsLow": {"when": "note.data == 'go'"}},
    }
    text = b"go\xff away\0"
    notes = ros.observer.publisher("note", String)
    executor = ros.executor(ASK, manifest)

    def heard():
        notes.publish(b"\x00\x01\x00\x00" + len(text).to_bytes(4, "little") + text + bytes(3))
        return executor.latched("blackboard")["values"].get("note")

    assert executor.wait(heard, "the note") == {"data": "go\ufffd away"}
    assert executor.is_active("answer_no")


def test_an_older_message_never_replaces_a_newer_one_among_mixed_publishers(ros):
    """Each kind of publisher has a subscription, so a reliable one is heard several times."""
    counter = ros.observer.publisher("level", Float64, LATCHED)
    for qos in (RELIABLE, BEST_EFFORT):
        ros.observer.publisher("level", Float64, qos)
    counter.publish(level(0.0))
    tree = f"""
        <ReactiveSequence>
          <ScriptCondition code="level.data >= highest"/>
          <Script code="highest := level.data"/>
          <ReactiveFallback>
            <ScriptCondition code="highest == 2000"/>{idle("counting")}
          </ReactiveFallback>
        </ReactiveSequence>"""
    manifest = nodes({"required": True}) | {"blackboard": {"highest": 0.0}}
    executor = ros.executor(tree, manifest, tick_rate=2000)
    executor.wait_active("counting")
    for value in range(1, 2001):
        counter.publish(level(float(value)))
    executor.wait_status("succeeded")
