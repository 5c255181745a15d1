"""One tab of each browser, behind the same few actions, so that each test of the report runs in both.

Playwright drives only its own builds of Firefox, so Selenium drives Debian's.
"""

from pathlib import Path

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions import interaction
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

CHECKS = Path(__file__).with_name("checks.js").read_text()
HEIGHT = 900


class Tab:
    """`noise` collects what a page throws, logs or requests."""

    def open(self, path, width=1440):
        self.go("about:blank")
        self.set_width(width)
        self.go(path.as_uri())
        self.load(CHECKS)
        return self

    def resize(self, width):
        self.set_width(width)
        self.settle()

    def leave_and_return(self, elsewhere):
        self.go(elsewhere.as_uri())
        self.back()
        self.load(CHECKS)
        self.settle()

    def settle(self):
        """Waits for the events of scrolling and resizing, which come with the next frame."""
        self.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(0))))")

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.js(f"shown({selector!r}).map((element) => element.innerText.trim())")

    def text(self, selector):
        return self.texts(selector)[0]


class ChromiumTab(Tab):
    def __init__(self, browser):
        self.page, self.noise = browser.new_page(offline=True, has_touch=True), []
        self.page.on("console", lambda message: self.noise.append(message.text))
        self.page.on("pageerror", lambda error: self.noise.append(str(error)))
        self.page.on("request", lambda request: request.is_navigation_request() or self.noise.append(request.url))

    def go(self, url):
        self.page.goto(url)

    def back(self):
        self.page.go_back()

    def set_width(self, width):
        self.page.set_viewport_size({"width": width, "height": HEIGHT})

    def load(self, script):
        self.page.evaluate(f"() => {{ {script}\n}}")

    def js(self, expression):
        return self.page.evaluate(f"() => {expression}")

    def click(self, selector):
        self.page.locator(selector).first.click()

    def touch(self, x, y):
        self.page.touchscreen.tap(x, y)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)


class FirefoxTab(Tab):
    def __init__(self, driver):
        self.driver, self.noise = driver, []
        driver.script.add_javascript_error_handler(lambda error: self.noise.append(error.text))
        driver.script.add_console_message_handler(lambda message: self.noise.append(message.text))

    def go(self, url):
        self.driver.get(url)

    def back(self):
        self.driver.back()

    def set_width(self, width):
        viewport = {"width": width, "height": HEIGHT}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)

    def load(self, script):
        self.driver.execute_script(script)

    def js(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def click(self, selector):
        self.js(f"document.querySelector({selector!r}).scrollIntoView({{ block: 'center' }})")
        self.driver.find_element(By.CSS_SELECTOR, selector).click()

    def touch(self, x, y):
        actions = ActionBuilder(self.driver, mouse=PointerInput(interaction.POINTER_TOUCH, "finger"), duration=0)
        actions.pointer_action.move_to_location(x, y).pointer_down().pointer_up()
        actions.perform()

    def press(self, *keys):
        codes = [key if len(key) == 1 else getattr(Keys, key.upper().replace("ARROW", "ARROW_")) for key in keys]
        ActionChains(self.driver).send_keys(*codes).perform()
