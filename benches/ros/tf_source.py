"""A process that publishes a chain of 30 moving frames on `tf`, in one message, at 200 Hz."""

import itertools
import struct
import time

import rclpy
from rclpy.serialization import serialize_message

from harness.tf import link, tf_message_type

HZ = 200
FRAMES = ["map", *(f"link{index}" for index in range(29)), "base_link"]
PLACEHOLDER = 1_234_567_890


def main() -> None:
    message_type = tf_message_type()
    rclpy.init()
    publisher = rclpy.create_node("tf_source").create_publisher(message_type, "tf", 100)
    links = [link(*pair, 0.1, stamp=PLACEHOLDER) for pair in itertools.pairwise(FRAMES)]
    # Serialised once and stamped in place, or Python would take a core from what is being timed.
    data = serialize_message(message_type(transforms=links))
    start = time.monotonic()
    for count in itertools.takewhile(lambda _: rclpy.ok(), itertools.count()):
        stamp = struct.pack("<iI", *divmod(time.time_ns(), 10**9))
        publisher.publish(data.replace(struct.pack("<iI", PLACEHOLDER, 0), stamp))
        time.sleep(max(start + count / HZ - time.monotonic(), 0))


if __name__ == "__main__":
    main()
