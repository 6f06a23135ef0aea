"""Headless Firefox, driven through its own Marionette protocol: Debian has no geckodriver.

A message is its length, a colon and JSON: [0, id, command, parameters] is answered by
[1, id, error, result].
"""
import json
import os
import signal
import socket
import subprocess

from .processes import TIMEOUT, wait_until

PREFERENCES = {
    "marionette.port": 0,  # Any free one, which Firefox then writes to a file.
    # With these, it stays off the network.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
}

# Gives null once the selector matches.
AWAIT = """
const [selector, done] = arguments;
const look = () => document.querySelector(selector) ? done() : setTimeout(look, 20);
look();
"""


class Firefox:
    """Each step waits for the elements that it names."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        self.folder.mkdir()
        (self.folder / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", self.folder],
            env=os.environ | {"HOME": str(self.folder)}, start_new_session=True)
        try:
            self._connect()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _connect(self):
        port = self.folder / "MarionetteActivePort"
        wait_until(lambda: port.exists() and port.read_text(), "Firefox's port")
        with socket.create_connection(("127.0.0.1", int(port.read_text())), TIMEOUT) as connection:
            self.stream = connection.makefile("rwb")
        self._receive()  # The greeting.
        self._send("NewSession")

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        assert length, "Firefox has closed the connection"
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command} {parameters}: {error['error']}: {error['message']}"
        return result.get("value")

    def open(self, url):
        self._send("Navigate", url=url)

    def click(self, selector):
        self._send("ExecuteAsyncScript", script=AWAIT, args=[selector])
        [element] = self._send("FindElement", using="css selector", value=selector).values()
        self._send("ElementClick", id=element)

    def texts(self, selector):
        self._send("ExecuteAsyncScript", script=AWAIT, args=[selector])
        return self._send("ExecuteScript", args=[selector], script=(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"))
