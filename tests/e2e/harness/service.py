"""A conversation with programs/service.c."""


class Service:
    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.served = 0
        process.expect("ready\n")

    def ask(self, *commands):
        for command in commands:
            self.served += 1
            self.process.send(f"{command}\n")
            self.process.expect(f"done {self.served}\n")

    def code(self):
        """The service's machine code, as the service itself reads it now."""
        path = self.folder / f"code.{self.process.pid}"
        self.ask(path.name)
        return path.read_bytes()

    def finish(self):
        self.process.close_input()
        return self.process.wait()
