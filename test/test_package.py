"""The ROS package: what it depends on, where it refuses to build, and its launch file."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from harness import ROOT, Executor, action, binary, idle, tree_xml


def test_package_xml_names_every_interface_package_that_is_compiled_in_or_shipped():
    declared = {it.text for it in ET.parse(ROOT / "package.xml").iter() if "depend" in it.tag}
    used = set(re.findall(r"ros_env::(\w+)", (ROOT / "src/ros/messages.rs").read_text()))
    for manifest in ROOT.glob("config/*.yaml"):
        used |= set(re.findall(r"type: (\w+)/", manifest.read_text()))
    assert used - declared == {"bt_executor_sim"}, "only the example robot in sim/ is optional"


def test_no_program_has_required_features_for_colcon_to_skip_it_over():
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    [package] = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    programs = [target for target in package["targets"] if target["kind"] == ["bin"]]
    assert {it["name"]: it.get("required-features") for it in programs} == {
        "bt": None,
        "bt_executor": None,
    }


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"ROS_DISTRO": "", "AMENT_PREFIX_PATH": ""}, "ROS 2 is not sourced: run `source "),
        ({"AMENT_PREFIX_PATH": ""}, "ROS 2 is not sourced: run `source "),
        ({"ROS_DISTRO": "humble"}, "supports ROS 2 Jazzy and Kilted, not `humble`"),
        ({"ROS_DISTRO": "lyrical"}, "supports ROS 2 Jazzy and Kilted, not `lyrical`"),
        ({"AMENT_PREFIX_PATH": str(ROOT)}, "has no Rust bindings of `action_msgs`"),
    ],
)
def test_the_build_stops_with_advice_before_the_bindings_can_panic(changes, advice, tmp_path):
    env = {name: value for name, value in (os.environ | changes).items() if value}
    command = ["cargo", "check", "--locked", "-p", "rosidl_runtime_rs", "--target-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert build.returncode != 0
    assert advice in build.stderr
    assert "panicked" not in build.stderr


LAUNCHERS = {"stand-in": [sys.executable, ROOT / "test/harness/launch_stand_in.py"]}
if shutil.which("ros2"):
    LAUNCHERS["ros2"] = ["ros2", "launch", "--noninteractive"]


@pytest.fixture(params=LAUNCHERS)
def launch(ros, request):
    """Lays the package out as colcon does, and starts it through its launch file."""
    ros.write("share/ament_index/resource_index/packages/bt_executor", "")
    shutil.copytree(ROOT / "launch", ros.folder / "share/bt_executor/launch")
    (ros.folder / "lib/bt_executor").mkdir(parents=True)
    (ros.folder / "lib/bt_executor/bt_executor").symlink_to(binary("bt_executor"))
    env = {"AMENT_PREFIX_PATH": f"{ros.folder}:{os.environ['AMENT_PREFIX_PATH']}"}
    command = [*LAUNCHERS[request.param], "bt_executor", "bt_executor.launch.py"]

    def start(name, *arguments):
        def spawn():
            process = ros.spawn(*command, *arguments, env=env)
            # Only SIGINT makes it end its children.
            stack.callback(process.stop)
            return process

        return Executor(ros.observer, name, spawn, listen=True)

    with contextlib.ExitStack() as stack:
        yield start


def parameters(ros, executor, names):
    client = ros.observer.client(f"{executor.name}/get_parameters", GetParameters)
    values = ros.observer.call(client, GetParameters.Request(names=list(names))).values
    return dict(zip(names, map(parameter_value_to_python, values), strict=True))


def test_launch_arguments_become_parameters_and_win_over_the_parameter_file(ros, launch):
    tree = ros.write("my trees/é: #1.xml", tree_xml(idle("Rest")).replace('"Main"', '"007"'))
    manifests = [str(ros.write(name, "version: 1")) for name in ("a b.yaml", "c.yaml")]
    file = {"/**": {"ros__parameters": {"tick_rate": 5.0, "halt_timeout": 1.5}}}
    expected = {
        "tree_file": str(tree),
        "node_files": manifests,
        "tree_id": "007",
        "tree_dirs": [str(ros.folder / "lib")],
        "tick_rate": 50,
        "tick_on_event": False,
        "autostart": False,
        "on_finish": "repeat",
        "state_dir": str(ros.folder / "state"),
        "groot_port": 0,
        "groot_address": "127.0.0.1",
        "use_sim_time": True,
    }
    texts = {name: ", ".join(it) if isinstance(it, list) else it for name, it in expected.items()}
    ros.write("share/bt_executor/p.yaml", file)
    texts |= {"params_file": "package://bt_executor/p.yaml", "namespace": "r1", "name": "brain"}
    executor = launch("/r1/brain", *(f"{name}:={text}" for name, text in texts.items()))
    executor.wait_status("idle")
    expected["halt_timeout"] = 1.5
    assert parameters(ros, executor, expected) == expected
    assert executor.process.stop() == 0


def test_ending_the_launch_cancels_the_goal(ros, launch):
    drive = ros.action_server("drive")
    tree = ros.write("tree.xml", tree_xml("<Drive/>"))
    nodes = ros.write("nodes.yaml", {"actions": {"Drive": action("drive")}})
    executor = launch("/bt_executor", f"tree_file:={tree}", f"node_files:=['{nodes}']")
    goal = drive.wait_goal()
    assert executor.process.stop() == 0
    assert drive.wait_end(goal) == "cancelled"
    assert "process has finished cleanly" in executor.process.log


def test_a_missing_parameter_file_stops_the_launch(launch):
    process = launch("/bt_executor", "params_file:=package://bt_executor/absent.yaml").process
    assert process.wait_exit() == 1
    assert re.search("there is no file .*share/bt_executor/absent.yaml", process.log)


def test_the_log_level_reaches_the_node(ros, launch):
    tree = ros.write("tree.xml", tree_xml(idle("Rest")))
    executor = launch("/bt_executor", f"tree_file:={tree}", "log_level:=warn")
    executor.wait_active("Rest")
    assert executor.process.stop() == 0
    assert not re.search(r"\[INFO\] \[[\d.]+\] \[bt_executor\]", executor.process.log)
