# shellcheck shell=bash
# Set-up shared by the scripts in this folder. Source it; it moves to the repository's root.

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." || exit
# Git work trees can share one sandbox through a link.
sandbox=$(realpath -m .sandbox)

say() { echo "==> $*" >&2; }

# Prints the comment at the head of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "scripts/$(basename "$0")"; }

# once FOLDER KEY COMMAND...: runs COMMAND to fill FOLDER afresh, unless that has already succeeded
# with the same KEY. Callers in other processes wait for the one that got there first.
once() {
  local folder=$1 key=$2
  shift 2
  mkdir -p "$(dirname "$folder")"
  (
    flock 9
    if [[ $(cat "$folder/.key" 2>/dev/null) != "$key" ]]; then
      rm -rf "$folder"
      "$@" 9>&-
      echo "$key" >"$folder/.key"
    fi
  ) 9>"$folder.lock"
}

# A key for `once` that changes with the given files, with Python, and when the sandbox moves.
fingerprint() { { dirname "$sandbox" && python3 -V && cat "$@"; } | sha256sum; }

install_ros() {
  say "Installing ROS 2 ${1^} into .sandbox/$1 (once: about a minute and 450 MB, no root)"
  scripts/sandbox/install "$sandbox/$1" "$1" >&2
}

# use_ros [DISTRO]: keeps the sourced ROS 2 if there is one and it fits, or else enters the sandbox.
# shellcheck disable=SC2120
use_ros() {
  local distro=${1:-${ROS_DISTRO:-jazzy}}
  if [[ -n ${AMENT_PREFIX_PATH:-} && ${ROS_DISTRO:-} == "$distro" ]]; then
    say "Using the sourced ROS 2 ${distro^}"
  else
    distro=${1:-jazzy}
    say "ROS 2 ${distro^} is not sourced: using the sandbox"
    unset PYTHONPATH RMW_IMPLEMENTATION
    once "$sandbox/$distro" \
      "$(fingerprint scripts/sandbox/{install,install_bindings.py,build-tools.txt,"$distro.txt"})" \
      install_ros "$distro"
    # shellcheck source=/dev/null
    source "$sandbox/$distro/env.sh"
  fi
  # Nothing that these scripts start may find a real robot.
  export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
  unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER
}

# use_interfaces FOLDER: builds an interface package, once, and adds it to the environment.
use_interfaces() {
  local prefix
  prefix=$(scripts/build-interfaces "$1")
  export AMENT_PREFIX_PATH=$prefix:$AMENT_PREFIX_PATH
  export LD_LIBRARY_PATH=$prefix/lib:$LD_LIBRARY_PATH
  export PYTHONPATH=$prefix/python${PYTHONPATH:+:$PYTHONPATH}
}

# use_release_build [CARGO_ARGUMENT...]: builds the programs for the harness to measure, unless
# BT_EXECUTOR_BIN_DIR names some already.
# shellcheck disable=SC2120
use_release_build() {
  if [[ -z ${BT_EXECUTOR_BIN_DIR:-} ]]; then
    say "Building with optimisation"
    cargo build --locked --release --bins "$@"
    BT_EXECUTOR_BIN_DIR=$(target_dir)/release
  fi
  export BT_EXECUTOR_BIN_DIR PYTHONPATH=$PWD/test${PYTHONPATH:+:$PYTHONPATH}
}

# Where cargo puts what it builds.
target_dir() { realpath -m "${CARGO_TARGET_DIR:-target}"; }
