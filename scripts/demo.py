"""Run the demo's processes and merge what they print into one story. `scripts/demo` calls this."""

import argparse
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NAMESPACE = "/demo"
TREE = "package://bt_executor/trees/priority_ladder.xml"
NODES = "package://bt_executor/config/robot.yaml"
ARRIVAL = "* The robot has arrived."
ROUTINE = re.compile(r"Goal .* ended: (cancelled|succeeded)|\[INFO\] \[")
"""What the robot says as well, and the chatter of ros2 launch."""

INTRODUCTION = """
The robot is to drive 15 m. Its tree, trees/priority_ladder.xml, puts an emergency before an
obstacle, an obstacle before a low battery, and all three before the drive.
Lines marked `tree` are the executor's log; `robot` is what the action servers see.
"""


class Narrator:
    """Prints the lines of several processes, each with its time and its speaker."""

    def __init__(self) -> None:
        self.arrived = False
        self._start = time.monotonic()
        self._lock = threading.Lock()

    def tell(self, speaker: str, line: str) -> None:
        line = re.sub(r"^\[bt_executor-\d+\] ", "", line.rstrip())  # The prefix of ros2 launch.
        if ROUTINE.match(line):
            return
        if speaker == "robot" and not line.startswith("* "):
            time.sleep(0.02)  # The executor acts first and logs afterwards; a story needs the why.
        with self._lock:
            self.arrived |= line == ARRIVAL
            clock = f"{time.monotonic() - self._start:5.1f} s"
            if line.startswith("* "):
                bold, plain = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() else ("", "")
                print(f"\n{clock}  {bold}{line[2:]}{plain}", flush=True)
            else:
                head = f"{clock}    {speaker:<6} "
                width = max(shutil.get_terminal_size((120, 0)).columns - len(head), 40)
                parts = re.split(r"(?<=,) (?=because )", line, maxsplit=1)
                rows = [row for part in parts for row in textwrap.wrap(part, width)]
                print(head + f"\n{' ' * len(head)}".join(rows), flush=True)

    @contextlib.contextmanager
    def run(self, speaker: str, *command: str | Path) -> Iterator["subprocess.Popen[str]"]:
        """Run a process for the length of a `with` block."""
        # In a session of its own it does not see Ctrl-C, so the processes can be ended in order.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

        def relay() -> None:
            for line in process.stdout or []:
                self.tell(speaker, line)

        reader = threading.Thread(target=relay, daemon=True)
        reader.start()
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(8)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            reader.join(2)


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


def play(options: argparse.Namespace, narrator: Narrator) -> None:
    """Run everything until one process ends."""
    story, on_finish = ("repeat", "repeat") if options.web else ("once", "exit")
    robot = [sys.executable, str(ROOT / "sim/robot.py"), f"--story={story}"]
    robot += [f"--speed={options.speed}", "--ros-args", "-r", f"__ns:={NAMESPACE}"]
    commands = {"robot": robot, "tree": executor_command(options.programs, on_finish)}
    if options.web:
        watch = [str(options.programs / "bt"), "watch", f"{NAMESPACE}/bt_executor"]
        commands = {"web": [*watch, "--web", f"--port={options.port}"], **commands}

    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(narrator.run(name, *c)) for name, c in commands.items()]
        while all(process.poll() is None for process in processes):
            time.sleep(0.1)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo")
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--web", action="store_true")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--speed", type=float, default=1.0)
    options = parser.parse_args()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print(INTRODUCTION, flush=True)
    if options.web:
        print("Open the address below in a browser. Ctrl-C ends the demo.\n", flush=True)
    narrator = Narrator()
    with tempfile.TemporaryDirectory() as folder:
        install(options.programs, Path(folder))
        os.environ.update(
            ROS_HOME=folder, RCUTILS_CONSOLE_OUTPUT_FORMAT="{message}", PYTHONUNBUFFERED="1"
        )
        try:
            play(options, narrator)
        except KeyboardInterrupt:
            return 0
    if not narrator.arrived:
        print("\nThe demo ended before the robot arrived.", file=sys.stderr)
    return 0 if narrator.arrived else 1


if __name__ == "__main__":
    sys.exit(main())
