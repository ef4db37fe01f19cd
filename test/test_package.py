"""The ROS package: what it depends on, and its programs."""

import json
import re
import subprocess
import xml.etree.ElementTree as ET

from harness import ROOT


def test_package_xml_names_every_interface_package_that_is_compiled_in_or_shipped():
    declared = {it.text for it in ET.parse(ROOT / "package.xml").iter() if "depend" in it.tag}
    used = set(re.findall(r"ros_env::(\w+)", (ROOT / "src/ros/messages.rs").read_text()))
    for manifest in ROOT.glob("config/*.yaml"):
        used |= set(re.findall(r"type: (\w+)/", manifest.read_text()))
    optional = {"bt_executor_sim", "btcpp_ros2_interfaces"}
    assert used - declared == optional, "only sim/ and execute_tree.yaml need more"


def test_no_program_has_required_features_for_colcon_to_skip_it_over():
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    [package] = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    programs = [target for target in package["targets"] if target["kind"] == ["bin"]]
    assert {it["name"]: it.get("required-features") for it in programs} == {
        "bt": None,
        "bt_executor": None,
        "bt_navigator": None,
    }
