"""`ros2 launch PACKAGE FILE NAME:=VALUE...`, for machines where `launch` is not installed.

It has only the classes that our launch files use, and refuses keywords that they do not have.
"""

import runpy
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml
from ament_index_python import get_package_prefix, get_package_share_path


@dataclass
class LaunchContext:
    launch_configurations: dict[str, str]


@dataclass
class LaunchDescription:
    entities: list[Any]


@dataclass
class DeclareLaunchArgument:
    name: str
    default_value: str
    description: str


@dataclass
class OpaqueFunction:
    function: Callable[[LaunchContext], list[Any]]


@dataclass
class TextSubstitution:
    text: str


@dataclass
class ParameterValue:
    """A plain value must have the type already. Substitutions are converted to it."""

    value: Any
    value_type: type

    def evaluate(self) -> Any:
        value = self.value
        if isinstance(value, list):
            text = "".join(part.text for part in value)
            value = yaml.safe_load(text) if self.value_type is bool else self.value_type(text)
        if not isinstance(value, self.value_type):
            raise TypeError(f"{value!r} is not of type {self.value_type.__name__}")
        return value


@dataclass
class Node:
    package: str
    executable: str
    name: str
    namespace: str
    parameters: Sequence[Path | dict[str, Any]]
    ros_arguments: Sequence[str]
    output: str

    def command(self, folder: Path) -> list[str]:
        """As launch_ros has it: a dict becomes a file, keyed by the node's full name."""
        program = Path(get_package_prefix(self.package), "lib", self.package, self.executable)
        words = [str(program), "--ros-args", *self.ros_arguments, "-r", f"__node:={self.name}"]
        key = "/**"
        if self.namespace:
            namespace = "/" + self.namespace.strip("/")
            words += ["-r", f"__ns:={namespace}"]
            key = f"{namespace}/{self.name}"
        for number, source in enumerate(self.parameters):
            if isinstance(source, dict):
                values = {
                    name: value.evaluate() if isinstance(value, ParameterValue) else value
                    for name, value in source.items()
                }
                source = folder / f"{number}.yaml"
                source.write_text(yaml.safe_dump({key: {"ros__parameters": values}}))
            words += ["--params-file", str(source)]
        return words


MODULES: dict[str, list[type]] = {
    "launch": [LaunchContext, LaunchDescription],
    "launch.actions": [DeclareLaunchArgument, OpaqueFunction],
    "launch.substitutions": [TextSubstitution],
    "launch_ros": [],
    "launch_ros.actions": [Node],
    "launch_ros.parameter_descriptions": [ParameterValue],
}


def nodes_of(entities: list[Any], context: LaunchContext) -> list[Node]:
    nodes = []
    for entity in entities:
        if isinstance(entity, DeclareLaunchArgument):
            context.launch_configurations.setdefault(entity.name, entity.default_value)
        elif isinstance(entity, OpaqueFunction):
            nodes += nodes_of(entity.function(context), context)
        else:
            nodes.append(entity)
    return nodes


def main(package: str, file: str, *arguments: str) -> int:
    for name, classes in MODULES.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update({kind.__name__: kind for kind in classes})
    launch_file = runpy.run_path(str(get_package_share_path(package) / "launch" / file))
    context = LaunchContext(dict(argument.split(":=", 1) for argument in arguments))
    (node,) = nodes_of(launch_file["generate_launch_description"]().entities, context)
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(node.command(Path(folder)))
        signal.signal(signal.SIGINT, lambda number, _frame: process.send_signal(number))
        code = process.wait()
    print("process has finished cleanly" if code == 0 else f"process has died with {code}")
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
