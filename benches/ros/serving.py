"""From a client sending a goal to a server seeing the first goal that it causes.

The contenders take turns, sample by sample. The client and the servers are raw services, since
rclpy's action classes would add their own delay to every figure, and so flatter the ratios.
"""

import random
import statistics
import time
import uuid
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMessage
from unique_identifier_msgs.msg import UUID

from harness import Ros, binary, use_interfaces, wait_for

from .table import print_table

TARGET = 1.5
WARM_UP = 10
RELAY = "bench_msgs/action/Relay"
DRIVE = '<Drive path="{path}"/>'


class Contender:
    def __init__(self, ros: Ros, title: str, namespace: str, relay: Any) -> None:
        self.title = title
        self.latencies: list[float] = []
        self._drive = ros.faulty_server(f"{namespace}/drive", relay)
        self._service = relay.Impl.SendGoalService
        self._client = ros.observer.client(f"{namespace}/job/_action/send_goal", self._service)
        self._goal = relay.Goal(path=PathMessage(poses=[PoseStamped()] * 10))

    def wait_ready(self) -> None:
        """Send goals until one gets through."""
        wait_for(self._client.service_is_ready, "the action")
        while not self._drive.requests:
            self._client.call_async(self._request())
            time.sleep(0.5)
        self._drive.finish()

    def sample(self) -> float:
        """Milliseconds from the client's call to the server's goal callback."""
        count = len(self._drive.requests) + 1
        request = self._request()
        # At rest, and at no particular phase of the tick period.
        time.sleep(random.uniform(0.02, 0.03))
        sent = time.monotonic()
        self._client.call_async(request)
        time.sleep(0.01)  # Polling would take a core from the processes being timed.
        arrival = self._drive.wait_seen("request", count)
        self._drive.finish()
        return (arrival.time - sent) * 1e3

    def _request(self) -> Any:
        return self._service.Request(goal_id=UUID(uuid=list(uuid.uuid4().bytes)), goal=self._goal)


def manifest(**entry: str) -> dict[str, Any]:
    drive = {"server": "drive", "type": RELAY, "ports": {"path": None}, "goal": {"path": "{path}"}}
    job = {"type": RELAY, "goal": {"path": "path"}, **entry}
    return {"serve": {"job": job}, "actions": {"Drive": drive}}


def run(ros: Ros, samples: int) -> None:
    use_interfaces(Path(__file__).parent / "bench_msgs")
    from bench_msgs.action import Relay

    ros.spawn(binary("examples/bare_relay"), "--ros-args", "-r", "__ns:=/bare")
    contenders = [Contender(ros, "A bare relay", "/bare", Relay)]
    contenders[0].wait_ready()
    for title, namespace, tree, nodes in [
        ("bt_executor, with `Serve`", "/serve", f'<Serve action="job">{DRIVE}</Serve>', manifest()),
        ("bt_executor, with a tree for each goal", "/tree", DRIVE, manifest(tree="Main")),
    ]:
        contenders.append(Contender(ros, title, namespace, Relay))
        ros.launch(tree, nodes, namespace=namespace, listen=False)
        contenders[-1].wait_ready()

    for _ in range(WARM_UP + samples):
        for contender in contenders:
            contender.latencies.append(contender.sample())

    percentiles = [
        statistics.quantiles(c.latencies[WARM_UP:], n=100, method="inclusive") for c in contenders
    ]
    rows = [
        [
            contender.title,
            *(f"{own[p]:.2f} ms ({own[p] / percentiles[0][p]:.2f}x)" for p in (49, 98)),
        ]
        for contender, own in zip(contenders, percentiles, strict=True)
    ]
    title = "Served goal to first outgoing goal"
    print_table(f"{title} ({samples} samples each; target: {TARGET}x)", ["", "p50", "p99"], rows)
