"""A tree that follows the goals of another client, through the topics of an action."""

from rclpy.action import ActionClient
from test_msgs.action import Fibonacci

from harness import idle, wait_for

NODES = {
    "topics": {
        "progress": {
            "topic": "work/_action/feedback",
            "type": "test_msgs/action/Fibonacci_FeedbackMessage",
        },
        "goals": {"topic": "work/_action/status", "type": "action_msgs/msg/GoalStatusArray"},
    },
    "conditions": {
        "IsDone": {"when": "goals.status_list[-1].status == 4"},
        "IsHalfway": {"when": "progress.feedback.sequence[-1] == 5"},
        "IsBusy": {"when": "goals.status_list[-1].status == 2"},
    },
}
TREE = f"""
    <ReactiveFallback>
      <ReactiveSequence><IsDone/>{idle("done")}</ReactiveSequence>
      <ReactiveSequence><IsHalfway/>{idle("halfway")}</ReactiveSequence>
      <ReactiveSequence><IsBusy/>{idle("busy")}</ReactiveSequence>
      {idle("nothing")}
    </ReactiveFallback>"""


def test_a_tree_watches_the_feedback_and_status_of_another_client(ros):
    work = ros.action_server("work")
    executor = ros.executor(TREE, NODES)
    executor.wait_active("nothing")
    client = ActionClient(ros.observer.node, Fibonacci, "work")
    wait_for(client.server_is_ready, "the server")

    client.send_goal_async(Fibonacci.Goal(order=9))
    work.wait_goal()
    executor.wait_active("busy")

    def has_heard_feedback():
        work.feedback({"sequence": [3, 5]})
        return executor.is_active("halfway")

    wait_for(has_heard_feedback, "the feedback")
    work.finish()
    executor.wait_active("done")
