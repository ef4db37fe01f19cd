"""The test's own ROS node."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from .waiting import PATIENCE, wait_for

RELIABLE = QoSProfile(depth=5000)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Feed:
    """A message that is published again and again, as a sensor's is."""

    def __init__(self, publisher: Publisher, message: Any) -> None:
        self.publisher = publisher
        self._message = message
        self._lock = threading.Lock()

    def set(self, message: Any) -> None:
        """Publish this from now on, starting at once. None silences the topic."""
        with self._lock:
            self._message = message
        self.publish()

    def publish(self) -> None:
        with self._lock:
            if self._message is not None:
                self.publisher.publish(self._message)


class Observer:
    """An rclpy node that spins on a thread of its own."""

    def __init__(self, domain: int) -> None:
        self._context = rclpy.Context()
        self._context.init(args=[], domain_id=domain, initialize_logging=False)
        self.node = rclpy.create_node(
            "observer", context=self._context, enable_rosout=False, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closed = rclpy.Future(executor=self._executor)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def record(
        self,
        topic: str,
        message_type: Any,
        qos: QoSProfile = RELIABLE,
        convert: Callable[[Any], Any] = lambda message: message,
    ) -> list[Any]:
        """Subscribe, and return a list that grows with each message."""
        received: list[Any] = []
        self.node.create_subscription(
            message_type, topic, lambda message: received.append(convert(message)), qos
        )
        return received

    def publisher(self, topic: str, message_type: Any, qos: QoSProfile = RELIABLE) -> Publisher:
        return self.node.create_publisher(message_type, topic, qos)

    def latch(self, topic: str, message: Any) -> Feed:
        """Publish a message once, for subscribers present and future."""
        feed = Feed(self.publisher(topic, type(message), LATCHED), message)
        feed.publish()
        return feed

    def feed(self, topic: str, message: Any, qos: QoSProfile = RELIABLE, hz: float = 20) -> Feed:
        """Publish a message at a steady rate."""
        feed = Feed(self.publisher(topic, type(message), qos), message)
        self.node.create_timer(1 / hz, feed.publish)
        return feed

    def client(self, service: str, service_type: Any) -> Client:
        return self.node.create_client(service_type, service)

    def call(self, client: Client, request: Any, timeout: float = PATIENCE) -> Any:
        """Wait for a service, call it, and return the response."""
        wait_for(client.service_is_ready, f"the service {client.srv_name}", timeout)
        reply = client.call_async(request)
        wait_for(reply.done, f"a reply from {client.srv_name}", timeout)
        return reply.result()

    def close(self) -> None:
        self._executor.create_task(self._closed.set_result, None)
        self._thread.join(PATIENCE)
        self.node.destroy_node()
        self._executor.shutdown()
        self._context.shutdown()
        self._context.destroy()

    def _spin(self) -> None:
        while not self._closed.done():
            # Raised when the test's thread destroys an entity that the executor is about to use.
            with contextlib.suppress(rclpy.exceptions.InvalidHandle):
                self._executor.spin_once()
