"""The distributions: the layouts of those that cannot run here, and the build's refusals."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

DISTRIBUTIONS = ["humble", "jazzy", "kilted", "lyrical"]


@pytest.fixture(scope="module")
def rclrs():
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", host]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    [manifest] = [package["manifest_path"] for package in packages if package["name"] == "rclrs"]
    return Path(manifest).parent


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [*zip(DISTRIBUTIONS, DISTRIBUTIONS, strict=True), ("jazzy", "humble"), ("jazzy", "lyrical")],
)
def test_our_structs_match_the_bindings_of_their_own_distribution(ours, theirs, rclrs, tmp_path):
    bindings = rclrs / f"src/rcl_bindings_generated_{theirs}.rs"
    command = ["rustc", "--edition=2021", "--crate-type=lib", "--emit=metadata"]
    command += ["--cfg", f'ros_distro="{ours}"', "--out-dir", tmp_path, "test/abi/offsets.rs"]
    env = os.environ | {"RCLRS_BINDINGS": str(bindings)}
    build = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert (build.returncode == 0) == (ours == theirs), build.stderr
    assert ours == theirs or "assertion failed" in build.stderr


@pytest.fixture(scope="module")
def build_script(tmp_path_factory):
    program = tmp_path_factory.mktemp("build") / "build"
    subprocess.run(["rustc", "--edition=2024", "-o", program, "build.rs"], cwd=ROOT, check=True)

    def run(**changes):
        env = os.environ | {"CARGO_FEATURE_ROS": "1"} | changes
        return subprocess.check_output([program], env=env, text=True)

    return run


def test_the_build_takes_each_distribution_and_advises_on_the_rest(build_script, tmp_path):
    for name in DISTRIBUTIONS:
        assert f'rustc-cfg=ros_distro="{name}"' in build_script(ROS_DISTRO=name)
    assert "error=ROS 2 is not sourced: run `source " in build_script(AMENT_PREFIX_PATH="")
    assert "error=ROS 2 `iron` is not supported" in build_script(ROS_DISTRO="iron")

    said = build_script(AMENT_PREFIX_PATH=str(tmp_path))
    assert "error=`action_msgs` has no Rust bindings" in said
    old = tmp_path / "share/action_msgs/rust/Cargo.toml"
    old.parent.mkdir(parents=True)
    old.write_text("[package.metadata.rclrs]\nreexport = true\n")
    said = build_script(AMENT_PREFIX_PATH=f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}")
    assert "error=The Rust bindings of `action_msgs` are too old" in said
    assert "rosidl_generator_rs 0.4.12 or later" in said
