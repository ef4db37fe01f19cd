"""With use_sim_time, all tree time is /clock's, whether it runs, pauses or jumps."""

import pytest
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64, Header

from harness import Ladder, action, idle, stays, wait_for


class SimClock:
    """Publishes /clock. It runs at the speed of real time unless it is paused."""

    def __init__(self, observer):
        self.paused = False
        self.now = 1000.0
        self._jumps = []
        self._publisher = observer.publisher("/clock", Clock)
        observer.node.create_timer(0.02, self._step)

    def jump(self, seconds):
        """Move the clock, and return once the new time has been published."""
        self._jumps.append(seconds)
        wait_for(lambda: not self._jumps, "the jump")

    def _step(self):
        jumps = self._jumps[:]
        self.now += sum(jumps) + (0 if self.paused else 0.02)
        self._publisher.publish(Clock(clock=Time(seconds=self.now).to_msg()))
        del self._jumps[: len(jumps)]


@pytest.fixture
def clock(ros):
    return SimClock(ros.observer)


def watching_level(ros, topic, **condition):
    manifest = {
        "topics": {"level": {"topic": "level", "type": "std_msgs/msg/Float64", **topic}},
        "conditions": {"IsLow": {"when": "level.data < 0.2", **condition}},
    }
    tree = f"""
        <ReactiveFallback>
          <ReactiveSequence><IsLow/>{idle("answer_yes")}</ReactiveSequence>
          {idle("answer_no")}
        </ReactiveFallback>"""
    return ros.executor(tree, manifest, use_sim_time=True)


def test_sleep_starts_with_the_first_clock_message_and_follows_the_clock(ros):
    executor = ros.executor('<Sleep name="nap" msec="600000"/>', use_sim_time=True)
    clock = SimClock(ros.observer)
    executor.wait_active("nap")
    stays(lambda: executor.is_active("nap"), "the clock's start at 1000 s is no passing of time")
    clock.jump(590)
    stays(lambda: executor.is_active("nap"), "it sleeps")
    clock.jump(10)
    executor.wait_status("succeeded")


def test_a_pause_times_nothing_out(ros, clock):
    drive = ros.action_server("drive")
    nodes = {"actions": {"Drive": action("drive", timeout=6.0, feedback_timeout=6.0)}}
    executor = ros.executor("<Drive/>", nodes, use_sim_time=True)
    goal = drive.next_goal()

    clock.paused = True
    stays(lambda: not drive.cancels_of(goal), "the goal runs", 6.5)
    clock.paused = False
    clock.jump(6)

    assert drive.wait_end(goal, timeout=3) == "cancelled"
    assert "timeout" in executor.wait_status("failed")["reason"]


def test_halt_and_shutdown_work_during_a_pause(ros, clock):
    ladder = Ladder(ros, use_sim_time=True, halt_timeout=0.5)
    ladder.drive.configure(cancel_delay=None)
    clock.paused = True
    ladder.executor.halt()
    ladder.drive.wait_cancel(ladder.driving)
    assert ladder.executor.process.stop() == 0


def test_after_a_jump_back_the_tree_ticks_and_reacts(ros, clock):
    ladder = Ladder(ros, one_resource=True, use_sim_time=True, tick_on_event=False)
    clock.jump(-900)
    stays(lambda: not ladder.drive.cancels_of(ladder.driving), "the goal runs")
    ladder.stop()
    ladder.release()
    ladder.drive.next_goal()


def test_a_sleep_is_not_stretched_by_a_jump_back(ros, clock):
    executor = ros.executor('<Sleep name="nap" msec="2000"/>', use_sim_time=True)
    executor.wait_active("nap")
    clock.jump(-900)
    executor.wait_status("succeeded")


def test_max_age_follows_the_clock_also_after_a_jump_back(ros, clock):
    feed = ros.observer.feed("level", Float64(data=0.9))
    executor = watching_level(ros, {"max_age": 100.0}, no_data="success")
    executor.wait_active("answer_no")
    feed.set(None)
    stays(lambda: executor.is_active("answer_no"), "the value is fresh")

    clock.jump(-900)
    stays(lambda: executor.status["message"] == "running", "it runs at the earlier time")
    clock.jump(101)

    executor.wait_active("answer_yes")
    feed.set(Float64(data=0.9))
    executor.wait_active("answer_no")


def test_debounce_ignores_a_change_that_does_not_last(ros, clock):
    feed = ros.observer.latch("level", Float64(data=0.9))
    executor = watching_level(ros, {"required": True}, debounce=100.0)
    executor.wait_active("answer_no")
    for value in (0.1, 0.9, 0.1):
        feed.set(Float64(data=value))
        stays(lambda: executor.is_active("answer_no"), "the change is too short", 0.3)
        clock.jump(60)
        stays(lambda: executor.is_active("answer_no"), "the change is too short", 0.3)
    clock.jump(60)
    executor.wait_active("answer_yes")


def test_now_in_a_message_is_the_clocks_time(ros, clock):
    headers = ros.observer.record("stamped", Header)
    stamp = {"topic": "stamped", "type": "std_msgs/msg/Header", "message": {"stamp": "now"}}
    ros.executor(
        "<Stamp/>", {"publishers": {"Stamp": stamp}}, use_sim_time=True, on_finish="repeat"
    )
    assert 1000 <= wait_for(lambda: headers, "a message")[0].stamp.sec <= clock.now


def test_a_pipeline_replans_on_ros_time_and_a_new_goal_ends_its_recovery(ros, clock):
    planner = ros.action_server("plan", duration=0.0, result={"sequence": [1]})
    follower, recovery = ros.action_server("follow", preempt=True), ros.action_server("recover")
    nodes = {
        "Plan": action("plan", result={"step": "sequence[0]"}),
        "Follow": action("follow", resend=True),
        "Recover": action("recover"),
    }
    tree = """
        <RecoveryNode>
          <PipelineSequence>
            <RateController hz="0.01"><Plan order="{goal}" step="{step}"/></RateController>
            <Follow order="{step}"/>
          </PipelineSequence>
          <ReactiveFallback><GoalUpdated/><RoundRobin><Recover/></RoundRobin></ReactiveFallback>
        </RecoveryNode>"""
    executor = ros.executor(tree, {"blackboard": {"goal": 7}, "actions": nodes}, use_sim_time=True)
    follower.wait_goal()
    planner.configure(result={"sequence": [2]})
    clock.jump(100)
    assert follower.wait_goal(2).message.order == 2
    follower.finish("aborted")
    recovering = recovery.wait_goal()
    executor.set_blackboard(goal=8)
    assert recovery.wait_end(recovering) == "cancelled"
    follower.finish(goal=follower.wait_goal(3))
    executor.wait_status("succeeded")
    assert [goal.order for goal in planner.requests] == [7, 7, 8]
    assert not follower.seen("cancel")


def test_tree_time_recovers_from_a_second_clock(ros, clock):
    """A bag that is played for a moment publishes the time of day beside the simulator's."""
    tree = f"""
        <ReactiveFallback>
          <ReactiveSequence><ScriptCondition code="rest"/>{idle("resting")}</ReactiveSequence>
          <Sleep name="nap" msec="100000"/>
        </ReactiveFallback>"""
    executor = ros.executor(tree, {"blackboard": {"rest": True}}, use_sim_time=True)
    executor.wait_active("resting")
    executor.halt()
    bag = ros.observer.feed("/clock", Clock(clock=Time(seconds=1_800_000_000).to_msg()), hz=50)
    wait_for(bag.publisher.get_subscription_count, "the executor to hear the bag")
    stays(lambda: executor.process.alive, "the bag plays")
    bag.set(None)
    stays(lambda: executor.process.alive, "its last messages arrive")

    executor.set_blackboard(rest=False)
    executor.start()

    executor.wait_active("nap", timeout=5)
    stays(lambda: executor.is_active("nap"), "it sleeps")
    executor.wait_warning("clock", timeout=5)
    clock.jump(100)
    executor.wait_status("succeeded")
