"""An HTML report in a browser, used as a person would use it."""
import json
import sys
from urllib.parse import parse_qsl

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from . import ROOT

sys.path.append(str(ROOT / "scripts"))
from benchmark.chromium import start_chromium  # noqa: E402

# The page draws when the address changes, and the source in the frame after that.
SETTLE = """
const done = arguments[0];
const wait = frames => requestAnimationFrame(() =>
    frames ? wait(frames - Boolean(document.querySelector("main").dataset.view)) : done());
wait(2);
"""


class Browser:
    def __init__(self):
        self.driver = start_chromium()
        self.driver.set_script_timeout(20)
        self.opened = set()

    def open(self, url):
        self.opened.add(url.partition("#")[0])
        self.driver.get("about:blank")
        self.driver.get(url)
        self.driver.execute_async_script(SETTLE)

    def reload(self):
        self.driver.refresh()
        self.driver.execute_async_script(SETTLE)

    def back(self):
        self.driver.back()
        self.driver.execute_async_script(SETTLE)

    def resize(self, width, height=800):
        """Until the test ends. A window itself cannot be as narrow as a phone."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def reset(self):
        self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        self.evaluate("location.protocol == 'file:' && localStorage.clear()")

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    @property
    def settings(self):
        """What the address says."""
        return dict(parse_qsl(self.driver.current_url.partition("#")[2]))

    @property
    def focus(self):
        return self.driver.switch_to.active_element

    def box(self, selector):
        """Where an element is in the window."""
        return self.driver.execute_script("return arguments[0].getBoundingClientRect().toJSON()",
                                          self.find(selector))

    def table(self):
        """{a row's name: {a column's title: the cell's text}}"""
        titles, *rows = self.evaluate("[...document.querySelectorAll('tr')].map("
                                      "row => [...row.cells].map(cell => cell.textContent))")
        titles = [title.rstrip(" ▲▼") for title in titles]
        return {row[0].strip(): dict(zip(titles, row)) for row in rows}

    def find(self, selector, text=""):
        """The first element that matches and has the text."""
        found = [element for element in self.driver.find_elements(By.CSS_SELECTOR, selector)
                 if text in element.get_property("textContent")]
        assert found, f"no {selector} has {text!r}, only {self.texts(selector)}"
        return found[0]

    def click(self, selector, text=""):
        self.find(selector, text).click()
        self.driver.execute_async_script(SETTLE)

    def press(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()
        self.driver.execute_async_script(SETTLE)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def margin(self, line, column="count"):
        """What a line of the source shows, once for each choice."""
        return self.texts(f'.row[data-line="{line}"] .{column}')

    def complaints(self):
        """The console's messages, and requests for anything but the report, since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        requests = [event["params"] for event in events
                    if event["method"] == "Network.requestWillBeSent"]
        urls = [request["request"]["url"] for request in requests
                if request["documentURL"].startswith("file:")]
        assert self.opened <= set(urls), "the log of requests is incomplete"
        others = [url for url in urls if url not in self.opened and not url.startswith("data:")]
        self.opened.clear()
        return others + self.driver.get_log("browser")
