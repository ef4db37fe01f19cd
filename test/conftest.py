"""Fixtures over the harness. `scripts/test` sets up what they need."""

import pytest

from harness import ROOT, SHARED, Ros, private_domain, use_interfaces


@pytest.fixture
def domain():
    """A domain id that no other test has."""
    with private_domain() as domain:
        yield domain


@pytest.fixture
def ros(domain, tmp_path):
    """Starts executors and servers in the test's domain, and ends them afterwards."""
    with Ros(domain, tmp_path) as ros:
        yield ros
        print(ros.report())  # pytest shows this only for a failed test.


@pytest.fixture(scope="module")
def chromium():
    """A browser for the tests of one file."""
    from browser import launched

    with launched() as browser:
        yield browser


@pytest.fixture(scope="session")
def haul():
    """The action type `hauler_msgs/action/Haul`, visible to every process started later."""
    use_interfaces(ROOT / "test/interfaces/hauler_msgs")
    from hauler_msgs.action import Haul

    return Haul


@pytest.fixture(scope="session")
def nav2_msgs():
    """Makes `nav2_msgs` importable here, and visible to every process started later."""
    folder = SHARED / "interfaces/nav2_msgs"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    use_interfaces(folder)
