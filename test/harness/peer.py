"""A process that only holds DDS endpoints, until it is ended.

`latch TOPIC...` latches `true` on each topic. `record ACTION` reads the action's cancel requests
and never answers, as a DDS recorder does.
"""

import contextlib
import ctypes
import sys
from typing import Any

import rclpy
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.type_support import check_for_type_support
from std_msgs.msg import Bool

from .observer import LATCHED


class RmwQos(ctypes.Structure):
    """`rmw_qos_profile_t`. Zero is the system's default throughout."""

    _fields_ = (
        ("history", ctypes.c_int),
        ("depth", ctypes.c_size_t),
        ("reliability", ctypes.c_int),
        ("durability", ctypes.c_int),
        ("deadline", ctypes.c_uint64 * 2),
        ("lifespan", ctypes.c_uint64 * 2),
        ("liveliness", ctypes.c_int),
        ("lease", ctypes.c_uint64 * 2),
        ("avoid_ros_namespace_conventions", ctypes.c_bool),
    )


def read_dds_topic(node: Node, topic: str, message_type: Any) -> None:
    """Subscribe under a raw DDS name, which rclpy would expand as a ROS name."""
    check_for_type_support(message_type)
    unwrap = ctypes.pythonapi.PyCapsule_GetPointer
    unwrap.restype = ctypes.c_void_p
    support = unwrap(ctypes.py_object(type(message_type)._TYPE_SUPPORT), None)
    rmw_node_of = ctypes.CDLL("librcl.so").rcl_node_get_rmw_handle
    rmw_node_of.restype = ctypes.c_void_p
    subscribe = ctypes.CDLL("librmw_implementation.so").rmw_create_subscription
    subscribe.restype = ctypes.c_void_p
    default_options = ctypes.create_string_buffer(64)
    subscription = subscribe(
        ctypes.c_void_p(rmw_node_of(ctypes.c_void_p(node.handle.pointer))),
        ctypes.c_void_p(support),
        topic.encode(),
        ctypes.byref(RmwQos(depth=10, avoid_ros_namespace_conventions=True)),
        default_options,
    )
    assert subscription, f"cannot read {topic}"


def main(role: str, *names: str) -> None:
    rclpy.init()
    node = rclpy.create_node("peer", enable_rosout=False, start_parameter_services=False)
    if role == "record":
        read_dds_topic(node, f"rq/{names[0]}/_action/cancel_goalRequest", CancelGoal.Request)
        names = ("recording",)
    for name in names:
        node.create_publisher(Bool, name, LATCHED).publish(Bool(data=True))
    with contextlib.suppress(rclpy.executors.ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main(*sys.argv[1:])
