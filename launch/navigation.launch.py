"""Nav2's stock navigation_launch.py, with bt_executor's bt_navigator in the place of Nav2's.

It takes the same arguments. The installed file is what runs, so this suits every distribution.
"""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchDescriptionSource
from launch.actions import GroupAction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import LoadComposableNodes, Node
from launch_ros.descriptions import ComposableNode

THEIRS = "nav2_bt_navigator"
OURS = "bt_executor"


def node(*, package: Any = None, **options: Any) -> Node:
    return Node(package=OURS if package == THEIRS else package, **options)


def composable_node(*, package: Any, plugin: Any, **options: Any) -> Any:
    """No container can load a Rust node, so ours is a process."""
    if package != THEIRS:
        return ComposableNode(package=package, plugin=plugin, **options)
    options.pop("extra_arguments", None)
    return Node(package=OURS, executable="bt_navigator", output="screen", **options)


def load_composable_nodes(
    *, composable_node_descriptions: Sequence[Any], condition: Any = None, **options: Any
) -> GroupAction:
    processes = [item for item in composable_node_descriptions if isinstance(item, Node)]
    components = [item for item in composable_node_descriptions if not isinstance(item, Node)]
    load = LoadComposableNodes(composable_node_descriptions=components, **options)
    return GroupAction([load, *processes], condition=condition, scoped=False)


def included_source(file: Any) -> LaunchDescriptionSource:
    if isinstance(file, str) and Path(file).name == "navigation_launch.py":
        return LaunchDescriptionSource(swapped("navigation_launch.py"))
    return PythonLaunchDescriptionSource(file)


def swapped(name: str) -> LaunchDescription:
    """Run a launch file of nav2_bringup, with the classes that it has imported replaced."""
    file = Path(get_package_share_directory("nav2_bringup"), "launch", name)
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"cannot import {file}")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    vars(module).update(
        Node=node,
        ComposableNode=composable_node,
        LoadComposableNodes=load_composable_nodes,
        PythonLaunchDescriptionSource=included_source,
    )
    return module.generate_launch_description()


def generate_launch_description() -> LaunchDescription:
    return swapped("navigation_launch.py")
