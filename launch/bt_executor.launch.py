"""Run a behavior tree: ros2 launch bt_executor bt_executor.launch.py tree_file:=… node_files:=…"""

import inspect
from collections.abc import Iterator
from pathlib import Path

import yaml
from ament_index_python import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetLaunchConfiguration
from launch.substitutions import TextSubstitution
from launch.utilities import perform_substitutions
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
    "lifecycle": (bool, "Be a managed node"),
    "remember_halt": (bool, "Whether ~/halt and ~/pause hold across a restart"),
    "state_dir": (str, "Where the ids of live goals, and jobs, are kept"),
    "record_dir": (str, "Where the flight record is kept"),
    "record_max_mb": (int, "The size of the flight record; 0 is off"),
    "groot_port": (int, "The port for Groot2"),
    "groot_address": (str, "The address that Groot2 is served on"),
    "use_sim_time": (bool, "Take time from /clock"),
}

# Each name's default and description.
ARGUMENTS = {
    **{name: ("", description) for name, (_, description) in PARAMETERS.items()},
    "parameters": ("", "The manifests' parameters, as in `low: 0.3, robot: r1`"),
    "params_file": ("", "A parameter file: a path or a package:// URL"),
    "namespace": ("", "The namespace of the node and of the manifests' relative names"),
    "name": ("bt_executor", "The node's name"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
    "respawn": ("false", "Start the node again whenever it ends"),
}
RESPAWN_DELAY = 1.0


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


def manifest_parameters(text: str) -> dict[str, object]:
    """Read a YAML map, whose braces may be left out."""
    values: dict[str, object] = yaml.safe_load(text if text.startswith("{") else f"{{{text}}}")
    for name, value in values.items():
        if value is None:
            raise ValueError(f"parameters: `{name}` has no value: write `name: value`")
    return values


def executor(given: dict[str, str]) -> Node:
    overrides = manifest_parameters(given["parameters"].strip()) | {
        name: value
        for name, (kind, _) in PARAMETERS.items()
        if given[name] and (value := parameter(given[name], kind))
    }
    files = [parameter_file(given["params_file"])] if given["params_file"] else []
    respawn = yaml.safe_load(given["respawn"])
    if respawn not in (True, False):
        raise ValueError(f"respawn: expected true or false, not `{given['respawn']}`")
    return Node(
        package="bt_executor",
        executable="bt_executor",
        name=given["name"],
        namespace=given["namespace"],
        parameters=[*files, overrides] if overrides else files,
        ros_arguments=["--log-level", given["log_level"]],
        output="screen",
        respawn=bool(respawn),
        respawn_delay=RESPAWN_DELAY,
    )


def held_by_launch() -> Iterator[object]:
    """The local variables of the calls through which launch has reached this file.

    All files of a launch share one table of arguments, and launch does not tell a file which
    entries were meant for it. But it visits actions recursively, so its calls hold the context, and
    the actions of each file around this one.
    """
    for call in inspect.stack(0)[1:]:
        values = list(call.frame.f_locals.values())
        if call.filename != __file__ and any(isinstance(v, LaunchContext) for v in values):
            yield from values


def names_in_scope(context: LaunchContext, own: list[DeclareLaunchArgument]) -> Iterator[str]:
    """What this include, the files around it and the command line give. Other includes are out."""
    for actions in held_by_launch():
        for action in actions if isinstance(actions, list) else []:
            if isinstance(action, SetLaunchConfiguration):
                yield perform_substitutions(context, action.name)
            elif isinstance(action, DeclareLaunchArgument) and action not in own:
                yield action.name


def generate_launch_description() -> LaunchDescription:
    # An include reads its file before it sets its arguments.
    contexts = [held for held in held_by_launch() if isinstance(held, LaunchContext)]
    before = dict(contexts[0].launch_configurations) if contexts else {}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]

    def start(context: LaunchContext) -> list[Node]:
        table = context.launch_configurations
        in_scope = set(names_in_scope(context, declarations))
        given = {}
        for name, (default, _) in ARGUMENTS.items():
            value = table.pop(name)
            given[name] = value if name in in_scope else default
            if name in before:
                table[name] = before[name]
        return [executor(given)]

    return LaunchDescription([*declarations, OpaqueFunction(function=start)])
