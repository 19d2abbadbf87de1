"""Real servers for tests, on loopback only."""

import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from backtalk.redis.embedded import find_server


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """A Valkey or Redis on a TCP port. After `stop` or `kill`, `start` reuses the port and the files."""

    def __init__(self, folder, *extra_args, binary=None):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.command = [
            *(binary or find_server(), "--bind", "127.0.0.1", "--port", self.port),
            *("--appendonly", "yes", "--save", "", *extra_args),
        ]
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Return once the server has loaded its files and answers."""
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [str(word) for word in self.command], cwd=self.folder, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 60
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The test server did not start:\n{log.read_text()}")
            time.sleep(0.01)

    @property
    def pid(self):
        return self._process.pid

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        """Keep its connections open, and answer nothing."""
        self._process.send_signal(signal.SIGSTOP)

    def _answers(self):
        try:
            with redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0), socket_timeout=5) as client:
                return client.ping()
        except redis.AuthenticationError:
            return True
        except (redis.ConnectionError, redis.TimeoutError):
            return False


class RedisCluster:
    """Three primaries, each with a third of the slots."""

    def __init__(self, folder, *extra_args):
        options = ("--cluster-enabled", "yes", "--cluster-node-timeout", 60_000, *extra_args)
        self._bus_ports = [free_port() for _ in range(3)]
        self.nodes = [
            RedisServer(Path(folder) / f"node{n}", *options, "--cluster-port", port)
            for n, port in enumerate(self._bus_ports)
        ]
        self.url = self.nodes[0].url

    def __enter__(self):
        with ExitStack() as stack:
            for node in self.nodes:
                stack.enter_context(node)
            clients = [stack.enter_context(redis.Redis("127.0.0.1", node.port)) for node in self.nodes]
            for n, client in enumerate(clients):
                client.execute_command("CLUSTER", "ADDSLOTSRANGE", n * 16384 // 3, (n + 1) * 16384 // 3 - 1)
                for node, bus_port in zip(self.nodes[:n], self._bus_ports, strict=False):
                    client.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus_port)
            wait_for(self.is_up)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def is_up(self):
        with ExitStack() as stack:
            clients = [stack.enter_context(redis.Redis("127.0.0.1", node.port)) for node in self.nodes]
            return all(b"state:ok" in one.execute_command("CLUSTER", "INFO") for one in clients)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "What the test waited for did not happen."
        time.sleep(0.01)
    return result
