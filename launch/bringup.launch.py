"""Nav2's stock bringup_launch.py, with bt_executor's bt_navigator in the place of Nav2's."""

import runpy
from pathlib import Path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    navigation = runpy.run_path(str(Path(__file__).with_name("navigation.launch.py")))
    return navigation["swapped"]("bringup_launch.py")
