"""Parameters as people write them, and changes to them while the node runs."""

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import Int32

from harness import ROOT, action, idle, stays, tree_xml, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}


def arguments(**parameters):
    return [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]


def test_xml_and_empty_lists_on_the_command_line(ros):
    xml = tree_xml(idle("at work: #1"))
    words = arguments(tree_xml=xml, node_files="[]", tree_dirs="[]")
    ros.launch(ros_args=words).wait_active("at work: #1")


def test_an_empty_list_in_a_parameter_file(ros):
    ros.launch(idle("working"), tree_dirs=[], node_files=[]).wait_active("working")


def test_package_urls_without_quotes(ros, monkeypatch):
    ros.write("prefix/share/ament_index/resource_index/packages/my_robot", "")
    ros.write("prefix/share/my_robot/tree.xml", tree_xml("<IsFine/>"))
    ros.write("prefix/share/my_robot/nodes.yaml", {"conditions": {"IsFine": {"when": True}}})
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(ros.folder / "prefix"), prepend=":")
    words = arguments(
        tree_file="package://my_robot/tree.xml", node_files="[package://my_robot/nodes.yaml]"
    )
    ros.launch(ros_args=words).wait_status("succeeded")


def test_the_shipped_parameter_file_has_the_defaults(ros):
    def values(namespace, *words):
        names = ["tick_rate", "tick_on_event", "autostart", "on_finish", "halt_timeout"]
        names += ["tree_id", "groot_port", "groot_address", "use_sim_time"]
        executor = ros.launch(idle("working"), "version: 1", namespace=namespace, ros_args=words)
        executor.wait_active("working")
        client = ros.observer.client(f"{executor.name}/get_parameters", GetParameters)
        return ros.observer.call(client, GetParameters.Request(names=names)).values

    assert values("/a", "--params-file", str(ROOT / "config/bt_executor.yaml")) == values("/b")


def test_tick_rate_takes_effect_at_once(ros):
    beats = ros.observer.record("beat", Int32)
    manifest = {"publishers": {"Beat": {"topic": "beat", "type": "std_msgs/msg/Int32"}}}
    executor = ros.executor("<Beat/>", manifest, on_finish="repeat", tick_rate=0.001)
    executor.wait_status("succeeded")
    stays(lambda: len(beats) <= 1, "it ticks once in 1000 s")
    assert executor.set_parameter("tick_rate", 50).successful
    wait_for(lambda: len(beats) > 10, "ticks at the new rate")


@pytest.mark.parametrize(
    "changes",
    [
        {"tick_rate": 0, "halt_timeout": -1.0, "on_finish": "again", "tree_id": "Nowhere"},
        {"tick_rate": float("nan"), "tree_xml": "<root", "autostart": True, "node_files": 3},
    ],
)
def test_a_bad_change_is_refused_and_disturbs_nothing(ros, changes):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE)
    goal = drive.next_goal()
    for name, value in changes.items():
        result = executor.set_parameter(name, value)
        assert not result.successful
        assert result.reason
    stays(lambda: drive.live == {goal.goal_id}, "the goal runs")
    executor.reload()


def test_manifests_can_be_set_ahead_of_the_tree_that_needs_them(ros):
    drive = ros.action_server("drive")
    executor = ros.executor(idle("resting"))
    assert executor.set_parameter("node_files", [str(ros.write("more.yaml", DRIVE))]).successful
    assert executor.set_parameter("tree_xml", tree_xml('<Drive order="1"/>')).successful
    assert drive.next_goal().message.order == 1

    newer = ros.write("newer.xml", tree_xml('<Drive order="2"/>'))
    assert executor.set_parameter("tree_file", str(newer)).successful
    assert drive.next_goal().message.order == 2


def parameter_file(ros, sections):
    content = {key: {"ros__parameters": values} for key, values in sections.items()}
    return ["--params-file", str(ros.write("sections.yaml", content))]


def test_the_later_of_a_parameter_file_and_an_argument_wins(ros):
    trees = {name: ros.write(f"{name}.xml", tree_xml(idle(name))) for name in ("file", "argument")}
    sections = {f"/{it}/bt_executor": {"tree_file": str(trees["file"])} for it in ("a", "b")}
    file, argument = parameter_file(ros, sections), arguments(tree_file=trees["argument"])
    executors = [
        ros.launch(namespace="/a", ros_args=file + argument),
        ros.launch(namespace="/b", ros_args=argument + file),
    ]
    running = [it.wait(lambda it=it: it.status.get("active"), "a tree") for it in executors]
    assert running == ["argument", "file"]


def test_sections_of_a_parameter_file_match_by_rclcpps_wildcards(ros):
    matching = {
        "/**/bt_executor": {"autostart": False},
        "/*/*/bt_executor": {"tick_rate": 7.0},
        "/fleet/**": {"halt_timeout": 3.0},
        "/fleet/r1/*": {"on_finish": "repeat"},
        "/fleet/**/r1/bt_executor": {"tick_on_event": False},
    }
    others = ["/*", "/*/bt_executor", "bt_executor", "/fleet/*", "/other/**", "/**/executor"]
    sections = matching | {key: {"tree_id": key} for key in others}
    words = parameter_file(ros, sections) + arguments(tree_xml=tree_xml(idle("working")))
    executor = ros.launch(namespace="/fleet/r1", ros_args=words)
    executor.wait(lambda: executor.statuses, "a first status")

    expected = {name: value for values in matching.values() for name, value in values.items()}
    client = ros.observer.client(f"{executor.name}/get_parameters", GetParameters)
    values = ros.observer.call(client, GetParameters.Request(names=list(expected))).values
    assert dict(zip(expected, map(parameter_value_to_python, values), strict=True)) == expected
    stays(lambda: executor.status["message"] == "idle", "it waits for ~/start")


def test_a_misspelt_parameter_is_a_warning_with_the_nearest_name(ros):
    executor = ros.launch(idle("working"), ros_args=arguments(tick_rte=5), auto_start=False)
    executor.wait_active("working")
    executor.process.wait_log(r"WARN.*tick_rte(.|\n)*tick_rate", 5)
    executor.process.wait_log(r"WARN.*auto_start(.|\n)*autostart", 5)
