"""Nav2's own trees, each with the manifest of its distribution, in the simulator."""

import json
import os
import subprocess

import pytest
import yaml

from harness import ROOT, SHARED, binary

TREES = SHARED / "trees/ros-navigation__navigation2"
MANIFESTS = {
    "humble": "nav2_humble.yaml",
    "": "nav2.yaml",
    "kilted": "nav2_kilted.yaml",
    "lyrical": "nav2_lyrical.yaml",
}
NOT_NAVIGATORS = {"application_example.xml", "nav2_tree_nodes.xml"}
CASES = [
    pytest.param(folder, tree, id=f"{folder or 'jazzy'}/{tree.stem}")
    for folder in MANIFESTS
    for tree in sorted((TREES / folder).glob("*.xml"))
    if tree.name not in NOT_NAVIGATORS
]

pytestmark = pytest.mark.skipif(not TREES.is_dir(), reason=f"{TREES} is absent")


def bt(command, tree, folder, *options):
    """Interface types go unchecked, since only one distribution's can be installed."""
    env = {name: value for name, value in os.environ.items() if name != "AMENT_PREFIX_PATH"}
    line = [binary("bt"), command, tree, "--nodes", ROOT / "config" / MANIFESTS[folder], *options]
    run = subprocess.run(line, env=env, capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def pose(x):
    return {"header": {"frame_id": "map"}, "pose": {"position": {"x": float(x), "y": 0.0}}}


def path(start, end):
    return {"header": {"frame_id": "map"}, "poses": [pose(x) for x in range(start, end + 1)]}


def scenario(folder):
    """A drive from x = 0 to x = 8, whose route begins at 2 and ends at 6."""

    def answer(**result):
        return [{"after": 0.1, "result": {"error_code": 0, **result}}]

    goals = [pose(4), pose(8)]
    route = {"header": {"frame_id": "map"}, "nodes": [pose(x)["pose"] for x in (2, 6)]}
    validity = answer(success=True, is_valid=True, invalid_pose_indices=[])
    return {
        "period": 0.05,
        "on_finish": "stop",
        "transforms": {"base_link": {"in": "map"}},
        "publish": {"goal": pose(8)},
        "blackboard": {"goals": goals if folder in ("", "humble") else {"goals": goals}},
        "leaves": {
            "ComputePathToPose": answer(path=path(0, 8)),
            "ComputePathThroughPoses": answer(path=path(0, 8)),
            "ComputeRoute": answer(path=path(2, 6), route=route),
            "SmoothPath": answer(path=path(0, 8)),
            "IsPathValid": validity,
            "ValidatePath": validity,
            "FollowPath": [{"after": 3.5, "result": {"error_code": 0}}],
            "Spin": answer(),
            "DriveOnHeading": answer(),
        },
    }


def test_there_are_53_trees():
    assert len(CASES) == 53


@pytest.mark.parametrize(("folder", "tree"), CASES)
def test_a_tree_passes_the_check_and_runs_to_its_goal(folder, tree, tmp_path):
    bt("check", tree, folder)
    text = tree.read_text()
    script = scenario(folder)
    script["leaves"] = {
        node: rest for node, rest in script["leaves"].items() if f"<{node} " in text
    }
    (tmp_path / "drive.yaml").write_text(yaml.safe_dump(script))
    lines = bt("simulate", tree, folder, "--scenario", tmp_path / "drive.yaml", "--json", "--sent")
    ticks = [json.loads(line) for line in lines.splitlines()]
    goals = [sent for tick in ticks for sent in tick["sent"] if sent["kind"] == "goal"]

    assert ticks[-1]["status"] == ("RUNNING" if tree.stem == "follow_point" else "SUCCESS")
    if tree.stem == "odometry_calibration":
        assert [goal["to"].strip("/") for goal in goals] == ["drive_on_heading", "spin"] * 12
        return
    paths = [goal["message"]["path"] for goal in goals if goal["to"].endswith("follow_path")]
    ends = [followed["poses"][-1]["pose"]["position"]["x"] for followed in paths]
    assert set(ends) == {7.0 if tree.stem == "follow_point" else 8.0}
    assert not [goal for goal in goals if goal["to"].strip("/") in ("spin", "wait", "backup")]
