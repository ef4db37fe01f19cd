"""A `bt_executor` process, as seen through its topics and services."""

import json
import textwrap
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from .observer import Observer
from .process import Process
from .waiting import PATIENCE, T, wait_for

Json = dict[str, Any]
HISTORY = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def tree_xml(body: str) -> str:
    """Wrap one node in a file with one tree, `Main`. A whole file passes through."""
    if "<root" in body:
        return body
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return (
        f'<root BTCPP_format="4">\n  <BehaviorTree ID="Main">\n{body}\n  </BehaviorTree>\n</root>\n'
    )


def idle(name: str) -> str:
    """A leaf that runs until it is halted, and shows in `~/status` under this name."""
    return f'<Sleep name="{name}" msec="1000000000"/>'


def action(server: str, **settings: Any) -> Json:
    """A manifest entry for a Fibonacci action, whose port `order` tells goals apart."""
    return {
        "server": server,
        "type": "test_msgs/action/Fibonacci",
        "ports": {"order": 0},
        "goal": {"order": "{order}"},
        "server_timeout": PATIENCE,
        **settings,
    }


def values_of(status: DiagnosticStatus) -> dict[str, str]:
    return {"message": status.message} | {pair.key: pair.value for pair in status.values}


def set_request(values: Json, service_type: Any = SetParameters) -> Any:
    parameters = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
    return service_type.Request(parameters=parameters)


class Executor:
    """Subscribes first and then calls `spawn`, so that it hears the process from the start.

    Without `listen` it leaves `~/status` and `~/events` alone, as benchmarks need.
    """

    def __init__(
        self, observer: Observer, name: str, spawn: Callable[[], Process], *, listen: bool
    ) -> None:
        self.name = name
        self._observer = observer
        self.statuses: list[dict[str, str]] = []
        """Each `~/status`, as its values and its `message`."""
        self.events: list[Json] = []
        if listen:
            self.statuses = observer.record(f"{name}/status", DiagnosticStatus, HISTORY, values_of)
            self.events = observer.record(
                f"{name}/events", String, convert=lambda message: json.loads(message.data)
            )
        self._diagnostics = observer.record("/diagnostics", DiagnosticArray)
        self._latched: dict[str, list[String]] = {}
        self._clients = {
            service: observer.client(f"{name}/{service}", service_type)
            for service, service_type in [
                ("start", Trigger),
                ("halt", Trigger),
                ("pause", Trigger),
                ("resume", Trigger),
                ("reset", Trigger),
                ("reload", Trigger),
                ("set_blackboard", SetParameters),
                ("set_parameters", SetParameters),
            ]
        }
        self.process = spawn()

    def wait(self, probe: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
        """As `wait_for`, but giving up early if the process has crashed."""

        def checked() -> T | None:
            code = self.process.popen.poll()
            if code not in (None, 0, 1):
                raise AssertionError(f"{self.name} ended with {code} before {what}")
            return probe()

        return wait_for(checked, what, timeout)

    @property
    def status(self) -> dict[str, str]:
        """The latest `~/status`: `message`, `tree`, `tick`, `active` and `reason`."""
        return self.statuses[-1] if self.statuses else {}

    def wait_status(self, message: str, timeout: float = PATIENCE) -> dict[str, str]:
        def probe() -> dict[str, str] | None:
            status = self.status
            return status if status.get("message") == message else None

        return self.wait(probe, f"the status {message!r}", timeout)

    def is_active(self, name: str) -> bool:
        """Whether a running leaf has this in its name."""
        return name in self.status.get("active", "")

    def wait_active(self, name: str, timeout: float = PATIENCE) -> None:
        self.wait(lambda: self.is_active(name), f"{name!r} to be active", timeout)

    def find_events(self, **fields: Any) -> list[Json]:
        """The events so far that have these fields."""
        return [event for event in self.events if fields.items() <= event.items()]

    def wait_event(self, timeout: float = PATIENCE, **fields: Any) -> Json:
        """Wait for the first event that has these fields."""
        return self.wait(lambda: self.find_events(**fields), f"an event {fields}", timeout)[0]

    def wait_goal_event(self, phase: str, goal_id: str, timeout: float = PATIENCE) -> Json:
        """Wait until a goal is reported as `sent`, `accepted` or `ended`."""
        return self.wait_event(timeout, kind="goal", phase=phase, goal_id=goal_id)

    def wait_fate(self, goal_id: str, timeout: float = PATIENCE) -> str:
        return str(self.wait_goal_event("ended", goal_id, timeout)["fate"])

    def latched(self, topic: str) -> Any:
        """The latest JSON of `tree`, `snapshot` or `blackboard`. Subscribes on first use."""
        if topic not in self._latched:
            self._latched[topic] = self._observer.record(f"{self.name}/{topic}", String, HISTORY)
        return json.loads(self.wait(lambda: self._latched[topic], f"~/{topic}")[-1].data)

    @property
    def diagnostics(self) -> list[DiagnosticStatus]:
        """The latest entry of each name that this executor has put on `/diagnostics`."""
        entries = (entry for array in self._diagnostics for entry in array.status)
        return list({e.name: e for e in entries if e.name.startswith(self.name)}.values())

    @property
    def tick_reports(self) -> list[dict[str, str]]:
        """The values of each diagnostic on ticking so far, such as `tick_rate` and `overruns`."""
        entries = (entry for array in self._diagnostics for entry in array.status)
        return [values_of(entry) for entry in entries if entry.name == f"{self.name}: tick"]

    @property
    def warnings(self) -> str:
        """The text of the diagnostics that are not OK now, in lower case."""
        raised = (entry for entry in self.diagnostics if entry.level != DiagnosticStatus.OK)
        return "\n".join(str(values_of(entry)) for entry in raised).lower()

    def wait_warning(self, *words: str, timeout: float = PATIENCE) -> None:
        """Wait until raised diagnostics have all these words."""
        self.wait(lambda: all(w in self.warnings for w in words), f"a warning {words}", timeout)

    def trigger(self, service: str) -> Trigger.Response:
        """Call a service such as `halt`, whatever the answer."""
        return self._call(service, Trigger.Request())

    def trigger_later(self, service: str) -> Any:
        """Call a service such as `halt`, and return the future of the answer."""
        return self._ready(service).call_async(Trigger.Request())

    def start(self) -> None:
        self._must("start")

    def halt(self) -> None:
        self._must("halt")

    def pause(self) -> None:
        self._must("pause")

    def resume(self) -> None:
        self._must("resume")

    def reload(self) -> None:
        self._must("reload")

    def set_parameter(self, name: str, value: Any) -> Any:
        """Return the `SetParametersResult`."""
        return self._set("set_parameters", {name: value})[0]

    def set_parameter_later(self, name: str, value: Any) -> Any:
        """Return the future of the answer."""
        return self._ready("set_parameters").call_async(set_request({name: value}))

    def set_blackboard(self, **values: Any) -> list[Any]:
        """Return a `SetParametersResult` for each key."""
        return self._set("set_blackboard", values)

    def _must(self, service: str) -> None:
        response = self.trigger(service)
        assert response.success, f"~/{service} failed: {response.message}"

    def _set(self, service: str, values: Json) -> list[Any]:
        return list(self._call(service, set_request(values)).results)

    def _call(self, service: str, request: Any) -> Any:
        return self._observer.call(self._ready(service), request)

    def _ready(self, service: str) -> Any:
        client = self._clients[service]
        self.wait(lambda: client.service_is_ready() or not self.process.alive, f"~/{service}")
        assert self.process.alive, f"{self.name} has ended:\n{self.process.log}"
        return client
