"""What one fault's test is given, and how it waits."""

import os
import signal
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random, SystemRandom
from typing import TypeVar

T = TypeVar("T")
Process = subprocess.Popen[bytes]

# As long as a busy machine may need.
PATIENCE_S = int(os.environ.get("JOBGAUGE_PATIENCE_S", 120))


class Trial(ExitStack):
    """Ends all that it has started."""

    def __init__(self, binary: Path, folder: Path, is_long: bool, random: Random) -> None:
        super().__init__()
        self.binary, self.folder, self.is_long, self.random = binary, folder, is_long, random

    def start(self, args: Sequence[str | Path], env: Mapping[str, str], log: Path) -> Process:
        with log.open("ab") as out:
            process = subprocess.Popen(
                [self.binary, *args], env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )
        self.callback(end, process)
        return process


def end(process: Process, how: signal.Signals = signal.SIGKILL) -> None:
    if process.returncode is not None:
        return
    # libfaketime leaves these behind. Until the process is reaped, its id is nobody else's.
    os.kill(process.pid, how)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    for name in ["faketime_shm_", "sem.faketime_sem_"]:
        Path(f"/dev/shm/{name}{process.pid}").unlink(missing_ok=True)
    process.wait()


def kill_when(process: Process, is_time: Callable[[], bool], step_s: Callable[[], float]) -> None:
    """Lets it run in steps and asks while it stands still, so the answer holds for the kill."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        time.sleep(step_s())
        assert process.poll() is None, f"it has ended by itself, with {process.returncode}"
        os.kill(process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if is_time():
            return end(process)
        os.kill(process.pid, signal.SIGCONT)
        assert time.monotonic() < deadline, "the moment for the kill has not come"


def eventually(check: Callable[[], T]) -> T:
    """Repeats a check until it neither fails nor gives False."""
    deadline, pause = time.monotonic() + PATIENCE_S, 0.05
    while True:
        try:
            outcome = check()
            assert outcome is not False, "it has not come true"
            return outcome
        except (AssertionError, OSError, sqlite3.Error):
            if time.monotonic() > deadline:
                raise
        time.sleep(pause)
        pause = min(pause * 1.5, 1)


def free_port() -> int:
    """Below those that the kernel gives out, so that it stays free while a server restarts."""
    while True:
        port = SystemRandom().randrange(10_000, 20_000)
        with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            # Keeps the other trials off it, until this one ends.
            claim.detach()
        return port


def replace(path: Path, text: str) -> None:
    """No reader sees half of it."""
    new = path.with_suffix(".new")
    new.write_text(text)
    new.replace(path)


class Clock:
    """The wall clock of the processes that get `env`. They see a change within a second or two."""

    def __init__(self, file: Path, ahead_s: int = 0) -> None:
        self.file = file
        self.set(ahead_s)
        self.env = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, ahead_s: int) -> None:
        self.ahead_s = ahead_s
        replace(self.file, f"{ahead_s:+}\n")

    def advance(self, seconds: int) -> None:
        self.set(self.ahead_s + seconds)

    def now(self) -> int:
        return int(time.time()) + self.ahead_s
