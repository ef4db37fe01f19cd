"""What the navigator's manifests make of goals, in the simulator."""

import os
import subprocess

import pytest
import yaml

from harness import ROOT, binary, tree_xml

TO_POSE = """
<PipelineSequence>
  <RateController hz="1">
    <ComputePathToPose goal="{goal}" path="{path}" error_code_id="{compute_path_error_code}"/>
  </RateController>
  <FollowPath path="{path}" error_code_id="{follow_path_error_code}"/>
</PipelineSequence>"""
THROUGH_POSES = """
<Sequence>
  <RemovePassedGoals input_goals="{goals}" output_goals="{goals}"
    input_waypoint_statuses="{waypoint_statuses}" output_waypoint_statuses="{waypoint_statuses}"/>
  <Spin error_code_id="{spin_error_code}" error_msg="{spin_error_msg}"/>
</Sequence>"""
DRIVING = ["RateController", "FollowPath"]
TREE_KEYS = ["tree", "default_tree", "allow", "reload_if"]
ROBOT = {"base_link": {"in": "map", "x": 1.0, "yaw": 1.5707963267948966}}


def pose(x, frame="map", stamp=0):
    return {"header": {"frame_id": frame, "stamp": stamp}, "pose": {"position": {"x": x, "y": 0.0}}}


def planned(*xs):
    return {"after": 0.05, "result": {"error_code": 0, "path": {"poses": [pose(x) for x in xs]}}}


def go(*where, tree=""):
    return {"navigate_to_pose": {"pose": pose(*where), "behavior_tree": tree}}


def served(expected, action="navigate_to_pose"):
    return {"served": {action: expected}}


@pytest.fixture
def play(tmp_path):
    def play(steps, manifest="navigator.yaml", nodes=None, **scenario):
        through = THROUGH_POSES if "kilted" in manifest or "lyrical" in manifest else "<Wait/>"
        (tmp_path / "to_pose.xml").write_text(tree_xml(TO_POSE))
        (tmp_path / "through.xml").write_text(tree_xml(through))
        defaults = {
            "default_nav_to_pose_bt_xml": {"default": str(tmp_path / "to_pose.xml")},
            "default_nav_through_poses_bt_xml": {"default": str(tmp_path / "through.xml")},
        }
        own = {"include": str(ROOT / "config" / manifest), "parameters": defaults, **(nodes or {})}
        (tmp_path / "nodes.yaml").write_text(yaml.safe_dump(own))
        whole = {"nodes": ["nodes.yaml"], "transforms": ROBOT, "steps": steps, **scenario}
        whole.setdefault("leaves", {"ComputePathToPose": [planned(0.0, 1.0, 5.0)]})
        (tmp_path / "a.scenario.yaml").write_text(yaml.safe_dump(whole, sort_keys=False))
        env = {name: value for name, value in os.environ.items() if name != "AMENT_PREFIX_PATH"}
        line = [binary("bt"), "simulate", "--scenario", "a.scenario.yaml"]
        run = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr

    return play


def test_a_goal_is_transformed_once_and_the_feedback_follows_the_robot(play):
    ahead = {"goal.header.frame_id": "map", "goal.pose.position.y": 2.0}
    feedback = {
        "current_pose.pose.position.x": 1.0,
        "distance_remaining": 4.0,
        "estimated_time_remaining": 8.0,
        "number_of_recoveries": 0,
    }
    moved = {"base_link": {"in": "map", "x": 4.5}}
    odometry = {"header": {"stamp": 1}, "twist": {"twist": {"linear": {"x": 0.3, "y": 0.4}}}}
    steps = [
        {"tick": 5, "goals": go(2.0, "base_link")},
        {"within": 0.3, "expect": {"sent": {"ComputePathToPose": ahead}}},
        {"within": 0.3, "expect": served({"feedback": feedback})},
        {"transforms": moved, "within": 1.5, "expect": {"sent": {"ComputePathToPose": ahead}}},
        {"expect": served({"feedback": {"distance_remaining": 0.0}})},
    ]
    play(steps, topics={"odom": odometry})


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        (go(1.0, "nowhere"), "TF does not know"),
        (go(1.0, ""), "frame_id"),
        (go(1.0, tree="through.xml"), "another tree"),
    ],
)
def test_a_goal_that_cannot_take_over_leaves_the_old_one_running(play, goal, reason):
    ends = ["executing", {"status": "aborted", "reason": reason, "result": {"error_code": 0}}]
    steps = [
        {"goals": go(5.0), "within": 0.3, "expect": {"running": "FollowPath"}},
        {"goals": goal, "within": 0.6, "expect": {"running": DRIVING, **served(ends)}},
    ]
    play(steps)


def test_a_goal_that_is_ahead_of_tf_waits_for_it(play):
    steps = [
        {"tick": 5, "goals": go(2.0, "base_link", 0.2), "expect": served("accepted")},
        {"within": 0.3, "expect": {"sent": {"ComputePathToPose": {"goal.pose.position.y": 2.0}}}},
    ]
    play(steps)


def test_the_two_actions_exclude_each_other(play):
    poses = {"navigate_through_poses": {"poses": [pose(1.0)], "behavior_tree": ""}}
    steps = [
        {"goals": go(5.0)},
        {"goals": poses, "expect": served("aborted", "navigate_through_poses")},
        {"expect": served("executing")},
    ]
    play(steps)


@pytest.mark.parametrize("has_serve", [False, True])
def test_no_goal_succeeds_at_the_pose_of_the_one_before(play, has_serve, tmp_path):
    options = {}
    if has_serve:
        own = {"extends": "navigate_to_pose", **dict.fromkeys(TREE_KEYS)}
        tree = tree_xml(f'<Serve action="navigate_to_pose">{TO_POSE}</Serve>')
        (tmp_path / "main.xml").write_text(tree)
        entries = {"navigate_to_pose": own, "navigate_through_poses": None}
        options = {"tree": "main.xml", "nodes": {"serve": entries}}
    leaves = {
        "ComputePathToPose": [planned(0.0, 5.0), planned(5.0, 7.0)],
        "FollowPath": [{"after": 0.5, "result": {"error_code": 0}}],
    }
    second_path = {"FollowPath": {"path.poses[1].pose.position.x": 7.0}}
    steps = [
        {"goals": go(5.0), "within": 0.3, "expect": {"running": "FollowPath"}},
        {"goals": go(7.0), "expect": {"running": DRIVING, **served(["aborted", "executing"])}},
        {"within": 0.7, "expect": {"sent": second_path, **served("executing")}},
        {"within": 0.6, "expect": served("succeeded")},
    ]
    play(steps, leaves=leaves, **options)


def test_the_result_has_the_error_code_and_the_next_goal_has_none(play):
    failure = {"after": 0.1, "status": "FAILURE", "result": {"error_code": 206}}
    steps = [
        {"goals": go(5.0), "within": 0.3, "expect": served({"result": {"error_code": 206}})},
        {"goals": go(5.0), "within": 0.3, "expect": {"running": "FollowPath"}},
        {"cancel": "navigate_to_pose", "within": 0.1, "expect": served("canceled")},
        {"expect": served({"result": {"error_code": 0, "error_msg": ""}})},
    ]
    play(steps, leaves={"ComputePathToPose": [failure, planned(0.0, 5.0)]})


@pytest.mark.parametrize(
    ("manifest", "result"),
    [
        ("navigator.yaml", {"error_code": 0}),
        ("navigator_kilted.yaml", {"error_code": 9002}),
        ("navigator_lyrical.yaml", {"error_code": 9002}),
    ],
)
def test_a_stale_pose_is_no_pose(play, manifest, result):
    steps = [
        {"tick": 2, "transforms": {"base_link": None}},
        {"advance": 1.5},
        {
            "goals": go(5.0),
            "within": 0.6,
            "expect": served({"reason": "too old", "result": result}),
        },
    ]
    play(steps, manifest)


def test_humble_navigates_without_error_codes(play, tmp_path):
    (tmp_path / "wait.xml").write_text(tree_xml("<Wait/>"))
    default = {"default": str(tmp_path / "wait.xml")}
    trees = {"default_nav_to_pose_bt_xml": default, "default_nav_through_poses_bt_xml": default}
    counted = served({"feedback": {"number_of_recoveries": 1}})
    steps = [
        {"goals": go(5.0), "within": 0.1, "expect": counted},
        {"within": 0.5, "expect": served("succeeded")},
    ]
    leaves = {"Wait": [{"after": 0.3, "status": "SUCCESS"}]}
    play(steps, "navigator_humble.yaml", {"parameters": trees}, leaves=leaves)


@pytest.mark.parametrize("manifest", ["navigator_kilted.yaml", "navigator_lyrical.yaml"])
def test_later_distributions_tell_of_each_waypoint_and_pass_a_message_on(play, manifest):
    action = "navigate_through_poses"
    goal = {"poses": {"goals": [pose(0.0, "base_link"), pose(5.0)]}, "behavior_tree": ""}
    feedback = {"number_of_poses_remaining": 1, "waypoint_statuses[1].waypoint_status": 0}
    result = {
        "error_code": 703,
        "error_msg": "a wall",
        "waypoint_statuses[0].waypoint_status": 1,
        "waypoint_statuses[1].waypoint_status": 3,
        "waypoint_statuses[1].waypoint_index": 1,
    }
    unloadable = served({"result": {"error_code": 9101}}, action)
    steps = [
        {"goals": {action: goal}, "within": 0.1, "expect": served({"feedback": feedback}, action)},
        {"within": 0.5, "expect": served({"result": result}, action)},
        {"goals": {action: goal | {"behavior_tree": "no.xml"}}, "expect": unloadable},
    ]
    crash = {
        "after": 0.3,
        "status": "FAILURE",
        "result": {"error_code": 703, "error_msg": "a wall"},
    }
    play(steps, manifest, leaves={"Spin": [crash]})


def test_an_emergency_branch_stands_above_any_tree(play, tmp_path):
    ladder = """
        <ReactiveFallback>
          <ReactiveSequence><IsEmergency/><Sleep name="Hold" msec="60000"/></ReactiveSequence>
          <GoalTree/>
        </ReactiveFallback>"""
    (tmp_path / "ladder.xml").write_text(tree_xml(ladder))
    nodes = {
        "topics": {"button": {"type": "std_msgs/msg/Bool"}},
        "conditions": {"IsEmergency": {"when": "button.data", "no_data": "failure"}},
    }
    steps = [
        {"goals": go(5.0), "within": 0.3, "expect": {"running": "FollowPath"}},
        {
            "topics": {"button": {"data": True}},
            "expect": {"running": "Hold", **served("executing")},
        },
        {"topics": {"button": {"data": False}}, "within": 0.3, "expect": {"running": "FollowPath"}},
    ]
    play(steps, nodes=nodes, tree="ladder.xml")
