"""A small robot and some awkward trees, for the tests of the monitor and its viewers."""

from xml.sax.saxutils import quoteattr

from sensor_msgs.msg import BatteryState
from std_msgs.msg import Int32
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

from harness import action, wait_for
from harness.clients import GoalClient

LADDER = """
<ReactiveFallback>
  <ReactiveSequence name="recharge">
    <IsBatteryLow/>
    <Dock order="{bay}"/>
  </ReactiveSequence>
  <SubTree ID="Patrol" laps="{laps}"/>
</ReactiveFallback>
"""
TREE = f"""<root BTCPP_format="4" main_tree_to_execute="Main">
<BehaviorTree ID="Main">{LADDER}</BehaviorTree>
<BehaviorTree ID="Patrol">
  <Sequence><Script code="lap := 1"/><Drive order="{{laps}}"/></Sequence>
</BehaviorTree>
</root>"""
MANIFEST = {
    "blackboard": {"bay": 4, "laps": 7},
    "topics": {
        "battery": {"topic": "battery", "type": "sensor_msgs/msg/BatteryState", "max_age": 1.5}
    },
    "conditions": {
        "IsBatteryLow": {"ports": {"threshold": 0.2}, "when": "battery.percentage < threshold"}
    },
    "actions": {"Drive": action("drive"), "Dock": action("drive")},
}
REASON = "IsBatteryLow: battery.percentage = 0.18 < 0.2"

MARKUP = '<img src=x onerror="window.ran=1"></text>&amp;\''
"""Text that would be markup if a page or an SVG did not keep it as text."""
ESCAPES = "\x1b]0;title\x07\x1b[2J"
"""Text that would steer a terminal."""


class Robot:
    """An executor that patrols until its battery is low, and then docks."""

    def __init__(self, ros, **parameters):
        self.drive = ros.action_server("drive")
        self.battery = ros.observer.feed("battery", BatteryState(percentage=0.9))
        self.executor = ros.executor(TREE, MANIFEST, **parameters)
        self.goal = self.drive.wait_goal()

    def drain(self):
        self.battery.set(BatteryState(percentage=0.18))
        self.executor.wait_active("Dock")

    def recharge(self):
        self.battery.set(BatteryState(percentage=0.9))
        self.executor.wait_active("Drive")


class Depot:
    """An executor that serves one goal, while another waits and a message is queued."""

    def __init__(self, ros):
        job = {"type": "test_msgs/action/Fibonacci", "on_new_goal": "queue"}
        orders = {"type": "std_msgs/msg/Int32", "queue": 5}
        steps = f'<Sequence>{work("Haul")}<Pop from="{{orders}}" value="{{order}}"/></Sequence>'
        manifest = {"serve": {"job": job}, "topics": {"orders": orders}}
        self.executor = ros.executor(f'<Serve action="job">{steps}</Serve>', manifest)
        self._observer = ros.observer
        client = GoalClient(ros.observer, "job", Fibonacci)
        self.first = client.send(order=31)
        client.send(order=32)
        publisher = ros.observer.publisher("orders", Int32)
        wait_for(publisher.get_subscription_count, "the queue's subscription")
        publisher.publish(Int32(data=1))

    def pause(self):
        client = self._observer.client("/bt_executor/pause", Trigger)
        wait_for(client.service_is_ready, "~/pause")
        assert self._observer.call(client, Trigger.Request()).success


def work(name):
    """A node that runs for an hour."""
    return f'<Sleep name={quoteattr(name)} msec="3600000"/>'


def switchable(name="Alarm"):
    """A tree that idles unless the root key `level` equals the root key `trigger`."""
    check = f'<ScriptCondition name={quoteattr(name)} code="level == trigger"/>'
    alarm = f"<ReactiveSequence>{check}{work(name)}</ReactiveSequence>"
    return f"<ReactiveFallback>{alarm}{work('Rest')}</ReactiveFallback>"


LEVELS = {"blackboard": {"level": "low", "trigger": "high"}}


def large(zones=50):
    """Ten nodes for each zone. The root key `zone` says which one runs."""
    branches = "".join(
        f"""<ReactiveSequence name="zone {n}">
              <ScriptCondition name="In zone {n}" code="zone == {n}"/>
              <SubTree ID="Visit" name="visit {n}" number="{n}"/>
            </ReactiveSequence>"""
        for n in range(zones)
    )
    return f"""<root BTCPP_format="4" main_tree_to_execute="Zones">
      <BehaviorTree ID="Zones"><ReactiveFallback>{branches}</ReactiveFallback></BehaviorTree>
      <BehaviorTree ID="Visit">
        <Sequence>
          <Script name="Plan" code="target := number * 2"/>
          <Fallback>
            <ScriptCondition name="Arrived" code="target &lt; 0"/>
            <RetryUntilSuccessful num_attempts="3">{work("Approach")}</RetryUntilSuccessful>
          </Fallback>
          {work("Inspect")}
        </Sequence>
      </BehaviorTree>
    </root>"""
