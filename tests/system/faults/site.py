"""A data folder with its server, its clock and a stand-in for Slurm."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from .slurm import Slurm
from .trial import Clock, Process, Trial, end, eventually, free_port

CLUSTER = "lab"
HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400


class Site:
    def __init__(self, trial: Trial, settings: str = "", name: str = "site") -> None:
        """`settings` are dotted keys of the configuration."""
        self.trial, self.folder, self.port = trial, trial.folder / name, free_port()
        self.folder.mkdir()
        self.data, self.log_file = self.folder / "data", self.folder / "log"
        self.clock, self.slurm = Clock(self.folder / "clock"), Slurm(self.folder / "slurm")
        self.zone, self.token = "UTC", ""
        self.server: Process
        self.configure(settings)

    def configure(self, settings: str, follows: bool = True) -> None:
        (self.folder / "config.toml").write_text(
            f"{settings}\n[[follow]]\nscheduler = 'slurm'\ncluster = '{CLUSTER}'\n"
            f"enabled = {str(follows).lower()}\ninterval = '500ms'\nscripts = false\n"
            f"env = {{ PATH = '{self.slurm.folder}:/usr/bin:/bin', LD_PRELOAD = '' }}\n"
        )

    def env(self) -> dict[str, str]:
        paths = {"JOBGAUGE_DATA": self.data, "JOBGAUGE_CONFIG": self.folder / "config.toml"}
        return {name: str(path) for name, path in paths.items()} | {"TZ": self.zone}

    def run(self, *args: str | Path, status: int = 0, stdin: str = "") -> str:
        """All that the command prints."""
        command = [self.trial.binary, *args]
        ran = subprocess.run(command, env=self.env(), input=stdin, capture_output=True, text=True)
        assert ran.returncode == status, f"{args} ended with {ran.returncode}: {ran.stderr}"
        return ran.stdout + ran.stderr

    def launch(self) -> None:
        args = ["serve", "--listen", f"127.0.0.1:{self.port}"]
        self.server = self.trial.start(args, self.env() | self.clock.env, self.log_file)

    def start(self) -> None:
        self.token = self.token or self.run("token", "create", "root", "--role", "admin").split()[0]
        self.launch()
        self.await_answer()

    def await_answer(self) -> None:
        eventually(lambda: self.server.poll() is not None or self.text("/healthz"))
        assert self.server.returncode is None, f"the server has ended: {self.log()[-1000:]}"

    def kill(self) -> None:
        end(self.server)

    def ask(self, path: str, body: str | None = None) -> tuple[int, str]:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=90)) as link:
            try:
                method = "GET" if body is None else "POST"
                link.request(method, path, body, {"X-Auth-Token": self.token})
                reply = link.getresponse()
                return reply.status, reply.read().decode()
            except HTTPException as error:
                raise ConnectionError(error) from error

    def text(self, path: str) -> str:
        status, text = self.ask(path)
        assert status == 200, f"{path} gives {status}: {text[:300]}"
        return text

    def get(self, path: str) -> Any:
        return json.loads(self.text(f"/api/v1/{path}"))

    def write(self, lines: str) -> int:
        return self.ask(f"/api/write?cluster={CLUSTER}", lines)[0]

    def jobs(self, query: str = "") -> list[Any]:
        jobs: list[Any] = []
        after = ""
        while after is not None:
            page = self.get(f"jobs?short=true&limit=1000&after={after}&{query}")
            jobs, after = jobs + page["jobs"], page["next"]
        return jobs

    def series(self, subject: str, query: str = "") -> dict[str, dict[float, float]]:
        """Of `jobs/ID` or `nodes/HOST`: by metric, each value by its time."""
        kind, name = subject.split("/")
        return {
            series["metric"]: {
                round(series["start"] + slot * series["step_s"], 3): value
                for slot, value in enumerate(series["values"])
                if value is not None
            }
            for series in self.get(f"{kind}/{CLUSTER}/{name}/series?{query}")["series"]
        }

    def metric(self, name: str) -> float:
        lines = self.text("/metrics").splitlines()
        values = [line.split()[-1] for line in lines if line.startswith(f"jobgauge_{name}")]
        assert values, f"there is no metric {name}"
        return sum(map(float, values))

    def heard(self) -> float:
        """When the scheduler last answered, by the server's clock."""
        heard = [cluster["heard"] for cluster in self.get("clusters")["clusters"]]
        assert heard and heard[0], "the scheduler has not answered"
        return seconds_of(heard[0])

    def await_clock(self) -> None:
        """Returns once the server has polled by the time that its clock has been set to."""
        now = self.clock.now()
        eventually(lambda: now <= self.heard() <= self.clock.now() + 1)

    def log(self) -> str:
        return self.log_file.read_text()

    def archives(self) -> list[Path]:
        return list(self.data.glob("archives/*/*.series"))

    def days(self) -> list[Path]:
        return sorted(self.data.glob("samples/*.sqlite"))


def peek(database: Path, query: str) -> int:
    """A number from a database that another process has open. It never waits, or writes."""
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=0)) as file:
        return int(file.execute(query).fetchone()[0])


def seconds_of(time: str) -> float:
    return datetime.strptime(f"{time[:19]}Z", "%Y-%m-%dT%H:%M:%S%z").timestamp()
