"""Run one scripted server: commands come on stdin, and records and replies go to stdout."""

import os
import pickle
import signal
import sys
import threading
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from .action import ScriptedAction
from .faulty_action import FaultyAction
from .racing_action import RacingAction
from .service import ScriptedService

KINDS = {
    "action": ScriptedAction,
    "faulty_action": FaultyAction,
    "racing_action": RacingAction,
    "service": ScriptedService,
}


def main() -> None:
    # The middleware prints warnings on stdout, which would break the stream of pickles.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it, by closing stdin.
    commands = sys.stdin.buffer

    def send(item: object) -> None:
        replies.write(pickle.dumps(item))
        replies.flush()

    kind, name, interface, script = pickle.load(commands)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        f"server_{os.getpid()}", enable_rosout=False, start_parameter_services=False
    )
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    server = KINDS[kind](node, name, interface, script, send)
    closed = rclpy.Future(executor=executor)

    def obey(method: str, arguments: tuple[Any, ...]) -> None:
        getattr(server, method)(*arguments)
        send(None)

    def read_commands() -> None:
        try:
            while True:
                executor.create_task(obey, *pickle.load(commands))
        except EOFError:
            executor.create_task(closed.set_result, None)

    threading.Thread(target=read_commands, daemon=True).start()
    send(None)
    executor.spin_until_future_complete(closed)
    node.destroy_node()
    rclpy.shutdown()


main()
