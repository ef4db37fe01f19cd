"""Where the programs and interface packages under test are."""

import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
"""Other projects' trees and interfaces. Tests that need them are skipped where this is absent."""


def binary(name: str) -> Path:
    """Find a program in `BT_EXECUTOR_BIN_DIR`, or else in cargo's debug folder."""
    debug = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
    path = Path(os.environ.get("BT_EXECUTOR_BIN_DIR", debug)).resolve() / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: run `cargo build`, or set BT_EXECUTOR_BIN_DIR")
    return path


@functools.cache
def use_interfaces(folder: Path) -> None:
    """Build the interface package in `folder`, once, for this process and its later children."""
    build = [ROOT / "scripts/build-interfaces", folder]
    prefix = Path(subprocess.check_output(build, text=True).strip())
    for variable, path in [
        ("AMENT_PREFIX_PATH", prefix),
        ("LD_LIBRARY_PATH", prefix / "lib"),
        ("PYTHONPATH", prefix / "python"),
    ]:
        os.environ[variable] = os.pathsep.join(filter(None, [str(path), os.environ.get(variable)]))
    sys.path.insert(0, str(prefix / "python"))
    # The loader read LD_LIBRARY_PATH at start-up, but it also finds by name what is already loaded.
    for library in prefix.glob("lib/*.so"):
        ctypes.CDLL(str(library))
