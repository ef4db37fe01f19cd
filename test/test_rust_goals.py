"""Rust actions that reach ROS: `examples/goal_node.rs`."""

import pytest

from harness import Executor, binary, idle, tree_xml


@pytest.fixture
def started(ros):
    """Starts the example on a tree, and gives it with its server."""
    server = ros.action_server("fibonacci")
    file = ros.write("three_lines.txt", "a\nb\nc\n")
    steps = f'<CountLines file="{file}" lines="{{n}}"/><FirstNumbers order="{{n}}"/>'
    tree = ros.write("tree.xml", tree_xml(f"<Sequence>{steps}{idle('Done')}</Sequence>"))

    def start(tick_rate):
        words = ["--ros-args", "-p", f"tree_file:={tree}", "-p", f"tick_rate:={tick_rate}"]
        program = binary("examples/goal_node")
        executor = Executor(
            ros.observer, "/bt_executor", lambda: ros.spawn(program, *words), listen=True
        )
        return executor, server

    return start


def test_a_thread_wakes_the_tree_and_so_does_a_result(started):
    """The timer ticks only once."""
    executor, server = started(0.001)
    assert server.next_goal().message.order == 3
    server.finish("aborted")
    executor.wait_status("failed")
    executor.process.wait_log("FirstNumbers: the server aborted the goal")


def test_the_goal_is_cancelled_when_its_node_is_halted_or_finishes_early(started):
    executor, server = started(100)
    first = server.next_goal()
    executor.halt()
    assert server.wait_end(first) == "cancelled"
    executor.start()
    second = server.next_goal()
    executor.wait(
        lambda: server.feedback({"sequence": [1] * 5}) or executor.is_active("Done"), "Done"
    )
    assert server.wait_end(second) == "cancelled"
