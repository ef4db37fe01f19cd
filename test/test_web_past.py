"""The page's time line, for a running executor and for a record."""

import re

import pytest
from playwright.sync_api import expect

from browser import drag_to, expect_status, opened, serve, shown_tick, value
from harness import tree_xml, wait_for
from watched import REASON, TREE, Robot, work

COUNTER = f"""<ReactiveSequence><Script code="count += 1"/>{work("Rest")}</ReactiveSequence>"""
ZERO = {"blackboard": {"count": 0}}


def wait_tick(executor, tick):
    executor.wait(lambda: int(executor.status["tick"]) >= tick, f"tick {tick}")


def expect_count(page, tick):
    """The counter has the number of the tick, so a value of any other time would show."""
    expect(page.locator("#past")).to_have_text(re.compile(rf"tick {tick}\b"))
    expect(value(page, "count")).to_have_text(str(tick))


def test_every_tick_of_a_running_executor_has_its_own_values(ros, chromium):
    executor = ros.executor(COUNTER, ZERO, tick_rate=50.0)
    wait_tick(executor, 150)
    with opened(chromium, serve(ros, "watch", "bt_executor")[1]) as page:
        expect_status(page, "Rest", "RUNNING")
        page.get_by_text("Blackboard").click()
        page.locator("#timeline").get_by_text("Rest starts").click()
        expect_count(page, 1)
        for _ in range(3):
            page.keyboard.press(".")
        expect_count(page, 4)
        page.get_by_label("One tick back").click()
        expect_count(page, 3)
        expect(page.locator("#caveat")).to_be_hidden()
        page.get_by_role("button", name="Live").click()
        expect(page.locator("#past")).to_be_hidden()
        assert int(value(page, "count").inner_text()) > 100


@pytest.mark.parametrize("record_max_mb", [200, 0])
def test_the_past_has_the_goals_values_and_tree_of_its_time(ros, chromium, record_max_mb):
    with opened(chromium, serve(ros, "watch", "bt_executor")[1]) as page:
        robot = Robot(ros, record_max_mb=record_max_mb)
        # On a busy machine, a prompt end can be heard with the very time of the tick.
        robot.drive.configure(cancel_delay=0.3)
        page.get_by_text("Blackboard").click()
        expect(value(page, "laps")).to_have_text("7")
        robot.drain()
        robot.executor.set_blackboard(laps=8)
        expect(value(page, "laps")).to_have_text("8")
        robot.recharge()
        ros.write("tree.xml", tree_xml(work("Other")))
        robot.executor.reload()
        expect_status(page, "Other", "RUNNING")

        page.locator("#timeline").get_by_text(REASON).click()
        expect_status(page, "Dock", "RUNNING")
        expect(page.locator(".cause .title")).to_have_text("IsBatteryLow")
        expect(page.locator("#goals .row").filter(has_text="Drive")).to_contain_text("cancelling")
        expect(value(page, "laps")).to_have_text("7")
        if record_max_mb:
            expect(page.locator("#caveat")).to_be_hidden()
            expect(value(page, "battery.percentage")).to_contain_text("0.18")
        else:
            expect(page.locator("#caveat")).to_contain_text("Values are sampled")
        page.keyboard.press("Escape")
        expect_status(page, "Other", "RUNNING")


def test_a_record_can_be_dragged_to_any_tick(ros, chromium):
    executor = ros.executor(COUNTER, ZERO, tick_rate=100.0, autostart=True)
    wait_tick(executor, 200)
    executor.process.kill()
    server, url = serve(ros, "why", "--at", "tick:40")
    with opened(chromium, url) as page:
        page.get_by_text("Blackboard").click()
        expect_count(page, 40)
        expect(page.locator("#timeline .fault")).to_contain_text("ends with no shutdown")
        # A drag begins near the end, which the page may show on its way.
        drag_to(page, 0.98)
        wait_for(lambda: shown_tick(page) != 40, "another tick")
        near_end = shown_tick(page)
        drag_to(page, 0.8)
        wait_for(lambda: 40 < shown_tick(page) < 0.9 * near_end, "the end of the drag")
        tick = shown_tick(page)
        expect_count(page, tick)
        page.keyboard.press("ArrowLeft")
        expect_count(page, tick - 1)

        then = re.search(r"\d\d:\d\d:[\d.]+", page.locator("#past").inner_text())[0]
        for text, wanted in [("7", 7), (then, tick - 1)]:
            page.get_by_label("Go to").fill(text)
            page.keyboard.press("Enter")
            expect_count(page, wanted)
        drag_to(page, 0)
        expect(page.locator("#past")).to_contain_text("tick 0")
    assert server.stop() == 0


def test_a_replay_with_a_changed_tree_opens_where_it_first_differs(ros, chromium):
    robot = Robot(ros)
    robot.drain()
    robot.executor.process.stop()
    with opened(chromium, serve(ros, "replay")[1]) as page:
        page.locator("#timeline").get_by_text(REASON).click()
        expect_status(page, "Dock", "RUNNING")
        preempted_at = shown_tick(page)

    changed = ros.write(
        "fix.xml", TREE.replace("<IsBatteryLow/>", '<IsBatteryLow threshold="0.1"/>')
    )
    server, url = serve(ros, "replay", ros.folder / "ros/bt_executor/records", changed)
    with opened(chromium, url) as page:
        assert shown_tick(page) == preempted_at
        expect_status(page, "Drive", "RUNNING")
        expect_status(page, "IsBatteryLow", "FAILURE")
    assert server.stop() == 1
