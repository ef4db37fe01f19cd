"""How fast the record of the demo grows, with and without a camera.

Each of two executors has a simulated robot of its own, which repeats the demo's story.
"""

import array
import os
import sys
import time
from pathlib import Path

import yaml
from sensor_msgs.msg import Image

from harness import ROOT, Executor, Ros, use_interfaces, wait_for

TREE = ROOT / "trees/priority_ladder.xml"
NODES = ROOT / "config/robot.yaml"
CAMERA = {"type": "sensor_msgs/msg/Image", "required": True}
GUARD = '<ScriptCondition code="camera.header.stamp.nanosec &lt; 0"/>'
"""It reads a field that differs in every frame, and never holds."""


def start(ros: Ros, namespace: str, tree: Path, manifest: Path) -> Executor:
    robot = [sys.executable, str(ROOT / "sim/robot.py"), "--story=repeat"]
    ros.spawn(*robot, "--ros-args", "-r", f"__ns:={namespace}", label="robot")
    return ros.launch(tree, manifest, namespace=namespace, on_finish="repeat")


def start_camera(ros: Ros) -> None:
    frame = Image(width=640, height=480, data=array.array("B", os.urandom(640 * 480)))
    publisher = ros.observer.publisher("/camera/camera", Image)

    def publish() -> None:
        frame.header.stamp = ros.observer.node.get_clock().now().to_msg()
        publisher.publish(frame)

    ros.observer.node.create_timer(1 / 30, publish)


def run_of(ros: Ros, namespace: str) -> Path:
    return wait_for(lambda: next(ros.records.glob(f"*/{namespace}.*/*"), None), "a record")


def size(run: Path) -> int:
    return sum(file.stat().st_size for file in run.iterdir())


def just_written(run: Path) -> tuple[float, int]:
    """The time and the size after the next write, so that no part of a batch is miscounted."""
    before = size(run)
    wait_for(lambda: size(run) != before, "the record to grow")
    return time.monotonic(), size(run)


def measure(ros: Ros, seconds: float) -> tuple[Path, list[list[str]]]:
    """Give the folder of the plain demo's run, and the rows of the table."""
    use_interfaces(ROOT / "sim")
    top = '<ReactiveFallback name="priorities">'
    with_camera = ros.write("camera.xml", TREE.read_text().replace(top, top + GUARD))
    manifest = yaml.safe_load(NODES.read_text())
    manifest["topics"]["camera"] = CAMERA
    start_camera(ros)
    executors = [
        start(ros, "/plain", TREE, NODES),
        start(ros, "/camera", with_camera, ros.write("camera.yaml", manifest)),
    ]
    for executor in executors:
        executor.wait_active("Navigate")
    runs = [run_of(ros, name) for name in ("plain", "camera")]
    starts = [just_written(run) for run in runs]
    time.sleep(seconds)
    ends = [just_written(run) for run in runs]
    for executor in executors:
        executor.process.stop()
    plain, camera = (
        (last - first) / (end - begin) * 3600 / 1e6
        for (begin, first), (end, last) in zip(starts, ends, strict=True)
    )
    return runs[0], [
        [f"An hour of the demo, from {seconds} s", f"{plain:.2f} MB", "under 5 MB"],
        ["More with one field of a 30 Hz camera", f"{camera - plain:.2f} MB", "under 2 MB"],
    ]
