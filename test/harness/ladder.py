"""The smallest priority tree, running: brake while a button is pressed, and drive otherwise."""

from typing import Any

from std_msgs.msg import Bool

from .executor import Json, action
from .protocol import Record
from .ros import Ros
from .servers import ActionServer
from .waiting import wait_for

TREE = """
<ReactiveFallback>
  <ReactiveSequence name="emergency">
    <IsEmergency/>
    <Brake/>
  </ReactiveSequence>
  <Drive/>
</ReactiveFallback>
"""


def manifest(*, one_resource: bool = False) -> Json:
    """The ladder's nodes. With `one_resource`, the brake has to wait for the drive to end."""
    resource = {"resource": "base"} if one_resource else {}
    return {
        "topics": {"button": {"topic": "button", "type": "std_msgs/msg/Bool", "required": True}},
        "conditions": {"IsEmergency": {"when": "button.data", "no_data": "success"}},
        "actions": {"Brake": action("brake", **resource), "Drive": action("drive", **resource)},
    }


class Ladder:
    """Starts with a live goal on `drive`, after one emergency, so that discovery is over.

    Keywords beyond those named are the executor's.
    """

    def __init__(
        self,
        ros: Ros,
        *,
        one_resource: bool = False,
        namespace: str = "",
        drive: ActionServer | None = None,
        brake: ActionServer | None = None,
        **options: Any,
    ) -> None:
        self.drive = drive or ros.action_server(f"{namespace}/drive")
        self.brake = brake or ros.action_server(f"{namespace}/brake")
        self._button = ros.observer.latch(f"{namespace}/button", Bool(data=True))
        nodes = manifest(one_resource=one_resource)
        self.executor = ros.executor(TREE, nodes, namespace=namespace, **options)
        first = self.brake.next_goal()
        self.release()
        self.executor.wait_fate(first.goal_id)
        self.driving = self.drive.next_goal()
        self.executor.wait_goal_event("accepted", self.driving.goal_id)

    def press(self) -> None:
        self._button.set(Bool(data=True))

    def release(self) -> None:
        self._button.set(Bool(data=False))

    def stop(self) -> Record:
        """Press the button, wait until the drive has ended, and return the brake's goal."""
        self.press()
        self.executor.wait_fate(self.driving.goal_id)
        return self.brake.next_goal()

    def request_drive(self, **script: Any) -> Record:
        """Begin a new drive under a changed script, and return once the server has the request."""
        self.stop()
        self.drive.configure(**script)
        count = len(self.drive.requests) + 1
        self.release()
        return self.drive.wait_seen("request", count)

    def settle(self) -> None:
        """Halt the tree, and wait until neither server has a goal."""
        executor = self.executor
        executor.halt()
        executor.wait_status("halted")

        def ids(phase: str) -> set[str]:
            return {event["goal_id"] for event in executor.find_events(kind="goal", phase=phase)}

        # The servers look idle while a last goal is on its way to them.
        wait_for(lambda: ids("sent") <= ids("ended"), "a fate for every goal")
        wait_for(lambda: self.drive.idle and self.brake.idle, "every goal to end")
