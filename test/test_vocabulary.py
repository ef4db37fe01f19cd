"""A manifest's parameters and constants, `Log`, and the nodes of config/ros.yaml."""

import sys
import time

import pytest
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from std_msgs.msg import Bool
from visualization_msgs.msg import Marker

from harness import ROOT, action, idle, wait_for

PARAMETERS = {
    "low": {"default": 0.2, "min": 0.05, "max": 0.5, "description": "Dock below this charge"},
    "laps": {"default": 3, "min": 1},
    "robot": {"default": "{namespace}"},
    "stops": {"default": ["a", "b"]},
}
TREE = f"""
    <ReactiveFallback>
      <ReactiveSequence><ScriptCondition code="0.3 &lt; low"/>{idle("dock")}</ReactiveSequence>
      {idle("work")}
    </ReactiveFallback>"""


def ask(ros, executor, service, service_type, **request):
    client = ros.observer.client(f"{executor.name}/{service}", service_type)
    return ros.observer.call(client, service_type.Request(**request))


def get(ros, executor, name):
    return ask(ros, executor, "get_parameters", GetParameters, names=[name]).values[0]


def test_parameters_are_listed_described_checked_and_logged(ros):
    executor = ros.executor(TREE, {"parameters": PARAMETERS}, namespace="/fleet/r1", laps=5)
    executor.wait_active("work")
    assert PARAMETERS.keys() < set(
        ask(ros, executor, "list_parameters", ListParameters).result.names
    )
    assert get(ros, executor, "laps").integer_value == 5
    assert get(ros, executor, "robot").string_value == "fleet/r1"
    described = ask(ros, executor, "describe_parameters", DescribeParameters, names=["low", "laps"])
    low, laps = described.descriptors
    assert low.description == "Dock below this charge"
    assert [(r.from_value, r.to_value) for r in low.floating_point_range] == [(0.05, 0.5)]
    assert laps.integer_range[0].from_value == 1

    for name, value, reason in [
        ("low", 0.6, "must be at most 0.5"),
        ("low", "high", "takes a number"),
        ("low", float("nan"), "takes a number"),
        ("laps", 2.5, "takes a whole number"),
        ("stops", [1], "takes a list of texts"),
        ("lwo", 0.4, "did you mean `low`"),
    ]:
        assert reason in executor.set_parameter(name, value).reason
    assert "is a parameter" in executor.set_blackboard(low=0.4)[0].reason
    assert executor.is_active("work")

    assert executor.set_parameter("low", 0.4).successful
    executor.wait_active("dock")
    executor.wait(lambda: "Parameter low = 0.4 (was 0.2)" in executor.process.log, "the log")
    assert "there is no parameter" not in executor.process.log


def test_a_parameter_names_a_server_and_a_topic_at_each_load(ros):
    manifest = {
        "parameters": {"robot": {"default": "nobody"}},
        "topics": {"go": {"topic": "/{robot}/go", "type": "std_msgs/msg/Bool", "required": True}},
        "actions": {"Drive": action("/{robot}/drive")},
    }
    left, right = ros.action_server("/left/drive"), ros.action_server("/right/drive")
    ros.observer.latch("/left/go", Bool(data=True))
    tree = '<Sequence><ScriptCondition code="go.data"/><Drive/></Sequence>'
    executor = ros.executor(tree, manifest, robot="left")
    goal = left.next_goal()

    assert executor.set_parameter("robot", "right").successful
    assert executor.trigger("reload").success
    assert left.wait_end(goal) == "cancelled"
    executor.wait(lambda: "/right/go" in executor.status["reason"], "the wait for the new topic")
    ros.observer.latch("/right/go", Bool(data=True))
    right.next_goal()


def test_a_reload_keeps_what_was_set_while_it_fits(ros):
    tree = '<Sequence><Log message="{low} {laps} {stops}"/><Sleep msec="900000"/></Sequence>'
    executor = ros.executor(tree, {"parameters": PARAMETERS})
    assert executor.set_parameter("low", 0.4).successful
    assert executor.set_parameter("laps", 9).successful
    changed = {
        "low": {"default": 0.1},
        "laps": {"default": 2, "max": 4},
        "stops": {"default": ["c"]},
    }
    ros.write("nodes.yaml", {"parameters": changed})
    executor.reload()
    executor.wait_event(kind="log", message='0.4 2 ["c"]')
    assert get(ros, executor, "robot").type == 0
    executor.wait(lambda: "`laps` must be at most 4" in executor.process.log, "the warning")


@pytest.mark.parametrize(
    ("declared", "given", "error"),
    [
        (PARAMETERS, {"low": 0.9}, "`low` must be at most 0.5, not 0.9"),
        (PARAMETERS | {"tick_rate": {"default": 1}}, {}, "has a parameter `tick_rate` already"),
    ],
)
def test_a_wrong_parameter_stops_the_start(ros, declared, given, error):
    process = ros.launch(TREE, {"parameters": declared}, **given).process
    wait_for(lambda: not process.alive, "the exit")
    assert process.popen.returncode == 1
    assert error in process.log


def test_log_reaches_rosout_and_the_events_with_ros_time(ros):
    lines = ros.observer.record("/rosout", Log)
    tree = """
        <Fallback>
          <ScriptCondition name="enough" code="len(stops) > 2"/>
          <Sequence>
            <Log name="complain" level="warn" message="{{100%}} {reason()}, {stops[9]}"/>
            <Log message="{now()}"/>
          </Sequence>
        </Fallback>"""
    executor = ros.executor(tree, {"blackboard": {"stops": [1]}})
    text = "{100%} enough: len(stops) = 1, not > 2, (no value)"
    executor.wait_event(kind="log", name="complain", level="warn", message=text)
    assert wait_for(lambda: [line for line in lines if line.msg == text], "/rosout")[0].level == 30
    now = float(executor.wait_event(kind="log", level="info")["message"])
    assert now == pytest.approx(time.time(), abs=60)


def test_constants_and_poses_fill_a_message(ros):
    markers = ros.observer.record("/marker", Marker)
    message = {
        "type": "{shape}",
        "action": "{id > 1 ? DELETE : ADD}",
        "id": "DOCK",
        "text": "SPHERE {text(pi, 2)}",
        "pose": "{pose(1, 2, pi)}",
    }
    show = {"topic": "marker", "type": "visualization_msgs/msg/Marker", "required": True}
    nodes = {
        "constants": {"DOCK": 7},
        "blackboard": {"next": "CYLINDER"},
        "publishers": {"Show": show | {"ports": {"shape": None, "id": 0}, "message": message}},
    }
    ros.executor(
        '<Sequence><Show shape="SPHERE" id="DOCK"/><Show shape="{next}"/></Sequence>', nodes
    )
    wait_for(lambda: len(markers) == 2, "two markers")
    sent = [(marker.type, marker.action, marker.id, marker.text) for marker in markers]
    assert sent == [
        (Marker.SPHERE, Marker.DELETE, 7, "SPHERE 3.14"),
        (Marker.CYLINDER, Marker.ADD, 7, "SPHERE 3.14"),
    ]
    assert (markers[0].pose.position.y, markers[0].pose.orientation.z) == (2, 1)


CAMERA = """
import rclpy
from rclpy.lifecycle import LifecycleNode
rclpy.init()
node = LifecycleNode("camera")
for name, value in dict(gain=1.5, width=640, auto=False, serial="a", roi=[1, 2]).items():
    node.declare_parameter(name, value)
rclpy.spin(node)
"""


def test_the_shipped_nodes_reach_another_node(ros):
    ros.spawn(sys.executable, "-c", CAMERA, label="camera")
    sets = [
        'param="gain" value="2" type="double"',
        'param="width" value="320"',
        'param="auto" value="true"',
        'param="serial" value="007" type="string"',
    ]
    names = ["gain", "width", "auto", "serial", "roi"]
    gets = [f'<GetParam node="camera" param="{name}" value="{{{name}}}"/>' for name in names]
    seen = ", ".join([*names, "before", "after", "len(why) > 0"])
    tree = f"""
        <Sequence>
          <RetryUntilSuccessful num_attempts="10">
            <GetLifecycleState node="camera" state="{{before}}"/>
          </RetryUntilSuccessful>
          {"".join(f'<SetParam node="camera" {ports}/>' for ports in sets)}
          {"".join(gets)}
          <Inverter><GetParam node="camera" param="nothing" value="{{nothing}}"/></Inverter>
          <Inverter><SetParam node="camera" param="gain" value="x" refusal="{{why}}"/></Inverter>
          <SetLifecycleState node="camera" transition="configure"/>
          <SetLifecycleState node="camera" transition="activate"/>
          <GetLifecycleState node="camera" state="{{after}}"/>
          <Log message="{{[{seen}]}} {{nothing}}"/>
        </Sequence>"""
    executor = ros.executor(tree, ROOT / "config/ros.yaml")
    executor.wait(lambda: executor.status["message"] not in ("idle", "running"), "the end")
    assert executor.status["message"] == "succeeded", executor.status
    expected = '[2.0,320,true,"007",[1,2],"unconfigured","active",1.0] (no value)'
    assert executor.wait_event(kind="log")["message"] == expected
