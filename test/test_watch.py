"""`bt watch`, piped and on a terminal."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from harness import LATCHED, RELIABLE, action, binary, tree_xml, wait_for
from watched import ESCAPES, LEVELS, REASON, Depot, Robot, large, switchable, work


class Terminal:
    """`bt watch` in a private tmux."""

    def __init__(self, ros, socket):
        self._socket = socket
        self._env = ros.env | {"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        self._env.pop("NO_COLOR", None)

    def tmux(self, *arguments):
        command = ["tmux", "-f", os.devnull, "-S", self._socket, *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, encoding="utf-8").stdout

    def open(self, columns, rows):
        command = f"{shlex.quote(str(binary('bt')))} watch; echo exit $?; read line"
        self.tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), command)

    def wait(self, pattern, *options):
        """Wait until the screen matches, and return it."""
        screens = []

        def probe():
            screens[:] = [self.tmux("capture-pane", "-p", *options)]
            return re.search(pattern, screens[0])

        try:
            return wait_for(probe, f"{pattern!r} on the screen").string
        finally:
            print(*screens)


@pytest.fixture
def terminal(ros):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(ros, Path(folder) / "tmux")
        yield terminal
        terminal.tmux("kill-server")


def test_piped_it_finds_the_executor_and_tells_the_story(ros):
    watcher = ros.spawn(binary("bt"), "watch")
    watcher.wait_log("Waiting for an executor")
    robot = Robot(ros)
    watcher.wait_log(r"(?s)Watching /bt_executor\n.*└─ □ Drive")
    robot.drain()
    watcher.wait_log(re.escape(f"recharge (Dock) preempts Patrol (Drive), because {REASON}"))
    robot.battery.set(None)
    watcher.wait_log(r"Warning: battery .*stale")

    ros.launch(work("Other"), namespace="/other")
    watcher.wait_log("Also running: /other/bt_executor")

    assert watcher.stop() == 0
    assert watcher.log.count("preempts") == 1
    assert "\x1b" not in watcher.log


def test_it_follows_reloads_silence_and_restarts(ros):
    executor = ros.executor(work("First"))
    watcher = ros.spawn(binary("bt"), "watch", "bt_executor")
    watcher.wait_log("First  RUNNING")
    ros.write("tree.xml", tree_xml(work("Second")))
    executor.reload()
    watcher.wait_log("Second starts")

    executor.process.send_signal(signal.SIGSTOP)
    watcher.wait_log("gone quiet")
    executor.process.send_signal(signal.SIGCONT)
    watcher.wait_log(r"(?s)gone quiet.*Watching")

    executor.process.stop()
    watcher.wait_log("has shut down")
    ros.launch(work("Third"))
    watcher.wait_log(r"(?s)has shut down.*Third starts")


class Bag:
    """Records the topics of a preemption and its end, and plays them with no executor left."""

    def __init__(self, ros):
        topics = dict.fromkeys(("tree", "snapshot", "blackboard"), (String, LATCHED))
        topics |= {"status": (DiagnosticStatus, LATCHED), "events": (String, RELIABLE)}
        self.messages = []
        for name, (kind, qos) in topics.items():
            ros.observer.record(f"/bt_executor/{name}", kind, qos, partial(self._keep, name))
        robot = Robot(ros)
        robot.drain()
        robot.executor.process.stop()
        wait_for(lambda: '"closed":true' in str(self.messages), "the last snapshot")
        self._publishers = {
            name: ros.observer.publisher(f"/played/{name}", *topic)
            for name, topic in topics.items()
        }

    def _keep(self, topic, message):
        self.messages.append((topic, message))

    def play(self, messages):
        publishers = self._publishers.values()
        wait_for(lambda: all(p.get_subscription_count() for p in publishers), "a subscriber")
        for topic, message in messages:
            self._publishers[topic].publish(message)


def test_a_bag_tells_the_story_each_time_it_is_played(ros):
    bag = Bag(ros)
    watcher = ros.spawn(binary("bt"), "watch", "played")
    # From the middle, where the latched tree has long gone by.
    heartbeat = [entry for entry in bag.messages if entry[0] == "status"][-1:]
    wait_for(lambda: bag.play(heartbeat) or "from its start" in watcher.log, "a hint")

    bag.play(bag.messages)
    watcher.wait_log(rf"(?s){REASON}.*has shut down")
    assert "└─ □ Drive" in watcher.log
    opening = [topic for topic, _ in bag.messages].index("snapshot") + 1
    bag.play(bag.messages[:opening])
    watcher.wait_log(r"(?s)has shut down.*Watching")
    bag.play(bag.messages[opening:])
    watcher.wait_log(rf"(?s){REASON}.*{REASON}.*has shut down")
    assert watcher.log.count(REASON) == 2


def test_a_late_watcher_is_told_what_it_has_missed(ros):
    robot = Robot(ros)
    robot.drain()
    robot.recharge()
    ros.spawn(binary("bt"), "watch").wait_log(
        rf"(?s){REASON}.*IsBatteryLow is false: battery.percentage = 0.9, not < 0.2.*Drive  RUNNING"
    )


def test_several_executors_need_a_name(ros):
    for name in ("left", "right"):
        ros.executor(work(name), namespace=f"/{name}")
    misnamed = ros.spawn(binary("bt"), "watch", "/left")
    named = ros.spawn(binary("bt"), "watch", "right/bt_executor")

    misnamed.wait_log("Waiting for /left; found /left/bt_executor")
    named.wait_log("right  RUNNING")
    assert ros.spawn(binary("bt"), "watch", "no such node").wait_exit() == 2

    def refused():
        """On a busy machine, discovery can bring up the second after the first has been chosen."""
        unnamed = ros.spawn(binary("bt"), "watch")
        if unnamed.wait_log("name one of them|Watching")[0] == "Watching":
            unnamed.stop()
            return None
        return unnamed

    unnamed = wait_for(refused, "a refusal")
    assert unnamed.wait_exit() == 1
    assert "name one of them: /left/bt_executor, /right/bt_executor" in unnamed.log


def test_messages_that_it_cannot_read_are_named(ros):
    tree = ros.observer.latch("/other/tree", String(data='{"version": 2}'))
    ros.observer.latch("/other/snapshot", String(data='{"version": 2}'))
    watcher = ros.spawn(binary("bt"), "watch", "other")
    watcher.wait_log("format version 2")

    node = '"kind":"action","type":"A","name":"A","path":"A","file":"","line":1,"ports":[]'
    nodes = f'[{{"id":0,"parent":5,{node}}}]'
    tree.set(String(data=f'{{"version":1,"instance":"i","tree":"T","nodes":{nodes}}}'))
    watcher.wait_log("malformed")
    assert watcher.stop() == 0


def test_the_terminal_shows_statuses_goals_warnings_and_reasons(ros, terminal):
    robot = Robot(ros)
    terminal.open(80, 30)
    terminal.wait(r"RUNNING +└─ □ Drive")
    robot.drain()
    robot.drive.wait_goal(2)
    robot.drive.feedback({"sequence": [3, 5]})

    terminal.wait(r"Dock +/drive +accepted +sequence=\[3,5\]")
    assert REASON in terminal.wait(r"HALTED +└─ □ Drive")
    terminal.wait(r"\x1b\[[\d;]+mSUCCESS", "-e")
    robot.battery.set(None)
    terminal.wait("battery .*stale")
    terminal.tmux("send-keys", "q")
    assert "Drive" not in terminal.wait("exit 0")


def test_the_terminal_and_the_lines_tell_of_served_goals_queues_and_a_pause(ros, terminal):
    watcher = ros.spawn(binary("bt"), "watch", "bt_executor")
    terminal.open(100, 30)
    depot = Depot(ros)
    terminal.wait(r"job +\S+ +executing +order=31\njob +\S+ +accepted +order=32")
    terminal.wait(r"orders +/orders +1 of 5 queued")
    watcher.wait_log(r'Served goal \S+ of job executing: \{"order":31\}')
    watcher.wait_log("Queue orders: 1 of 5 queued")
    depot.pause()
    terminal.wait(r"Main +paused")
    watcher.wait_log("Tree is paused")
    depot.executor.process.kill()
    terminal.wait(r"(?s)Main +was paused.*gone quiet")


def test_the_terminal_says_why_an_action_gave_way(ros, terminal):
    ros.action_server("drive", duration=0, outcome="aborted")
    ros.executor(
        f"<Fallback><Drive/>{work('Wait')}</Fallback>", {"actions": {"Drive": action("drive")}}
    )
    terminal.open(80, 24)
    terminal.wait(r"Wait starts after Drive\n +Drive failed: .*aborted")


def test_the_terminal_keeps_the_active_branch_of_a_large_tree_in_view(ros, terminal):
    executor = ros.executor(large(), {"blackboard": {"zone": 40}})
    terminal.open(100, 24)
    terminal.wait(r"(?s)visit 40.*RUNNING.*Approach")
    executor.set_blackboard(zone=3)
    terminal.wait(r"(?s)visit 3 .*RUNNING.*Approach")
    terminal.tmux("send-keys", "End")
    terminal.wait("zone 49")
    terminal.tmux("resize-window", "-x", "3", "-y", "2")
    terminal.wait("…\n")
    terminal.tmux("resize-window", "-x", "100", "-y", "24")
    terminal.tmux("send-keys", "f")
    terminal.wait(r"(?s)visit 3 .*RUNNING.*Approach")


def test_values_cannot_steer_the_terminal(ros, terminal):
    executor = ros.executor(switchable("日本語"), LEVELS)
    watcher = ros.spawn(binary("bt"), "watch")
    terminal.open(100, 24)
    executor.wait_active("Rest")
    executor.set_blackboard(level=ESCAPES, trigger=ESCAPES)

    terminal.wait(r"日本語: level = '.*title")
    watcher.wait_log(r"日本語: level = '.*title")
    executor.process.wait_log(r"日本語: level = '.*title")
    assert "title" not in terminal.tmux("display-message", "-p", "#{pane_title}")
    assert "\x07" not in watcher.log + executor.process.log
