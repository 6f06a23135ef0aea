"""How large the HTML report is, and how soon a browser shows it."""
import time
from pathlib import Path

from .bench import PROFILE, Bench
from .chromium import start_chromium
from .measure import Command, median_of, peak_mib, run, seconds, table

STARTUP_SECONDS = 3  # Chromium keeps two cores busy for a while after it first answers.
PYTHON_WORK = ("import argparse, asyncio, decimal, email.parser, json, logging, unittest, "
               "xml.dom.minidom; json.loads(json.dumps([1, {'a': 2.5}])); "
               "asyncio.run(asyncio.sleep(0))")

# Gives the page's age in seconds once a frame with lines of source has been painted.
AWAIT_SOURCE = """
const done = arguments[0];
const look = () => document.querySelector(".rows .row") ?
    requestAnimationFrame(() => done(performance.now() / 1000)) : requestAnimationFrame(look);
look();
"""


def _seconds_to_source(page: Path, source: str) -> float:
    """In a new browser, so that nothing is cached."""
    with start_chromium() as browser:
        time.sleep(STARTUP_SECONDS)
        browser.get(f"{page.as_uri()}#view=source&file={source}")
        return float(browser.execute_async_script(AWAIT_SOURCE))


def report(bench: Bench) -> str:
    """The HTML reports of Duktape, and of Python with 770,000 contexts."""
    def row(name: str, native: Command, options: Command, source: str, ceiling: str) -> list[str]:
        run(bench.traced(native))
        page = bench.work / "report.html"
        export: Command = [bench.covtrace, "export", "-f", "html", *options, "-o", page, PROFILE]
        took = median_of(bench.rounds, lambda: seconds(export))
        memory = peak_mib(export)
        shown = median_of(bench.rounds, lambda: _seconds_to_source(page, source))
        return [name, f"{took:.2f} s", f"{memory:.0f} MiB", f"{page.stat().st_size / 1e6:.1f} MB",
                f"{shown:.2f} s", ceiling]

    duk = bench.workload("duk", 15)
    return table(["", "export", "memory", "size", "until a source shows", "ceiling"], [
        row("Duktape", duk, ["--root", Path(str(duk[0])).parent], "duktape.c&line=60000",
            "15 MB, 2 s to show"),
        row("Python", ["python3.11d", "-c", PYTHON_WORK], ["--include", "*"], "Objects/obmalloc.c",
            "6.5 s, 700 MiB"),
    ]) + f"\n\nEach round opens the file in a new browser, {STARTUP_SECONDS} s after its start."
