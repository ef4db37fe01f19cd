"""One private ROS domain and everything that runs in it."""

import contextlib
import fcntl
import itertools
import os
import random
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from test_msgs.action import Fibonacci

from .executor import Executor, Json, tree_xml
from .observer import Observer
from .paths import ROOT, binary
from .process import Process
from .protocol import ActionScript, FaultScript, RaceScript, ServiceScript
from .records import check_replays
from .servers import ActionServer, Server, ServiceServer

DOMAINS = range(20, 80)


@contextlib.contextmanager
def private_domain() -> Iterator[int]:
    """Hold a domain id that no other user of this harness on this machine has."""
    locks = Path(tempfile.gettempdir()) / f"bt_executor_domains_{Path.home().name}"
    locks.mkdir(exist_ok=True)
    for domain in random.sample(DOMAINS, len(DOMAINS)):
        with (locks / str(domain)).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return
    raise RuntimeError("every domain id is taken")


class Ros(contextlib.AbstractContextManager["Ros"]):
    """Starts processes in a domain, keeps their files in `folder`, and ends them on exit.

    It then replays the record of each executor, and fails if one does anything else than it did.
    """

    def __init__(self, domain: int, folder: Path) -> None:
        os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        self.domain = domain
        self.folder = folder
        self.observer = Observer(domain)
        self._processes: list[Process] = []
        self._servers: list[Server] = []
        self._numbers = itertools.count(1)

    def __exit__(self, error: object, *_details: object) -> None:
        # Executors go first, while their servers can still confirm the cancels.
        serving = [server.process for server in self._servers]
        for process in self._processes:
            if process not in serving:
                process.close()
        for server in self._servers:
            server.close()
        for process in serving:
            process.close()
        self.observer.close()
        if not error:
            check_replays(self.records)

    @property
    def records(self) -> Path:
        """Where its executors keep their flight records."""
        return self.folder / "ros/bt_executor/records"

    @property
    def env(self) -> dict[str, str]:
        """The environment of a program in this domain."""
        return os.environ | {
            "ROS_DOMAIN_ID": str(self.domain),
            "ROS_HOME": str(self.folder / "ros"),
        }

    def write(self, name: str, content: str | Json) -> Path:
        """Write text, or a dict as YAML, to a file in the folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        path.write_text(text, encoding="utf-8")
        return path

    def spawn(
        self,
        *command: str | Path,
        label: str = "",
        env: Mapping[str, str] | None = None,
        piped: bool = False,
        stallable: bool = False,
    ) -> Process:
        """Start any program in this domain."""
        log = self.folder / f"{next(self._numbers)}-{label or Path(command[0]).name}.log"
        env = {**self.env, **(env or {})}
        self._processes.append(Process(command, env, log, piped=piped, stallable=stallable))
        return self._processes[-1]

    def spawn_module(
        self, module: str, *arguments: str, label: str = "", via: Sequence[str] = ()
    ) -> Process:
        """Start a Python module of `test`, with its stdin and stdout piped."""
        path = os.pathsep.join(filter(None, [str(ROOT / "test"), os.environ.get("PYTHONPATH")]))
        command = [*via, sys.executable, "-m", module, *arguments]
        return self.spawn(*command, label=label or module, env={"PYTHONPATH": path}, piped=True)

    def launch(
        self,
        tree: str | Path | None = None,
        manifest: str | Json | Path | None = None,
        *,
        namespace: str = "",
        ros_args: Sequence[str] = (),
        listen: bool = True,
        via: Sequence[str] = (),
        stallable: bool = False,
        **parameters: Any,
    ) -> Executor:
        """Start an executor, and wait for nothing.

        `tree` is a file, or XML for `tree_xml()`, which goes to `tree.xml`. `manifest` is a file,
        or text or a dict, which goes to `nodes.yaml`. `via` is a command to run it under.
        Other keywords are the node's parameters.
        """
        if isinstance(tree, str):
            tree = self.write("tree.xml", tree_xml(tree))
        if isinstance(manifest, str | dict):
            manifest = self.write("nodes.yaml", manifest)
        if tree:
            parameters["tree_file"] = str(tree)
        if manifest:
            parameters["node_files"] = [str(manifest)]
        arguments = ["--ros-args", "-r", f"__ns:={namespace or '/'}", *ros_args]
        if parameters:
            name = f"parameters-{next(self._numbers)}.yaml"
            file = self.write(name, {"/**": {"ros__parameters": parameters}})
            arguments += ["--params-file", str(file)]
        return Executor(
            self.observer,
            f"{namespace}/bt_executor",
            lambda: self.spawn(*via, binary("bt_executor"), *arguments, stallable=stallable),
            listen=listen,
        )

    def executor(
        self,
        tree: str | Path | None = None,
        manifest: str | Json | Path | None = None,
        **options: Any,
    ) -> Executor:
        """As `launch`, but wait until the executor is heard.

        Unless `autostart` is given, the tree is started only then, so that no event is missed.
        """
        held: Json = {"autostart": False} | options
        executor = self.launch(tree, manifest, **held)
        executor.wait(lambda: executor.statuses or not executor.process.alive, "a first status")
        assert executor.statuses, f"the executor has ended:\n{executor.process.log}"
        if "autostart" not in options:
            executor.start()
        return executor

    def action_server(
        self, name: str, interface: Any = Fibonacci, *, via: Sequence[str] = (), **script: Any
    ) -> ActionServer:
        """Start an rclpy action server that follows an `ActionScript`, under the command `via`."""
        process = self._spawn_server(name, via)
        server = ActionServer(process, "action", name, interface, ActionScript(**script))
        self._servers.append(server)
        return server

    def faulty_server(self, name: str, interface: Any = Fibonacci, **script: Any) -> ActionServer:
        """Start an action server made of raw services that follows a `FaultScript`."""
        process = self._spawn_server(name)
        server = ActionServer(process, "faulty_action", name, interface, FaultScript(**script))
        self._servers.append(server)
        return server

    def nav2_server(self, name: str, interface: Any = Fibonacci, **script: Any) -> ActionServer:
        """Start an action server with the race of Nav2's, that follows a `RaceScript`."""
        process = self._spawn_server(name)
        server = ActionServer(process, "racing_action", name, interface, RaceScript(**script))
        self._servers.append(server)
        return server

    def service_server(self, name: str, interface: Any, **script: Any) -> ServiceServer:
        """Start an rclpy service that follows a `ServiceScript`."""
        process = self._spawn_server(name)
        server = ServiceServer(process, "service", name, interface, ServiceScript(**script))
        self._servers.append(server)
        return server

    def report(self, lines: int = 40) -> str:
        """The end of each log and of each server's records, to explain a failure."""
        parts = []
        for process in self._processes:
            parts += [f"--- {process.log_file}", *process.log.splitlines()[-lines:]]
        for server in self._servers:
            parts.append(f"--- seen by {server.name}")
            parts += [f"{r.time:.3f} {r.kind} {r.goal_id}" for r in server.records[-lines:]]
        return "\n".join(parts)

    def _spawn_server(self, name: str, via: Sequence[str] = ()) -> Process:
        return self.spawn_module("harness.serve", label=name.strip("/").replace("/", "-"), via=via)


@contextlib.contextmanager
def scratch_ros() -> Iterator[Ros]:
    """A `Ros` outside pytest: on a private domain, with its logs printed if anything fails."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the children end too.
    with (
        private_domain() as domain,
        tempfile.TemporaryDirectory() as folder,
        Ros(domain, Path(folder)) as ros,
    ):
        try:
            yield ros
        except Exception:
            print(ros.report())
            raise
