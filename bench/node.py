"""A stand-in node for the agent's benchmarks: real processes, a real server and a real agent."""

import contextlib
import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

BENCH = Path(__file__).resolve().parent
PATIENCE_S = 120
ACCEPTED = re.compile(r'requests_total{route="/api/v1/samples",status="200"} (\d+)')
CERTIFICATE = """req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem
    -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost
    -addext basicConstraints=critical,CA:FALSE"""


@dataclass(frozen=True)
class Cost:
    """CPU time is for one sample. Memory is resident, at the end."""

    cpu_ms: float
    memory_mb: float
    of_files_mb: float

    @classmethod
    def of(cls, pid: int, cpu_s: float, samples: int) -> "Cost":
        status = Path(f"/proc/{pid}/status").read_text()
        kib = dict(re.findall(r"(\w+):\s+(\d+) kB", status))
        resident, of_files = (int(kib[name]) * 1024 / 1e6 for name in ("VmRSS", "RssFile"))
        return cls(cpu_s / samples * 1e3, resident, of_files)

    def __str__(self) -> str:
        memory = f"{self.memory_mb:5.1f} MB, of which {self.of_files_mb:.1f} are files"
        return f"{self.cpu_ms:7.2f} ms a sample, {memory}"


class Node:
    """Whatever it starts is ended with `stack`."""

    def __init__(
        self, jobgauge: str, stack: contextlib.ExitStack, agent: str | None = None
    ) -> None:
        self.agent, self.stack = agent or jobgauge, stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-node-")))
        self.output_of(["openssl", *CERTIFICATE.split()])
        (self.folder / "config.toml").write_text("[[follow]]\nenabled = false\n")
        site = ["--data", "data", "--config", "config.toml"]
        self.tokens = {
            role: self.output_of([jobgauge, "token", "create", role, "--role", role, *site]).strip()
            for role in ("node", "support")
        }
        tls = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]
        self.start("server", [jobgauge, "serve", "--listen", "127.0.0.1:0", *tls, *site])
        self.server = f"localhost:{self.port_of('server')}"

    def start(self, name: str, command: list[str], **variables: str) -> int:
        """Gives the process's id."""
        with (self.folder / f"{name}.log").open("a") as log:
            options: dict[str, Any] = {"cwd": self.folder, "stdout": log, "stderr": log}
            env = os.environ | variables
            process = subprocess.Popen(command, env=env, start_new_session=True, **options)
        self.stack.callback(process.wait)
        self.stack.callback(os.killpg, process.pid, signal.SIGKILL)
        return process.pid

    def port_of(self, name: str) -> str:
        log = self.folder / f"{name}.log"
        return eventually(name, lambda: re.search(r"127\.0\.0\.1:([1-9]\d*)", log.read_text()))[1]

    def start_jobs(self, jobs: int, threads: int) -> None:
        """Each is a script and one program below Slurm's daemon. They share the threads evenly."""
        daemon = build(BENCH / "accuracy/programs/slurmstepd.c", self.folder)
        team = build(BENCH / "programs/team.c", self.folder)
        for job in range(jobs):
            script = self.folder / f"job{job}.sh"
            script.write_text(f"{team} {(threads + job) // jobs - 1}\nexit\n")
            self.start("jobs", [daemon, str(1000 + job), str(script)])
        eventually("the jobs", lambda: self.jobs_and_threads() == (jobs, threads))

    def jobs_and_threads(self) -> tuple[int, int]:
        """As an agent finds them."""
        jobs = json.loads(self.output_of([self.agent, "agent", "--once"]))["jobs"]
        return len(jobs), sum(job["values"].get("threads", 0) for job in jobs)

    def start_agent(self, interval_s: float) -> int:
        flags = ["--server", f"https://{self.server}", "--cluster", "bench", "--spool", "spool"]
        command = [self.agent, "agent", *flags, "--interval", f"{interval_s}s"]
        token = self.tokens["node"]
        return self.start("agent", command, JOBGAUGE_TOKEN=token, SSL_CERT_FILE="cert.pem")

    def deliveries(self) -> int:
        """Those that the server has accepted."""
        trust = ssl.create_default_context(cafile=self.folder / "cert.pem")
        with contextlib.closing(http.client.HTTPSConnection(self.server, context=trust)) as server:
            headers = {"Authorization": f"Bearer {self.tokens['support']}"}
            server.request("GET", "/metrics", headers=headers)
            found = ACCEPTED.search(server.getresponse().read().decode())
        if not found:
            sys.exit(f"the agent delivers nothing: {(self.folder / 'agent.log').read_text()}")
        return int(found[1])

    def output_of(self, command: list[str]) -> str:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} ended with {done.returncode}: {done.stderr}")
        return done.stdout


def leave_the_machines_processes() -> None:
    """Starts the script again in a PID namespace, so that the agent sees only what it starts."""
    if os.getpid() != 1:
        flags = ["--map-current-user", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", ["unshare", *flags, sys.executable, *sys.argv])
    # The first process of a namespace gets only the signals that it handles.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def build(source: Path, folder: Path) -> str:
    program = str(folder / source.stem)
    subprocess.run(["cc", "-O2", "-pthread", source, "-o", program], check=True)
    return program


def cpu_time(pid: int) -> float:
    """Of all its threads, ended ones too, to the nanosecond: clock_getcpuclockid(3)."""
    return time.clock_gettime(~pid << 3 | 2)


def sleep_until_between_samples(interval_s: float) -> None:
    """The agent samples at multiples of the interval."""
    time.sleep(interval_s - (time.time() - interval_s / 2) % interval_s)


def eventually(what: str, attempt: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (result := attempt()):
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.1)
    return result
