"""The shipped trees, against the simulated robot."""

import re
import subprocess
import sys

import pytest
import yaml
from rcl_interfaces.srv import ListParameters
from std_srvs.srv import SetBool

from harness import ROOT, binary, stays, use_interfaces

NODES = ROOT / "config/robot.yaml"


@pytest.fixture(autouse=True)
def _interfaces():
    use_interfaces(ROOT / "sim")


class Robot:
    def __init__(self, ros):
        self._observer = ros.observer
        self.process = ros.spawn(sys.executable, ROOT / "sim/robot.py", "--speed=4")

    def set(self, switch, value):
        client = self._observer.client(f"sim/{switch}", SetBool)
        self._observer.call(client, SetBool.Request(data=value))

    def wait_story(self, *steps):
        """Wait until the robot has printed lines that start so, in this order."""
        self.process.wait_log("(?sm)" + ".*".join(f"^{step}" for step in steps))


@pytest.mark.parametrize("tree", ["priority_ladder", "primary_backup", "recovery", "warehouse"])
def test_check_finds_nothing_to_warn_of(tree):
    nodes = ROOT / "config/warehouse.yaml" if tree == "warehouse" else NODES
    command = [binary("bt"), "check", ROOT / f"trees/{tree}.xml", "--nodes", nodes]
    check = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert check.returncode == 0, check.stderr
    assert "warning:" not in check.stdout + check.stderr


def test_the_demo_tells_its_story(ros):
    programs = binary("bt_executor").parent
    demo = ros.spawn(sys.executable, ROOT / "scripts/demo.py", programs, "--speed=4")
    assert demo.wait_exit(90) == 0
    seen = re.findall(r"robot +(started|cancelled|finished) (\w+)", demo.log)
    drives = [verb for verb, server in seen if server == "drive_to"]
    assert drives == [
        *("started", "cancelled"),  # The obstacle.
        *("started", "cancelled"),  # The battery.
        *("started", "finished"),  # To the dock.
        *("started", "cancelled"),  # The button.
        *("started", "finished"),
    ]
    assert [step for step in seen if step[1] != "drive_to"] == [
        (verb, server)
        for server in ("avoid", "charge", "brake")
        for verb in ("started", "cancelled")
    ]
    assert "IsBatteryLow: battery.percentage" in demo.log


def test_the_warehouse_demo_picks_each_item_once(ros):
    programs = binary("bt_executor").parent
    demo = ros.spawn(sys.executable, ROOT / "scripts/demo.py", programs, "warehouse", "--speed=4")
    assert demo.wait_exit(120) == 0
    items = ["bolts", "nuts", "gears", "washers", "springs"]
    assert re.findall(r"robot +started pick (\w+)", demo.log) == items
    story = " ".join(demo.log.split())
    for words in ("has got a goal", "started charge", "is paused", "is served again", "5 picks"):
        assert words in story


def test_the_ladder_stands_still_when_the_brake_is_missing(ros):
    robot = Robot(ros)
    robot.set("emergency", True)
    nodes = yaml.safe_load(NODES.read_text())
    nodes["actions"]["Brake"] |= {"server": "nowhere", "server_timeout": 0.2}
    executor = ros.executor(ROOT / "trees/priority_ladder.xml", nodes)
    executor.wait_active("StandStill")
    stays(lambda: "started" not in robot.process.log, "the robot stands")
    robot.set("emergency", False)
    robot.wait_story("started drive_to ")


def test_primary_and_backup_switch_both_ways(ros):
    robot = Robot(ros)
    executor = ros.executor(ROOT / "trees/primary_backup.xml", NODES, autostart=False)
    robot.set("gps_lost", True)
    executor.start()
    robot.wait_story("started drive_to_backup")
    robot.set("gps_lost", False)
    robot.wait_story("cancelled drive_to_backup", "started drive_to ")
    robot.set("gps_lost", True)
    robot.wait_story("cancelled drive_to ", "started drive_to_backup", "finished drive_to_backup")
    executor.wait_status("succeeded")


def test_recovery_frees_the_robot_and_the_drive_goes_on(ros):
    robot = Robot(ros)
    robot.set("stuck", True)
    executor = ros.executor(ROOT / "trees/recovery.xml", NODES)
    robot.wait_story("aborted.* drive_to", "finished back_up", "finished spin", "finished drive_to")
    executor.wait_status("succeeded")


def test_the_parameter_file_runs_and_names_every_parameter(ros):
    file = ROOT / "config/bt_executor.yaml"
    overrides = [f"tree_file:={ROOT}/trees/priority_ladder.xml", f"node_files:=[{NODES}]"]
    ros_args = ["--params-file", str(file), *(word for o in overrides for word in ("-p", o))]
    ros.launch(ros_args=ros_args).wait_status("idle")
    client = ros.observer.client("bt_executor/list_parameters", ListParameters)
    declared = ros.observer.call(client, ListParameters.Request()).result.names
    assert set(declared) == set(re.findall(r"^    (?:# )?(\w+): ", file.read_text(), re.M))
