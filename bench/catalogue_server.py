"""A server on loopback, and how long its answers take."""

import contextlib
import http.client
import socket
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


class Server:
    """`{address}` in the command is where it is to listen. It runs in `folder`, and logs there."""

    def __init__(
        self, stack: contextlib.ExitStack, command: list[str], folder: Path, env: dict[str, str]
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            host, port = free.getsockname()
        self.address = f"{host}:{port}"
        self.prepare(folder)
        log = stack.enter_context((folder / "server.log").open("w"))
        command = [word.replace("{address}", self.address) for word in command]
        self.process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        stack.enter_context(self.process)
        stack.callback(self.process.terminate)
        self.connection = http.client.HTTPConnection(host, port)
        self.last_asked = time.monotonic()
        while self.process.poll() is None:
            with contextlib.suppress(ConnectionRefusedError):
                return self.connection.connect()
            time.sleep(0.1)
        sys.exit(f"{command[0]} has ended; see {log.name}")

    def prepare(self, folder: Path) -> None:
        """For one that reads its address from a file."""

    def cpu_seconds(self) -> float:
        # What clock_getcpuclockid gives on Linux.
        return time.clock_gettime(~self.process.pid << 3 | 2)


@dataclass
class Request:
    server: Server
    token: str
    path: str
    method: str = "GET"
    body: bytes | None = None

    def send(self) -> bytes:
        # The server may have closed a connection that was idle.
        if time.monotonic() - self.server.last_asked > 10:
            self.server.connection.close()
        headers = {"X-Auth-Token": self.token, "Content-Type": "application/json"}
        self.server.connection.request(self.method, self.path, self.body, headers)
        reply = self.server.connection.getresponse()
        body, self.server.last_asked = reply.read(), time.monotonic()
        if reply.status >= 300:
            sys.exit(f"{self.path} gave {reply.status}: {body[:200]!r}")
        return body


@dataclass
class Timing:
    """In milliseconds: the server's median CPU time, and the quickest answer."""

    cpu: float
    wall: float


def time_in_turn(requests: list[Request], repeats: int) -> list[Timing]:
    """In turn, so that a busy spell hits all alike. The first round is not counted."""
    rounds = [[time_once(request) for request in requests] for _ in range(repeats + 1)]
    return [
        Timing(statistics.median(it.cpu for it in each), min(it.wall for it in each))
        for each in zip(*rounds[1:], strict=True)
    ]


def time_once(request: Request) -> Timing:
    used, began = request.server.cpu_seconds(), time.perf_counter()
    request.send()
    wall = time.perf_counter() - began
    # The kernel adds to a thread's clock when it goes back to sleep.
    time.sleep(0.0005)
    return Timing((request.server.cpu_seconds() - used) * 1e3, wall * 1e3)
