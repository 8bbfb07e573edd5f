"""A user of the play page, who has a mouse or a touch screen, through Selenium."""

import math
import time
from typing import NamedTuple

from selenium.webdriver.common.actions import interaction
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

DOUBLE_CLICK_SECONDS = 0.6
DOUBLE_CLICK_PIXELS = {interaction.POINTER_MOUSE: 8, interaction.POINTER_TOUCH: 100}
WAIT_SCRIPT = """
const [selector, resolve] = arguments;
(function poll() {
  const element = [...document.querySelectorAll(selector)].find((match) => match.checkVisibility());
  element ? resolve(element.textContent) : setTimeout(poll, 10);
})();
"""
LOCATE_SCRIPT = """
const element = document.querySelector(arguments[0]);
if (!element?.checkVisibility()) return null;
const getCenter = ({ x, y, width, height }) => [Math.round(x + width / 2), Math.round(y + height / 2)];
const isExposed = () => element.contains(document.elementFromPoint(...getCenter(element.getBoundingClientRect())));
if (!isExposed()) element.scrollIntoView({ block: "center", inline: "center" });
return getCenter(element.getBoundingClientRect());
"""
# The smallest rendered font size in pixels, of HTML text and of the glyphs in SVG, which have 256 units to the em.
MEASURE_SCRIPT = """
const visibleElements = [...document.body.querySelectorAll(":not(svg *), svg text")].filter((element) =>
  element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()));
const sizes = visibleElements.map((element) => parseFloat(getComputedStyle(element).fontSize));
for (const label of document.querySelectorAll("g[aria-label]:has(use)")) {
  if (label.checkVisibility()) sizes.push(256 * Math.hypot(label.getScreenCTM().a, label.getScreenCTM().b));
}
const overflows = [document.documentElement, ...document.querySelectorAll("#actions, #sheet, aside, dialog")]
  .map((element) => element.scrollWidth - element.clientWidth);
const message = document.getElementById("message").textContent.replace(/^Working.*/, "");
return [Math.min(...sizes), Math.max(...overflows), message, window.scriptErrors];
"""
RECORD_ERRORS_SCRIPT = """
window.scriptErrors = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(type, (event) => scriptErrors.push(`${event.message ?? event.reason ?? event.violatedDirective}`));
}
"""


class Device(NamedTuple):
    width: int
    height: int
    pointer_kind: str


DESKTOP, PHONE = Device(1280, 720, interaction.POINTER_MOUSE), Device(375, 740, interaction.POINTER_TOUCH)


class PageUser:
    """Opens `url` in `driver` on `device`, and operates it by real pointer events."""

    def __init__(self, driver, device, url):
        self.driver, self.is_touch = driver, device.pointer_kind == interaction.POINTER_TOUCH
        self._pointer_kind = device.pointer_kind
        self._last_center, self._last_press_time = (0, 0), -math.inf
        viewport = {"width": device.width, "height": device.height}
        driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=viewport)
        driver.get(url)
        driver.execute_script(RECORD_ERRORS_SCRIPT)
        self.wait_until_idle()

    def wait_for_text(self, selector):
        return self.driver.execute_async_script(WAIT_SCRIPT, selector)

    def wait_until_idle(self):
        self.wait_for_text("body[aria-busy=false]")

    def select_option(self, selector, value):
        Select(self.driver.find_element(By.CSS_SELECTOR, selector)).select_by_value(value)
        self.wait_until_idle()

    def press_element(self, selector, is_second_tap=False):
        """Click or tap the center of `selector`'s first match. Return `False` if that is absent or hidden.

        The page ignores the second click of a double click, so a press near the last one waits, unless `is_second_tap`.
        """
        if (center := self.driver.execute_script(LOCATE_SCRIPT, selector)) is None:
            return False
        if not is_second_tap and math.dist(center, self._last_center) < DOUBLE_CLICK_PIXELS[self._pointer_kind]:
            time.sleep(max(self._last_press_time + DOUBLE_CLICK_SECONDS - time.monotonic(), 0))
        builder = ActionBuilder(self.driver, mouse=PointerInput(self._pointer_kind, self._pointer_kind), duration=0)
        builder.pointer_action.move_to_location(*center).pointer_down().pointer_up()
        builder.perform()
        self._last_center, self._last_press_time = center, time.monotonic()
        return True

    def assert_legible(self):
        """Assert that all text is at least 12 px, nothing overflows sideways, and no error has occurred."""
        min_font_size, overflow, message, script_errors = self.driver.execute_script(MEASURE_SCRIPT)
        assert (round(min_font_size, 1) >= 12, overflow, message, script_errors) == (True, 0, "", []), min_font_size
