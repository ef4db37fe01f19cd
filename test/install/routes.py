"""Each way to install, from the last commit and outside the checkout, and then the main job.

These build for minutes, so only `scripts/test install` runs them. They build without optimisation.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest

from harness import ROOT, use_interfaces

TREE, NODES = "trees/priority_ladder.xml", "config/robot.yaml"
ROS_VARIABLES = ("ROS_DISTRO", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH")
NO_ROS = {name: value for name, value in os.environ.items() if name not in ROS_VARIABLES}

pytestmark = pytest.mark.timeout(3600)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", ROOT, tmp_path / "src/bt_executor")
    return tmp_path / "src/bt_executor"


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """One build folder for the routes through cargo, so that they share their dependencies."""
    return os.environ.get("CARGO_TARGET_DIR") or tmp_path_factory.mktemp("target")


def cargo_install(root, target, *source, env=None):
    options = ["--locked", "--debug", "--root", root, "--target-dir", target]
    run("cargo", "install", *options, *source, env=env, cwd=root)
    return root / "bin"


def play_the_story(ros, robot, executor):
    """The ladder is interrupted by each of its conditions, and arrives."""
    robot = ros.spawn(*robot, "--story=once", "--speed=4")
    executor = ros.spawn(*executor)
    try:
        assert executor.wait_exit(120) == 0
        robot.wait_log("The robot has arrived")
    finally:
        executor.stop()  # Only SIGINT makes `ros2 launch` end its children.
    assert re.findall(r"cancelled (\w+)", robot.log) == [
        *("drive_to", "avoid"),
        *("drive_to", "charge"),
        *("drive_to", "brake"),
    ]


def run_the_ladder(ros, programs, files):
    use_interfaces(ROOT / "sim")
    assert "no problems" in run(programs / "bt", "check", files / TREE, "--nodes", files / NODES)
    settings = [f"tree_file:={files / TREE}", f"node_files:=[{files / NODES}]", "on_finish:=exit"]
    arguments = [word for setting in settings for word in ("-p", setting)]
    executor = [programs / "bt_executor", "--ros-args", *arguments]
    play_the_story(ros, [sys.executable, files / "sim/robot.py"], executor)


@pytest.mark.skipif(not shutil.which("ros2"), reason="the `ros2` command is not installed")
def test_colcon(ros, clone, tmp_path):
    run("colcon", "build", "--paths", clone, clone / "sim", cwd=tmp_path)
    shutil.rmtree(clone)
    # colcon offers the installed crate to every Rust package that is built on top of this one.
    crate = tmp_path / "install/bt_executor/share/bt_executor/rust"
    run("cargo", "metadata", "--no-deps", "--format-version=1", cwd=crate)
    shutil.rmtree(tmp_path / "build")
    ros2 = ["bash", "-c", 'source "$0" && exec ros2 "$@"', tmp_path / "install/setup.bash"]
    tree, nodes = (f"package://bt_executor/{file}" for file in (TREE, NODES))
    assert "no problems" in run(*ros2, "run", "bt_executor", "bt", "check", tree, "--nodes", nodes)
    robot = [*ros2[:2], 'source "$0" && exec "$@"', ros2[3]]
    robot.append(tmp_path / "install/bt_executor_sim/lib/bt_executor_sim/robot")
    launch = [*ros2, "launch", "bt_executor", "bt_executor.launch.py"]
    settings = [f"tree_file:={tree}", f"node_files:={nodes}", "on_finish:=exit"]
    play_the_story(ros, robot, [*launch, *settings])


def test_cargo_install_from_git(ros, clone, tmp_path, target):
    programs = cargo_install(tmp_path, target, "--git", clone.as_uri(), "bt_executor")
    run_the_ladder(ros, programs, clone)


def test_cargo_install_from_the_packaged_crate(ros, clone, tmp_path, target):
    run("cargo", "package", "--locked", "--no-verify", "--target-dir", tmp_path, cwd=clone)
    [crate] = tmp_path.glob("package/*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(tmp_path, filter="data")
    unpacked = tmp_path / crate.stem
    run_the_ladder(ros, cargo_install(tmp_path, target, "--path", unpacked), unpacked)


def test_cargo_install_without_ros(clone, tmp_path, target):
    programs = cargo_install(tmp_path, target, "--path", clone, "--no-default-features", env=NO_ROS)
    node = subprocess.run([programs / "bt_executor"], env=NO_ROS, capture_output=True, text=True)
    assert (node.returncode, "has no ROS" in node.stderr) == (1, True)
    patrol = ["trees/patrol.xml", "--nodes", "config/nav2.yaml", "--nodes", "config/patrol.yaml"]
    for command, expected in [
        (["check"], "no problems"),
        (["simulate", "--scenario", "trees/patrol.scenario.yaml"], "expectations met"),
        (["show"], "GoToDock"),
    ]:
        assert expected in run(programs / "bt", *command, *patrol, env=NO_ROS, cwd=clone)
