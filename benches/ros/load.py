"""The tick under load, as the executor's own diagnostics report it."""

import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMessage
from std_msgs.msg import Header

from harness import Executor, Process, Ros, binary, idle, use_interfaces, wait_for

from . import metronome, sensors
from .table import print_table

HEAD = [
    "",
    "Ticks a second",
    "Overruns (a bare sleep's)",
    "Longest tick: median, worst",
    "CPU",
    "Memory: start, end",
]


def measure(
    executor: Executor, rate: int, seconds: float, floors: Sequence[Process] = ()
) -> list[str]:
    """The figures under `HEAD`. The longest tick is reported about once a second."""
    process = executor.process
    time.sleep(2)
    first = len(wait_for(lambda: executor.tick_reports, "diagnostics"))
    cpu, memory = process.cpu_seconds, process.memory_mb
    floors_before = [bare.cpu_seconds for bare in floors]
    floor = int(
        subprocess.check_output([sys.executable, metronome.__file__, str(rate), str(seconds)])
    )
    cpu = process.cpu_seconds - cpu
    floors_cpu = [bare.cpu_seconds - then for bare, then in zip(floors, floors_before, strict=True)]
    before, *reports = executor.tick_reports[first - 1 :]
    longest = [float(report["longest_tick_ms"]) for report in reports]
    return [
        f"{statistics.mean(float(report['tick_rate']) for report in reports):.0f}",
        f"{int(reports[-1]['overruns']) - int(before['overruns'])} ({floor})",
        f"{statistics.median(longest):.2f}, {max(longest):.2f} ms",
        f"{cpu / seconds:.1%}",
        f"{memory:.1f}, {process.memory_mb:.1f} MB",
        *(f"{cpu / theirs:.2f}x ({theirs / seconds:.1%})" for theirs in floors_cpu),
    ]


def many_topics(ros: Ros, seconds: float) -> None:
    inputs = {
        "imu": ("sensor_msgs/msg/Imu", "abs(imu.angular_velocity.z) < 1"),
        "cloud": ("sensor_msgs/msg/PointCloud2", "len(cloud.data) > 0"),
        **{name: ("std_msgs/msg/Float64", f"{name}.data < 1") for name in sensors.NUMBERS},
    }
    manifest = {
        "topics": {
            name: {"topic": name, "type": kind, "max_age": 1.0, "required": True}
            for name, (kind, _) in inputs.items()
        },
        "conditions": {f"Check_{name}": {"when": when} for name, (_, when) in inputs.items()},
    }
    checks = "".join(f"<Check_{name}/>" for name in inputs)
    tree = f"<ReactiveSequence>{checks}{idle('Working')}</ReactiveSequence>"

    rows: list[list[str]] = []
    for title, size, rate in [
        ("tick_rate 100, 1 kB cloud", 1000, 100),
        ("tick_rate 100, 2 MB cloud", 2_000_000, 100),
        ("tick_rate 1000, 2 MB cloud", 2_000_000, 1000),
    ]:
        namespace = f"/run{len(rows)}"
        remap = ["--ros-args", "-r", f"__ns:={namespace}"]
        source = ros.spawn(sys.executable, sensors.__file__, str(size), *remap)
        topics = [f"{name}={kind}" for name, (kind, _) in inputs.items()]
        floors = [
            ros.spawn(binary("examples/bare_listener"), *topics, *options, *remap)
            for options in ([], ["--tuned"])
        ]
        executor = ros.launch(
            tree, manifest, namespace=namespace, tick_rate=rate, on_finish="repeat"
        )
        executor.wait_active("Working")
        rows.append([title, *measure(executor, rate, seconds, floors)])
        if any(status["message"] == "failed" for status in executor.statuses):
            rows[-1][0] += " (a topic went stale)"
        for process in (executor.process, *floors, source):
            process.close()
    head = [*HEAD, "CPU over a bare node's", "Over a tuned one's"]
    print_table(f"50 topics, with a 1 kHz IMU and a 30 Hz point cloud, for {seconds} s", head, rows)


def long_path(ros: Ros, seconds: float) -> None:
    use_interfaces(Path(__file__).parent / "bench_msgs")
    from bench_msgs.action import Relay

    relay = {"type": "bench_msgs/action/Relay", "server_timeout": 20}
    manifest = {
        "actions": {
            "Plan": relay | {"server": "plan", "result": {"path": "path"}},
            "Follow": relay
            | {"server": "follow", "ports": {"path": None}, "goal": {"path": "{path}"}},
        }
    }
    tree = '<Sequence><Plan path="{path}"/><Follow path="{path}"/><Sleep msec="200"/></Sequence>'

    rows = []
    for poses in (10, 10_000):
        namespace = f"/poses{poses}"
        path = PathMessage(poses=[PoseStamped(header=Header(frame_id="map"))] * poses)
        ros.action_server(f"{namespace}/plan", Relay, duration=0, result={"path": path})
        follow = ros.action_server(f"{namespace}/follow", Relay, duration=0)
        executor = ros.launch(
            tree, manifest, namespace=namespace, listen=False, tick_rate=1000, on_finish="repeat"
        )
        assert len(follow.next_goal().message.path.poses) == poses
        figures = measure(executor, 1000, seconds)
        rows.append([f"{poses} poses, passed {len(follow.requests)} times", *figures])
        executor.process.close()
    print_table("A path from one action's result to the next goal, at tick_rate 1000", HEAD, rows)
