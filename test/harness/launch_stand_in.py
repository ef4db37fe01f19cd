"""`ros2 launch PACKAGE FILE NAME:=VALUE...`, for machines where `launch` is not installed.

It has only the classes that our launch files and their tests use, and refuses keywords that they do
not have. As in launch, all files share one table of arguments, and actions are visited recursively.
"""

import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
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
class TextSubstitution:
    text: str


def perform_substitutions(_context: LaunchContext, parts: list[TextSubstitution]) -> str:
    return "".join(part.text for part in parts)


@dataclass
class LaunchDescription:
    entities: list[Any]

    def visit(self, _context: LaunchContext) -> list[Any]:
        return self.entities


@dataclass(eq=False)
class DeclareLaunchArgument:
    name: str
    default_value: str
    description: str = ""

    def visit(self, context: LaunchContext) -> None:
        context.launch_configurations.setdefault(self.name, self.default_value)


class SetLaunchConfiguration:
    def __init__(self, name: str, value: str) -> None:
        self.name = [TextSubstitution(name)]
        self.value = value

    def visit(self, context: LaunchContext) -> None:
        context.launch_configurations[perform_substitutions(context, self.name)] = self.value


@dataclass
class IncludeLaunchDescription:
    path: str
    launch_arguments: Iterable[Sequence[str]] = ()

    def visit(self, _context: LaunchContext) -> list[Any]:
        description = runpy.run_path(self.path)["generate_launch_description"]()
        return [*(SetLaunchConfiguration(*pair) for pair in self.launch_arguments), description]


@dataclass
class OpaqueFunction:
    function: Callable[[LaunchContext], list[Any] | None]

    def visit(self, context: LaunchContext) -> list[Any] | None:
        return self.function(context)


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
    respawn: bool = False
    respawn_delay: float = 0.0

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

    def run(self, running: list[subprocess.Popen[bytes]], interrupted: threading.Event) -> None:
        with tempfile.TemporaryDirectory() as folder:
            while True:
                process = subprocess.Popen(self.command(Path(folder)))
                running.append(process)
                print(f"process started with pid [{process.pid}]", flush=True)
                code = process.wait()
                print("process has " + (f"died with {code}" if code else "finished cleanly"))
                if not self.respawn or interrupted.wait(self.respawn_delay):
                    return


MODULES: dict[str, list[Any]] = {
    "launch": [LaunchContext, LaunchDescription],
    "launch.actions": [
        DeclareLaunchArgument,
        IncludeLaunchDescription,
        OpaqueFunction,
        SetLaunchConfiguration,
    ],
    "launch.substitutions": [TextSubstitution],
    "launch.utilities": [perform_substitutions],
    "launch_ros": [],
    "launch_ros.actions": [Node],
    "launch_ros.parameter_descriptions": [ParameterValue],
}


def nodes_of(entity: Any, context: LaunchContext) -> list[Node]:
    if isinstance(entity, Node):
        return [entity]
    children = entity.visit(context) or []
    return [node for child in children for node in nodes_of(child, context)]


def main(package: str, file: str, *arguments: str) -> None:
    for name, members in MODULES.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update({member.__name__: member for member in members})
    path = str(get_package_share_path(package) / "launch" / file)
    include = IncludeLaunchDescription(path, [argument.split(":=", 1) for argument in arguments])
    running: list[subprocess.Popen[bytes]] = []
    interrupted = threading.Event()

    def interrupt(number: int, _frame: object) -> None:
        interrupted.set()
        for process in running:
            process.send_signal(number)

    signal.signal(signal.SIGINT, interrupt)
    nodes = nodes_of(include, LaunchContext({}))
    threads = [threading.Thread(target=node.run, args=(running, interrupted)) for node in nodes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
