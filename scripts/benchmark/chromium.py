"""Headless Chromium, for the benchmark and the tests of the HTML report."""
import os
import shutil

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = ["--headless", "--disable-gpu", "--window-size=1280,900", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-quic", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]


def start_chromium() -> WebDriver:
    """It keeps the logs "browser" and "performance". The caller quits it."""
    options = Options()
    options.binary_location = shutil.which("chromium") or "chromium"
    # Chromium's sandbox refuses to run as root.
    options.arguments.extend(FLAGS + ["--no-sandbox"] * (os.geteuid() == 0))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return WebDriver(service=Service(shutil.which("chromedriver") or "chromedriver"),
                     options=options)
