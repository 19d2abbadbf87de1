"""A real bot process, and the store of a Compose project."""

import http.client
import json
import os
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from threading import Thread

from prometheus_client.parser import text_string_to_metric_families

from tests.operations.chat import GENERAL, message
from tests.programs import BACKTALK
from tests.servers import RedisServer, free_port, wait_for


def store_service(project, folder):
    """A server that is started by the command of a Compose project's store."""
    store, server = project["services"]["store"], RedisServer(folder)
    server.command = [*store["entrypoint"], *store["command"], "--bind", "127.0.0.1", "--port", server.port]
    return server


class BotProcess:
    """`backtalk feed`, once it is connected."""

    def __init__(self, **variables):
        self.port = free_port()
        self._news = {}
        """Two threads fill it, so with `setdefault`: a defaultdict can give each a list of its own."""
        self.finished = []
        """The numbers of events, in the order in which they were dealt with."""
        self._numbers = count()
        descriptor, self._log = tempfile.mkstemp(dir=".", suffix=".log")
        variables = {"FEED_USER": "bot", "FEED_TOKEN": "right", "METRICS_PORT": self.port} | variables
        self.process = subprocess.Popen(
            [*BACKTALK, "feed"],
            env=os.environ | {f"BACKTALK_{name}": str(value) for name, value in variables.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=descriptor,
        )
        os.close(descriptor)
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        self.post()
        return self

    def __exit__(self, *_):
        self.kill()
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.stdout.close()
        print(self.log)

    def post(self, *events):
        """Return the events' numbers once the bot has been handed them."""
        numbers = [self.write(type(event).__name__, event.model_dump(mode="json")) for event in events]
        self._await("echo", self.write("Echo"))
        return numbers

    def write(self, kind, fields=None):
        number = next(self._numbers)
        self.process.stdin.write(json.dumps([number, kind, fields]).encode() + b"\n")
        self.process.stdin.flush()
        return number

    def outcomes(self, numbers):
        return [self._await("done", number)[0] for number in numbers]

    def deliver(self, *events):
        assert all(self.outcomes(self.post(*events)))

    def ask(self, text, by=None, channel=GENERAL):
        """The first answer to a message. Unless it is `by` someone, a stranger asks, for the rate limit."""
        question = message(text, by or token_hex(4), channel)
        self.post(question)
        return self.answers(question)[0]

    def answers(self, question, least=1):
        return self._await("reply", question.id, least)

    def get(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        return sum(one.value for one in samples if (one.name, one.labels) == (f"backtalk_{name}", labels))

    @property
    def log(self):
        return Path(self._log).read_text()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        status = self.process.wait(60)
        self._reader.join()
        return status

    def _await(self, kind, key, least=1):
        heard = self._news.setdefault((kind, key), [])
        wait_for(lambda: len(heard) >= least or not self._reader.is_alive())
        assert len(heard) >= least, self.log
        return heard

    def _read(self):
        for line in self.process.stdout:
            with suppress(json.JSONDecodeError):  # It was killed in the middle of a line.
                kind, key, value = json.loads(line)
                if kind == "done":
                    self.finished.append(key)
                self._news.setdefault((kind, key), []).append(value)
