"""Mistakes are reported with their place, before anything is sent."""

import re

import pytest

from harness import action, stays, tree_xml

DRIVE = {"actions": {"Drive": action("drive")}}
MANIFEST = """\
topics:
  battery: {topic: battery, type: sensor_msgs/msg/BatteryState, max_age: 1.0}
conditions:
  IsLow:
    when: battery.percentage < 0.2
actions:
  Drive:
    server: drive
    type: test_msgs/action/Fibonacci
    ports: {order: null}
    goal: {order: "{order}"}
publishers:
  Say:
    topic: text
    type: test_msgs/msg/Strings
    message: {bounded_string_value: hello}
  Count:
    topic: numbers
    type: test_msgs/msg/Arrays
    message: {uint8_values: [1, 2, 3]}
"""
TREE = """\
<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequence>
      <Drive order="1"/>
      <IsLow/>
      <Say/>
      <Count/>
    </Sequence>
  </BehaviorTree>
</root>
"""


def refusal(executor):
    assert executor.process.wait_exit() == 1
    assert "panicked" not in executor.process.log
    return executor.process.log


def message_at(log, place):
    """The errors that point at a place, without the source lines that they quote."""
    errors = [error for error in log.split("[ERROR]")[1:] if place in error]
    assert errors, f"no error at {place}"
    return re.sub(r"(?m)^ *\d* \|.*$", "", "".join(errors))


def test_the_files_that_the_cases_spoil_are_good(ros):
    ros.executor(TREE, MANIFEST).wait_active("Drive")


@pytest.mark.parametrize(
    ("good", "bad", "line", "hint"),
    [
        ("</Sequence>", "</Sequense>", 8, "does not match <Sequence>"),
        ("<IsLow/>", "<IsLo/>", 5, "mean `IsLow`"),
        ('order="1"', 'order="1" ordr="2"', 4, "mean `order`"),
        (' order="1"', "", 4, "needs the port `order`"),
        ('order="1"', 'order="far"', 4, "`far` does not fit `int32`"),
        ('order="1"', 'order="3000000000"', 4, "`3000000000` does not fit `int32`"),
        ('order="1"', 'order="1.5"', 4, "`1.5` does not fit `int32`"),
        ('order="1"', 'order="{battery.percentag}"', 4, "mean `percentage`"),
        ("<Say/>", '<ScriptCondition code="battery.voltag > 1"/>', 6, "mean `voltage`"),
        ("<Say/>", '<Script code="a := ("/>', 6, "expected a value"),
    ],
)
def test_a_mistake_in_the_tree(ros, good, bad, line, hint):
    log = refusal(ros.launch(TREE.replace(good, bad), MANIFEST))
    assert hint in message_at(log, f"tree.xml:{line}:")


@pytest.mark.parametrize(
    ("good", "bad", "line", "hint"),
    [
        ("server: drive", "server: drive: fast", 8, "malformed YAML"),
        ("max_age", "maxage", 2, "mean `max_age`"),
        ("max_age: 1.0", "max_age: -1", 2, "expected seconds"),
        ("BatteryState", "BateryState", 2, "mean `sensor_msgs/msg/BatteryState`"),
        ("sensor_msgs", "sensr_msgs", 2, "mean `sensor_msgs/msg/BatteryState`"),
        ("action/Fibonacci", "msg/Strings", 9, "`action` type"),
        ("battery.percentage", "battery.percentge", 5, "mean `percentage`"),
        ("goal: {order:", "goal: {ordre:", 11, "mean `order`"),
        ("server: drive", "server: not a name", 8, "not a valid ROS name"),
        ("hello", "x" * 23, 16, "does not fit `string<=22`"),
        ("[1, 2, 3]", "[1, 2]", 20, "a list of 2 does not fit `uint8[3]`"),
        ("[1, 2, 3]", "[1, 2, 256]", 20, "`256` does not fit `uint8`"),
    ],
)
def test_a_mistake_in_the_manifest(ros, good, bad, line, hint):
    log = refusal(ros.launch(TREE, MANIFEST.replace(good, bad)))
    assert hint in message_at(log, f"nodes.yaml:{line}:")


@pytest.mark.parametrize(
    ("parameters", "hint"),
    [
        ({"tree_file": "/no/such/tree.xml"}, "/no/such/tree.xml"),
        ({"tree_file": "package://no_such_package/tree.xml"}, "no_such_package"),
        ({"tree_file": ""}, "tree_file"),
        ({"node_files": ["/no/such/nodes.yaml"]}, "/no/such/nodes.yaml"),
        ({"tree_id": "Mian"}, "Main"),
        ({"tick_rate": 0}, "tick_rate"),
        ({"tick_rate": "fast"}, "tick_rate"),
        ({"on_finish": "quit"}, "on_finish"),
        ({"halt_timeout": -1.0}, "halt_timeout"),
    ],
    ids=str,
)
def test_a_mistake_in_the_parameters(ros, parameters, hint):
    tree = ros.write("tree.xml", tree_xml("<AlwaysSuccess/>"))
    assert hint in refusal(ros.launch(**{"tree_file": str(tree)} | parameters))


def test_a_late_mistake_keeps_the_early_goal_from_being_sent(ros):
    drive = ros.action_server("drive")
    refusal(ros.launch(TREE.replace("<Count/>", "<Cuont/>"), MANIFEST))
    stays(lambda: not drive.requests, "nothing is sent")


def test_an_error_in_a_tick_halts_the_tree_and_cancels_its_goals(ros):
    drive = ros.action_server("drive")
    tree = """
        <ReactiveSequence>
          <ScriptCondition code="armed ? never_set > 0 : true"/>
          <Drive/>
        </ReactiveSequence>"""
    executor = ros.executor(tree, DRIVE | {"blackboard": {"armed": False}})
    goal = drive.next_goal()

    executor.set_blackboard(armed=True)

    assert drive.wait_end(goal) == "cancelled"
    assert "never_set" in executor.wait_status("error")["reason"]
    executor.process.wait_log(r"(?s)ERROR.*tree\.xml:4")
    executor.set_blackboard(armed=False)
    executor.start()
    drive.next_goal()


def test_a_value_that_does_not_fit_at_run_time_is_an_error_and_is_not_sent(ros):
    drive = ros.action_server("drive", duration=0)
    tree = '<Sequence><Drive/><Script code="n := 3000000000"/><Drive order="{n}"/></Sequence>'
    executor = ros.executor(tree, DRIVE)
    assert "order" in executor.wait_status("error")["reason"]
    stays(lambda: len(drive.requests) == 1, "it is not sent")


def test_a_design_mistake_is_logged_at_load_and_the_tree_still_runs(ros):
    drive = ros.action_server("drive")
    tree = """
        <ReactiveFallback>
          <Sequence><ScriptCondition code="true"/><Drive/></Sequence>
        </ReactiveFallback>"""
    executor = ros.executor(tree, DRIVE)
    executor.process.wait_log(r"(?s)WARN.*is checked only once.*tree\.xml:4.*recheck_guards")
    drive.next_goal()
