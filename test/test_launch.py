"""The launch file, through a stand-in for launch and, where it is installed, through `ros2`."""

import contextlib
import json
import os
import re
import shutil
import signal
import sys

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from harness import ROOT, Executor, action, binary, idle, tree_xml, wait_for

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
    command = [*LAUNCHERS[request.param], "bt_executor"]

    def start(name, *arguments, file="bt_executor.launch.py"):
        def spawn():
            process = ros.spawn(*command, file, *arguments, env=env)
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


def test_a_manifests_parameters_are_set_and_a_killed_node_comes_back(ros, launch):
    drive = ros.action_server("drive")
    tree = ros.write("tree.xml", tree_xml("<Drive/>"))
    declared = {"low": {"default": 0.2}, "robot": {"default": "a"}, "stops": {"default": [1]}}
    nodes = ros.write("nodes.yaml", {"actions": {"Drive": action("drive")}, "parameters": declared})
    values = "parameters:=low: 0.3, robot: '007', stops: [2, 3]"
    arguments = [f"tree_file:={tree}", f"node_files:={nodes}", values, "respawn:=true"]
    executor = launch("/bt_executor", *arguments)
    goal = drive.wait_goal()
    assert parameters(ros, executor, declared) == {"low": 0.3, "robot": "007", "stops": [2, 3]}
    pid = wait_for(lambda: re.search(r"with pid \[(\d+)", executor.process.log), "the pid")[1]
    os.kill(int(pid), signal.SIGKILL)
    assert drive.wait_end(goal) == "cancelled"


PROLOGUE = """
import json, pathlib
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction

def include(file, **arguments):
    path = str(pathlib.Path(__file__).with_name(file + ".launch.py"))
    return IncludeLaunchDescription(path, launch_arguments=arguments.items())

def tell(context):
    print("table", json.dumps(context.launch_configurations), flush=True)

def generate_launch_description():
    return LaunchDescription([%s])
"""
LIKE_NAV2 = {"params_file": "nav2_params.yaml", "autostart": "false", "use_sim_time": "true"}


def write_launch_file(ros, name, actions):
    ros.write(f"share/bt_executor/launch/{name}.launch.py", PROLOGUE % ", ".join(actions))


@pytest.mark.parametrize("order", [1, -1])
def test_includes_neither_take_nor_spoil_each_others_arguments(ros, launch, order):
    declare = "DeclareLaunchArgument({!r}, default_value={!r})".format
    tell = "OpaqueFunction(function=tell)"
    write_launch_file(ros, "nav2", [*(declare(*pair) for pair in LIKE_NAV2.items()), tell])
    own = ros.write("own.yaml", {"/**": {"ros__parameters": {"halt_timeout": 1.5}}})
    includes = [
        f'include("bt_executor", name="a", params_file="{own}", tick_rate="20", autostart="true")',
        'include("nav2")',
        'include("bt_executor", name="b")',
    ]
    write_launch_file(ros, "robot", [declare("tick_rate", "30"), *includes[::order]])
    tree = ros.write("tree.xml", tree_xml(idle("Rest")))
    first = launch("/a", f"tree_file:={tree}", file="robot.launch.py")
    second = Executor(ros.observer, "/b", lambda: first.process, listen=True)

    for executor, tick_rate, halt_timeout in [(first, 20, 1.5), (second, 30, 2.0)]:
        executor.wait_active("Rest")
        expected = {"tick_rate": tick_rate, "halt_timeout": halt_timeout, "use_sim_time": False}
        assert parameters(ros, executor, expected) == expected
    table = json.loads(re.search("table (.*)", first.process.log)[1])
    assert table == LIKE_NAV2 | {"tick_rate": "30", "tree_file": str(tree)}
