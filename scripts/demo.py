"""Play one of the demo's stories. `scripts/demo` calls this."""

import argparse
import contextlib
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import demo_warehouse
from narrator import Narrator

ROOT = Path(__file__).resolve().parents[1]
NAMESPACE = "/demo"
TREE = "package://bt_executor/trees/priority_ladder.xml"
NODES = "package://bt_executor/config/robot.yaml"
ARRIVAL = "* The robot has arrived."

INTRODUCTION = """
The robot is to drive 15 m. Its tree, trees/priority_ladder.xml, puts an emergency before an
obstacle, an obstacle before a low battery, and all three before the drive.
Lines marked `tree` are the executor's log; `robot` is what the action servers see.
"""


def install(programs: Path, prefix: Path) -> None:
    """Lay the package out as colcon would, so that the demo needs no colcon plugin."""
    for folder in ("lib", "share/ament_index/resource_index/packages"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "share/ament_index/resource_index/packages/bt_executor").touch()
    for name in ("config", "launch", "trees"):
        shutil.copytree(ROOT / name, prefix / "share/bt_executor" / name)
    (prefix / "lib/bt_executor").mkdir()
    (prefix / "lib/bt_executor/bt_executor").symlink_to(programs / "bt_executor")
    os.environ["AMENT_PREFIX_PATH"] = f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}"


def executor_command(programs: Path, on_finish: str) -> list[str]:
    settings = [f"tree_file:={TREE}", f"node_files:=['{NODES}']", f"on_finish:={on_finish}"]
    if shutil.which("ros2"):
        launch = ["ros2", "launch", "--noninteractive", "bt_executor", "bt_executor.launch.py"]
        return [*launch, f"namespace:={NAMESPACE}", *settings]
    parameters = [word for setting in settings for word in ("-p", setting)]
    return [str(programs / "bt_executor"), "--ros-args", "-r", f"__ns:={NAMESPACE}", *parameters]


def robot_command(speed: float, *arguments: str) -> list[str]:
    robot = [sys.executable, str(ROOT / "sim/robot.py"), f"--speed={speed}", *arguments]
    return [*robot, "--ros-args", "-r", f"__ns:={NAMESPACE}"]


def play_ladder(options: argparse.Namespace, narrator: Narrator) -> bool:
    """Run until one process ends, and tell whether the robot has arrived."""
    story, on_finish = ("repeat", "repeat") if options.web else ("once", "exit")
    with (
        narrator.run("robot", *robot_command(options.speed, f"--story={story}")) as robot,
        narrator.run("tree", *executor_command(options.programs, on_finish)) as executor,
    ):
        while robot.poll() is None and executor.poll() is None:
            time.sleep(0.1)
    return ARRIVAL in narrator.told


def play_warehouse(options: argparse.Namespace, narrator: Narrator) -> bool:
    with narrator.run("robot", *robot_command(options.speed)):
        return demo_warehouse.play(options, NAMESPACE, narrator)


STORIES = {
    "ladder": (INTRODUCTION, play_ladder),
    "warehouse": (demo_warehouse.INTRODUCTION, play_warehouse),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo")
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("story", nargs="?", choices=STORIES, default="ladder")
    parser.add_argument("--web", action="store_true")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--speed", type=float, default=1.0)
    options = parser.parse_intermixed_args()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    introduction, play = STORIES[options.story]
    print(introduction, flush=True)
    if options.web:
        print("Open the address below in a browser. Ctrl-C ends the demo.\n", flush=True)
    narrator = Narrator()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        install(options.programs, Path(folder))
        os.environ.update(
            ROS_HOME=folder, RCUTILS_CONSOLE_OUTPUT_FORMAT="{message}", PYTHONUNBUFFERED="1"
        )
        if options.web:
            watch = [options.programs / "bt", "watch", f"{NAMESPACE}/bt_executor"]
            stack.enter_context(narrator.run("web", *watch, "--web", f"--port={options.port}"))
        try:
            is_complete = play(options, narrator)
        except KeyboardInterrupt:
            return 0
    if not is_complete:
        print("\nThe demo ended before the robot had done its work.", file=sys.stderr)
    return 0 if is_complete else 1


if __name__ == "__main__":
    sys.exit(main())
