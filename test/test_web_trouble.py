"""The page when the link, the executor or a request fails, on a phone, and without a mouse."""

import contextlib
import signal

import pytest
from playwright.sync_api import expect

from browser import drag_to, expect_status, node, opened, serve
from harness import tree_xml
from watched import REASON, Robot, large, work

CONTRAST = """(pill) => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    paint.fillStyle = colour;
    paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  return Math.min(...["running", "succeeded", "failed", "halted", "idle"].map((status) => {
    pill.dataset.status = status;
    const { color, backgroundColor } = getComputedStyle(pill);
    return Math.max(light(color) / light(backgroundColor), light(backgroundColor) / light(color));
  }));
}"""
"""The least contrast of a pill's text, by WCAG."""


def expect_nothing_to_look_live(page, words):
    expect(page.locator("#trouble")).to_contain_text(words)
    expect(page).to_have_title("Main: no contact")
    expect(page.locator(".pill:visible")).to_have_text(["was running", "was accepted", "was ok"])
    expect(page.locator("#canvas")).to_have_css("filter", "grayscale(1)")
    expect(page.get_by_role("button", name="Live")).to_have_attribute("aria-pressed", "false")


def test_a_stalled_link_and_a_dead_executor_do_not_look_live(ros, chromium):
    server, url = serve(ros, "watch", "bt_executor")
    robot = Robot(ros)
    with opened(chromium, url) as page:
        expect(page.locator(".pill:visible")).to_have_text(["running", "accepted", "ok"])
        # Its sockets stay open, and nothing comes through them.
        server.send_signal(signal.SIGSTOP)
        expect_nothing_to_look_live(page, "No answer from bt")
        robot.drain()
        server.send_signal(signal.SIGCONT)
        expect_status(page, "Dock", "RUNNING")
        expect(page.locator("#trouble")).to_be_hidden()
        expect(page.locator(".pill:visible")).to_have_text(["running", "accepted", "ok"])

        robot.executor.process.kill()
        expect_nothing_to_look_live(page, "gone quiet")
        expect(page.locator("#timeline li").first).to_contain_text("The executor has gone quiet")


def test_a_failed_request_is_told_and_tried_again(ros, chromium):
    executor = ros.executor(work("First"))
    with opened(chromium, serve(ros, "watch", "bt_executor")[1]) as page:
        expect_status(page, "First", "RUNNING")
        page.route("**/diagram", lambda route: route.abort())
        ros.write("tree.xml", tree_xml(work("Second")))
        executor.reload()
        expect(page.locator("#undrawn")).to_contain_text("Cannot fetch the diagram")
        expect(page.locator(".node")).to_have_count(0)
        page.unroute("**/diagram")
        expect_status(page, "Second", "RUNNING")
        expect(page.locator("#undrawn")).to_be_hidden()

        page.route("**/past?*", lambda route: route.abort())
        page.locator("#timeline").get_by_text("First starts").click()
        expect(page.locator("#trouble")).to_contain_text("Cannot fetch that time")
        page.unroute("**/past?*")
        expect_status(page, "First", "RUNNING")
        expect(page.locator("#trouble")).to_be_hidden()

        folds = ",".join(map(str, range(1, 36_000, 3)))
        shape = page.request.get(f"{page.url}stream").json()["tree"]["shape"]
        assert "Second" in page.request.post(f"{page.url}diagram", data=f"{shape},{folds}").text()

        # A browser has six connections to a server.
        for _ in range(6):
            tab = page.context.new_page()
            tab.goto(page.url)
        expect_status(tab, "Second", "RUNNING")


@pytest.mark.parametrize(("width", "height"), [(390, 720), (740, 340)])
def test_a_phone_has_room_for_everything_and_can_pinch(ros, chromium, width, height):
    url = serve(ros, "watch", "bt_executor")[1]
    Robot(ros).drain()
    phone = {"viewport": {"width": width, "height": height}, "has_touch": True, "is_mobile": True}
    with opened(chromium, url, **phone) as page:
        expect(page.locator(".active")).to_be_in_viewport(ratio=0.99)
        assert page.locator("#canvas").bounding_box()["height"] > height / 2
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert node(page, "recharge").locator(".handle").bounding_box()["height"] >= 32

        before = node(page, "Dock").bounding_box()["width"]
        touch = page.context.new_cdp_session(page)
        for kind, reach in [("Start", 80), ("Move", 60), ("Move", 40), ("End", None)]:
            sides = [-reach, reach] if reach else []
            fingers = [{"x": width / 2 + side, "y": height / 2} for side in sides]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
        assert node(page, "Dock").bounding_box()["width"] == pytest.approx(before / 2, rel=0.1)

        for _ in range(3):  # The browser may take a tap for the end of the pinch.
            node(page, "Dock").tap()
            with contextlib.suppress(AssertionError):
                expect(page.locator("#node")).to_be_visible(timeout=3000)
                break
        expect(page.locator("#node")).to_be_in_viewport()
        page.get_by_role("button", name="Events").tap()
        assert page.locator("#history").bounding_box()["height"] > height / 2
        page.locator("#timeline").get_by_text(REASON).tap()
        expect(page.locator("#past")).to_contain_text(REASON)
        drag_to(page, 0.02)
        expect(page.locator("#past")).not_to_contain_text(REASON)
        page.get_by_role("button", name="Live").tap()
        expect(page.locator("#past")).to_be_hidden()


def test_the_keyboard_alone_does_everything(ros, chromium):
    url = serve(ros, "watch", "bt_executor")[1]
    robot = Robot(ros)
    with opened(chromium, url) as page:
        press = page.keyboard.press
        expect_status(page, "Drive", "RUNNING")
        for name in ["Drive", "Script", "Sequence", "Patrol"]:
            press("ArrowUp")
            expect(page.locator("#node strong")).to_have_text(name)
        press("Enter")
        expect(page.locator(".node")).to_have_count(5)
        before = node(page, "Patrol").bounding_box()
        press("Shift+ArrowDown")
        assert node(page, "Patrol").bounding_box()["y"] < before["y"] - 50
        press("-")
        assert node(page, "Patrol").bounding_box()["width"] < 0.8 * before["width"]
        press("Escape")
        expect(page.locator("#node")).to_be_hidden()

        press("/")
        page.keyboard.type("lap := 1")
        expect(page.locator("#node strong")).to_have_text("Script")
        press("Escape")
        press("Escape")
        robot.drain()
        expect(page.locator("#timeline .preempted")).to_have_count(1)
        press("ArrowLeft")
        expect(page.locator("#past")).to_contain_text(REASON)
        press("Escape")
        expect(page.locator("#past")).to_be_hidden()
        press("?")
        expect(page.get_by_role("dialog")).to_contain_text("One tick back")

        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.locator("#state").evaluate(CONTRAST) >= 4.5


def test_a_large_tree_that_starts_idle_is_folded_and_followed(ros, chromium):
    tree = large(120).replace("<ReactiveFallback>", "<Inverter><Sequence><ReactiveFallback>")
    tree = tree.replace(
        "</ReactiveFallback>", f"</ReactiveFallback>{work('End')}</Sequence></Inverter>"
    )
    executor = ros.executor(tree, {"blackboard": {"zone": 100}}, autostart=False)
    with opened(chromium, serve(ros, "watch", "bt_executor")[1]) as page:
        expect(page.locator(".node")).to_have_count(4)
        executor.start()
        expect(page.locator(".active .title")).to_have_text("Approach")
        expect(page.locator(".active")).to_be_in_viewport()
        assert page.locator(".node").count() < 150

        follow = page.get_by_role("button", name="Follow")
        expect(follow).to_have_attribute("aria-pressed", "true")
        page.mouse.move(10, 110)
        page.mouse.wheel(0, -2000)
        expect(follow).to_have_attribute("aria-pressed", "false")
