"""Run a behavior tree: ros2 launch bt_executor bt_executor.launch.py tree_file:=… node_files:=…"""

from pathlib import Path

from ament_index_python import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# Each becomes the parameter of the same name. One that is left out keeps its value from
# params_file, or else the node's default.
PARAMETERS = {
    "tree_file": (str, "The tree: a path or a package:// URL"),
    "node_files": (list, "The manifests, with commas between them"),
    "tree_id": (str, "The tree to run, where the file has several"),
    "tree_dirs": (list, "Folders of subtrees, with commas between them"),
    "tick_rate": (float, "Ticks a second"),
    "tick_on_event": (bool, "Also tick at once when an input changes or a goal ends"),
    "autostart": (bool, "With false, wait for the service ~/start"),
    "on_finish": (str, "stop, repeat or exit"),
    "halt_timeout": (float, "The longest wait, in seconds, for a cancelled goal to end"),
    "state_dir": (str, "Where the ids of live goals are kept"),
    "groot_port": (int, "The port for Groot2"),
    "groot_address": (str, "The address that Groot2 is served on"),
    "use_sim_time": (bool, "Take time from /clock"),
}


def parameter(text: str, kind: type) -> object:
    """Read an argument. A list is `a,b` or `[a, b]`."""
    if kind is list:
        items = (item.strip().strip("'\"") for item in text.strip("[]").split(","))
        return [item for item in items if item]
    return ParameterValue(text if kind is str else [TextSubstitution(text=text)], value_type=kind)


def parameter_file(location: str) -> Path:
    """Find a path or a package:// URL. launch_ros would pass over a missing file with a warning."""
    path = Path(location).expanduser()
    if location.startswith("package://"):
        package, _, rest = location.removeprefix("package://").partition("/")
        path = get_package_share_path(package) / rest
    if not path.is_file():
        raise FileNotFoundError(f"params_file: there is no file {path}")
    return path.absolute()


def executor(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    overrides = {
        name: value
        for name, (kind, _) in PARAMETERS.items()
        if given[name] and (value := parameter(given[name], kind))
    }
    files = [parameter_file(given["params_file"])] if given["params_file"] else []
    return [
        Node(
            package="bt_executor",
            executable="bt_executor",
            name=given["name"],
            namespace=given["namespace"],
            parameters=[*files, overrides] if overrides else files,
            ros_arguments=["--log-level", given["log_level"]],
            output="screen",
        )
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        *((name, "", description) for name, (_, description) in PARAMETERS.items()),
        ("params_file", "", "A parameter file: a path or a package:// URL"),
        ("namespace", "", "The namespace of the node and of the manifests' relative names"),
        ("name", "bt_executor", "The node's name"),
        ("log_level", "info", "debug, info, warn, error or fatal"),
    ]
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=executor)])
