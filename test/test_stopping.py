"""No load, log, file or large message delays a halt, a cancel or the exit."""

import os
import signal
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from harness import Executor, action, binary, idle, stays, tree_xml, wait_for

DRIVE = {"actions": {"Drive": action("drive")}}
HALT_TIMEOUT = 1.0
EXIT_LIMIT = HALT_TIMEOUT + 3
PROMPT = 3.0
"""Seconds. Far more than a halt needs on a busy machine; what blocks it here would never end."""
WARNS = """
    <ReactiveFallback>
      <Sequence><ScriptCondition code="true"/><Drive/></Sequence>
    </ReactiveFallback>"""


class HangingFile:
    """A FIFO whose reader waits for ever, as on a dead network disk."""

    def __init__(self, path):
        self.path = path
        self._writer = None
        os.mkfifo(path)

    def wait_reader(self):
        def opened():
            try:
                self._writer = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                return False
            return True

        wait_for(opened, "a reader of the FIFO")

    def deliver(self, text):
        os.write(self._writer, text.encode())
        self.close()

    def close(self):
        if self._writer is not None:
            os.close(self._writer)
            self._writer = None


@pytest.fixture
def hanging(ros):
    file = HangingFile(ros.folder / "hanging.xml")
    yield file
    file.close()


def driving(ros, **options):
    drive = ros.action_server("drive")
    executor = ros.executor("<Drive/>", DRIVE, halt_timeout=HALT_TIMEOUT, **options)
    goal = drive.next_goal()
    executor.wait_goal_event("accepted", goal.goal_id)
    return executor, drive, goal


def hang_a_load(ros, executor, hanging, request):
    if request == "reload":
        (ros.folder / "tree.xml").unlink()
        (ros.folder / "tree.xml").symlink_to(hanging.path)
        reply = executor.trigger_later("reload")
    else:
        reply = executor.set_parameter_later("tree_file", str(hanging.path))
    hanging.wait_reader()
    return reply


def assert_halts(executor):
    reply = executor.trigger_later("halt")
    wait_for(reply.done, "the answer of ~/halt", PROMPT)
    assert reply.result().success


def assert_exits(process):
    process.send_signal(signal.SIGTERM)
    assert process.wait_exit(EXIT_LIMIT) in (0, 1)


@pytest.mark.parametrize("request_", ["reload", "parameter"])
def test_a_halt_is_answered_while_a_load_hangs_and_holds_when_it_ends(ros, hanging, request_):
    executor, drive, goal = driving(ros)
    load = hang_a_load(ros, executor, hanging, request_)

    assert_halts(executor)
    assert drive.wait_end(goal, PROMPT) == "cancelled"

    hanging.deliver(tree_xml("<Drive/>"))
    wait_for(load.done, "the end of the load")
    stays(lambda: len(drive.requests) == 1, "the robot stays halted")


@pytest.mark.parametrize("request_", ["reload", "parameter"])
def test_sigterm_cancels_and_exits_while_a_load_hangs(ros, hanging, request_):
    executor, drive, goal = driving(ros)
    hang_a_load(ros, executor, hanging, request_)
    assert_exits(executor.process)
    assert drive.wait_end(goal) == "cancelled"


def test_a_start_that_hangs_cancels_what_was_left_and_obeys_sigterm(ros, hanging):
    executor, drive, goal = driving(ros)
    executor.process.kill()
    second = ros.launch(hanging.path, halt_timeout=HALT_TIMEOUT)
    hanging.wait_reader()
    assert drive.wait_end(goal) == "cancelled"
    assert_exits(second.process)


def test_a_halt_overtakes_the_load_of_many_actions(ros):
    executor, drive, goal = driving(ros)
    names = [f"Move{number}" for number in range(60)]
    ros.write("nodes.yaml", {"actions": {name: action(name.lower()) for name in names}})
    ros.write("tree.xml", tree_xml(f"<Sequence><{'/><'.join(names)}/></Sequence>"))
    reload = executor.trigger_later("reload")
    wait_for(lambda: ros.observer.node.count_subscribers("/move0/_action/status"), "the load")

    asked = time.monotonic()
    assert_halts(executor)

    assert not reload.done() or time.monotonic() - asked < 0.3
    assert drive.wait_end(goal) == "cancelled"


def test_status_goes_on_while_nobody_reads_the_log(ros):
    executor, drive, _ = driving(ros, stallable=True)
    executor.process.stall_log()
    executor.halt()
    executor.wait_status("halted", PROMPT)
    executor.start()
    executor.wait_goal_event("accepted", drive.next_goal().goal_id, PROMPT)

    executor.process.resume_log()
    executor.process.wait_log("halted")


def test_a_halt_works_after_a_warning_that_nobody_reads(ros):
    executor, drive, _ = driving(ros, stallable=True)
    executor.process.stall_log()
    ros.write("tree.xml", tree_xml(WARNS))
    wait_for(executor.trigger_later("reload").done, "the answer of ~/reload", PROMPT)
    goal = drive.next_goal()
    assert_halts(executor)
    assert drive.wait_end(goal) == "cancelled"


def test_sigterm_cancels_and_exits_while_nobody_reads_the_log(ros):
    executor, drive, goal = driving(ros, stallable=True)
    executor.process.stall_log()
    assert_exits(executor.process)
    assert drive.wait_end(goal) == "cancelled"


def test_rust_actions_are_halted_when_a_thread_is_lost(ros):
    tree = ros.write("tree.xml", tree_xml("<Grip/>"))
    program = binary("examples/panicking_node")
    executor = Executor(
        ros.observer,
        "/bt_executor",
        lambda: ros.spawn(program, "--ros-args", "-p", f"tree_file:={tree}"),
        listen=False,
    )
    executor.process.wait_log("Grip holds")
    ros.write("tree.xml", tree_xml("<PanicAtLoad/>"))
    executor.trigger_later("reload")
    assert executor.process.wait_exit() == 1
    assert "Grip lets go" in executor.process.log


class Flood:
    """A tree that republishes a large image on each tick, and hauls once it is told to."""

    TREE = f"""
        <ReactiveSequence>
          <Republish/>
          <Report/>
          <ReactiveFallback>
            <ReactiveSequence><ScriptCondition code="go"/><Haul/></ReactiveSequence>
            {idle("resting")}
          </ReactiveFallback>
        </ReactiveSequence>"""

    def __init__(self, ros, haul):
        image = "sensor_msgs/msg/Image"
        manifest = {
            "blackboard": {"go": False},
            "topics": {"camera": {"type": image, "required": True}},
            "actions": {"Haul": {"server": "haul", "type": "hauler_msgs/action/Haul"}},
            "publishers": {
                "Republish": {"topic": "copy", "type": image, "message": {"data": "{camera.data}"}},
                "Report": {"topic": "report", "type": "diagnostic_msgs/msg/DiagnosticArray"},
            },
        }
        self.server = ros.action_server("haul", haul)
        self.reports = ros.observer.record(
            "report", DiagnosticArray, convert=lambda _: time.monotonic()
        )
        ros.observer.latch("camera", Image(data=bytes(3840 * 2160 * 3)))
        self.executor = ros.executor(self.TREE, manifest, tick_rate=1000, halt_timeout=HALT_TIMEOUT)
        self.executor.wait_active("resting", timeout=60)
        self.executor.wait(lambda: int(self.executor.status["tick"]) > 400, "a backlog")


def test_a_goal_with_a_list_does_not_wait_behind_images(ros, haul):
    flood = Flood(ros, haul)
    flood.executor.set_blackboard(go=True)
    flood.server.wait_goal(timeout=1.5)


def test_no_goal_leaves_after_its_last_cancel(ros, haul):
    flood = Flood(ros, haul)
    flood.executor.set_blackboard(go=True)
    flood.executor.wait_event(kind="goal", phase="sent")
    assert_exits(flood.executor.process)
    stays(lambda: len(flood.server.requests) <= 1, "what has left arrives")
    wait_for(lambda: flood.server.idle, "the goal to end", PROMPT)


def test_small_messages_stop_soon_after_a_halt(ros, haul):
    flood = Flood(ros, haul)
    flood.executor.halt()
    halted = time.monotonic()
    stays(lambda: max(flood.reports) < halted + 1.0, "no message leaves", 2.0)
