"""Install colcon-cargo-ros2's crates as share/PACKAGE/rust, where ros-env looks for bindings.

Usage: install_bindings.py CRATES_DIR PREFIX

ros-env includes every package as a module of one crate, and rclrs expects the names that the
official generator gives, so the sources are rewritten on the way.
"""

import re
import shutil
import sys
from pathlib import Path

CARGO_TOML = """\
[package]
name = "{package}"
version = "0.0.0"
edition = "2021"

[package.metadata.ros-env]
include = true
"""

# rclrs reads the constants of these types as associated constants.
WITH_ASSOCIATED_CONSTANTS = {"parameter_type_rmw.rs", "list_parameters_rmw.rs"}


def as_module(code: str, package: str, packages: list[str]) -> str:
    """Rewrite the paths of a stand-alone crate for a module beside the other packages."""
    code = re.sub(r"(crate|super)::rosidl_runtime_rs", "::rosidl_runtime_rs", code)
    code = re.sub(r"crate::(msg|srv|action)\b", rf"crate::{package}::\1", code)
    return re.sub(rf"(?<![:\w])({'|'.join(packages)})::", r"crate::\1::", code)


def with_associated_constants(code: str) -> str:
    """Repeat a file's free constants on its first struct."""
    owner = re.findall(r"pub struct (\w+)", code)[0]
    constants = "\n".join(re.findall(r"^pub const .*;$", code, re.MULTILINE))
    return f"{code}\nimpl {owner} {{\n{constants}\n}}\n"


def install(source: Path, share: Path, packages: list[str]) -> None:
    """Install one package's generated sources under its share folder."""
    package, crate = share.name, share / "rust"
    shutil.copytree(source, crate / "generated")
    services = [path.stem for path in share.glob("srv/*.srv")]

    for file in crate.glob("generated/**/*.rs"):
        code = as_module(file.read_text(), package, packages)
        for service in services:
            code = re.sub(rf"\b{service}(Request|Response)\b", rf"{service}_\1", code)
        if package == "builtin_interfaces":  # rclrs compares stamps.
            code = code.replace("PartialEq)]", "PartialEq, PartialOrd)]")
        if file.name in WITH_ASSOCIATED_CONSTANTS:
            code = with_associated_constants(code)
        file.write_text(code)

    for module in crate.glob("generated/*/mod.rs"):
        folder = crate / "src" / module.parent.name
        folder.mkdir(parents=True)
        folder.with_suffix(".rs").write_text(
            f'#[path = "{module}"]\nmod generated;\npub use generated::*;\n'
        )
        (folder / "rmw.rs").write_text("pub use super::generated::rmw::*;\n")
    (crate / "Cargo.toml").write_text(CARGO_TOML.format(package=package))


def main() -> None:
    crates, prefix = (Path(argument).resolve() for argument in sys.argv[1:])
    packages = sorted(path.name for path in crates.iterdir())
    for package in packages:
        install(crates / package / "src", prefix / "share" / package, packages)


if __name__ == "__main__":
    main()
