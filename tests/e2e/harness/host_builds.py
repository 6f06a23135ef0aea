"""Compiling on the host for tests that run in a virtual machine, where it would take far longer.

The guest sends each request as a line of JSON over a serial port. The host, which runs this module,
answers with a folder of its cache, which the guest sees at the same path.
"""
import json
import os
import sys
from pathlib import Path

from .builds import Builder
from .cache import Cache


class HostBuilder(Builder):
    def __init__(self, port):
        self.answers = open(port, opener=lambda path, flags: os.open(path, os.O_RDWR | os.O_NOCTTY))

    def source(self, name, text):
        return self._ask("source", name, text)

    def command(self, *command, inputs=(), env=None):
        return self._ask("command", *command, inputs=list(inputs), env=env)

    def _ask(self, method, *arguments, **settings):
        with open(self.answers.fileno(), "w", closefd=False) as requests:
            print(json.dumps([method, arguments, settings], default=str), file=requests)
        answer = json.loads(self.answers.readline())
        assert "path" in answer, answer["error"]
        return Path(answer["path"])


def serve(builder):
    methods = {"source": builder.source, "command": builder.command}
    for request in sys.stdin:
        method, arguments, settings = json.loads(request)
        try:
            answer = {"path": str(methods[method](*arguments, **settings))}
        except (AssertionError, OSError) as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve(Builder(Cache(Path(os.environ["COVTRACE_TEST_BUILDS"]))))
