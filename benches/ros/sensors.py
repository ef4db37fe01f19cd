"""A process that publishes 50 topics: a 1 kHz IMU, a 30 Hz point cloud, and 48 numbers at 10 Hz.

Usage: sensors.py CLOUD_BYTES
"""

import array
import itertools
import sys
import time

import rclpy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu, PointCloud2
from std_msgs.msg import Float64

NUMBERS = [f"number{index}" for index in range(48)]


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("sensors")
    cloud = PointCloud2(width=1, data=array.array("B", bytes(int(sys.argv[1]))))
    periods_ms = [("imu", Imu(), 1), ("cloud", cloud, 33), *((n, Float64(), 100) for n in NUMBERS)]
    # Serialised once, or Python could not keep up.
    streams = [
        (node.create_publisher(type(message), topic, 5), serialize_message(message), period)
        for topic, message, period in periods_ms
    ]
    start = time.monotonic()
    for now_ms in itertools.takewhile(lambda _: rclpy.ok(), itertools.count()):
        for phase, (publisher, data, period) in enumerate(streams):
            if (now_ms + phase) % period == 0:
                publisher.publish(data)
        time.sleep(max(start + now_ms / 1000 - time.monotonic(), 0))


if __name__ == "__main__":
    main()
