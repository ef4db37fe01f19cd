"""TF messages, with `tf2_msgs` built on the spot where it is not installed."""

import importlib
import importlib.util
import math
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.time import Time

from .paths import ROOT, use_interfaces


def tf_message_type() -> Any:
    """`TFMessage`, for this process and its later children."""
    if importlib.util.find_spec("tf2_msgs") is None:
        use_interfaces(ROOT / "test/interfaces/tf2_msgs")
    return importlib.import_module("tf2_msgs.msg").TFMessage


def link(parent: str, child: str, x: float, yaw: float = 0, stamp: float = 0) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.header.stamp = Time(seconds=stamp).to_msg()
    message.transform.translation.x = float(x)
    message.transform.rotation.z = math.sin(yaw / 2)
    message.transform.rotation.w = math.cos(yaw / 2)
    return message
