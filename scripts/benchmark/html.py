"""How large the HTML report is, and how soon a browser shows it."""
import time
from pathlib import Path

from .bench import PROFILE, Bench
from .chromium import start_chromium
from .measure import median_of, run, seconds, table

STARTUP_SECONDS = 3  # Chromium keeps two cores busy for a while after it first answers.

# Gives the page's age in seconds once a frame with lines of source has been painted.
AWAIT_SOURCE = """
const done = arguments[0];
const look = () => document.querySelector(".rows .row") ?
    requestAnimationFrame(() => done(performance.now() / 1000)) : requestAnimationFrame(look);
look();
"""


def _seconds_to_source(page: Path) -> float:
    """In a new browser, so that nothing is cached."""
    with start_chromium() as browser:
        time.sleep(STARTUP_SECONDS)
        browser.get(f"{page.as_uri()}#view=source&file=duktape.c&line=60000")
        return float(browser.execute_async_script(AWAIT_SOURCE))


def report(bench: Bench) -> str:
    """Duktape's HTML report."""
    native = bench.workload("duk", 15)
    run(bench.traced(native))
    page = bench.work / "report.html"
    export = median_of(bench.rounds, lambda: seconds([
        bench.covtrace, "export", "-f", "html", "--root", Path(str(native[0])).parent, "-o", page,
        PROFILE]))
    shown = median_of(bench.rounds, lambda: _seconds_to_source(page))
    return table(["export", "size", "until headless Chromium shows duktape.c", "ceiling"], [
        [f"{export:.2f} s", f"{page.stat().st_size / 1e6:.1f} MB", f"{shown:.2f} s", "15 MB, 2 s"],
    ]) + f"\n\nEach round opens the file in a new browser, {STARTUP_SECONDS} s after its start."
