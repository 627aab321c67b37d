"""The servers that the benchmarks of samples write to, and the simulated nodes that do so."""

import base64
import contextlib
import json
import os
import re
import resource
import socket
import sqlite3
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

CLUSTER = "sim"
SERIES_A_NODE = 500
HWTHREADS = 32
# By metric, scope, id and Unix time.
Samples = dict[tuple[str, str, str | None, int], float]


def host(node: int) -> str:
    return f"n{node:05}"


def compile_c(name: str, folder: Path, *flags: str) -> Path:
    source = Path(__file__).with_name(f"{name}.c")
    subprocess.run(["cc", "-O2", "-Wall", *flags, "-o", folder / name, source], check=True)
    return folder / name


def wait_until(condition: Callable[[], object], what: str, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.05)


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.is_file())


class Server(contextlib.ExitStack):
    """On loopback and on one core, with a folder of its own."""

    name: str
    write_path: str
    authorization: str

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def start(self, command: list[str], env: dict[str, str] | None = None) -> None:
        def confine() -> None:
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

        # Each node keeps a connection open.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=env, stdout=log, stderr=log, preexec_fn=confine
            )
        self.callback(self.process.wait)
        self.callback(self.process.kill)
        wait_until(self.listens, self.name)

    def listens(self) -> bool:
        if self.process.poll() is not None:
            raise SystemExit(f"{self.name} has ended:\n{self.log.read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def ask(self, path: str, body: bytes | None = None) -> bytes:
        headers = {"Authorization": self.authorization}
        request = urllib.request.Request(f"http://{self.address}{path}", body, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return bytes(answer.read())

    def cpu_seconds(self) -> float:
        """User plus system, of all its threads."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def settle(self) -> None:
        """Returns when it has done what follows a write."""

    def check(self, node: str, sent: Samples) -> None:
        """Ends the benchmark unless it has all that this node sent."""
        raise NotImplementedError


class Jobgauge(Server):
    name = "jobgauge"
    write_path = f"/api/write?cluster={CLUSTER}"

    def __init__(
        self, binary: str, env: dict[str, str] | None = None, history: Path | None = None
    ) -> None:
        super().__init__()
        self.binary, self.data = os.path.abspath(binary), self.folder / "data"
        (self.folder / "config.toml").touch()
        # With no PATH, the server finds no scheduler to follow.
        self.env = {"PATH": "", "TZ": "UTC", "JOBGAUGE_CONFIG": str(self.folder / "config.toml")}
        self.env |= env or {}
        token = self.run("token", "create", "bench", "--role", "admin").strip()
        self.authorization = f"Bearer {token}"
        if history:
            self.run("import", str(history))
        self.start(self.command("serve", "--listen", self.address), self.env)

    def command(self, *words: str) -> list[str]:
        return [self.binary, *words, "--data", str(self.data)]

    def run(self, *words: str) -> str:
        return subprocess.check_output(self.command(*words), env=self.env, text=True)

    def value(self, file: Path, query: str) -> Any:
        with contextlib.closing(sqlite3.connect(f"file:{file}?mode=rw", uri=True)) as database:
            return database.execute(query).fetchone()[0]

    def settle(self) -> None:
        # The log of a day that is over goes once its rows are blocks and its free pages returned.
        wait_until(lambda: not list(self.data.glob("samples/*-wal")), "compaction")
        time.sleep(1)
        for day in self.data.glob("samples/*.sqlite"):
            if self.value(day, "SELECT count(*) FROM frames"):
                raise SystemExit(f"{day.name} still has rows")

    def check(self, node: str, sent: Samples) -> None:
        times = [key[3] for key in sent]
        stored: Samples = {}
        # Longer series are served as means.
        for start in range(min(times), max(times) + 1, 500 * 60):
            span = f"from={start}&to={min(start + 500 * 60 - 1, max(times))}"
            answer = json.loads(self.ask(f"/api/v1/nodes/{CLUSTER}/{node}/series?{span}"))
            for one in answer["series"]:
                for slot, value in enumerate(one["values"]):
                    at = round(one["start"] + slot * one["step_s"])
                    stored[one["metric"], one["scope"], one["id"], at] = value
        if any(stored.get(key) != value for key, value in sent.items()):
            raise SystemExit(f"jobgauge does not give back what {node} sent")


class VictoriaMetrics(Server):
    name = "VictoriaMetrics"
    write_path = "/write?precision=s"
    authorization = "Basic " + base64.b64encode(b"bench:bench").decode()

    def __init__(self, binary: str) -> None:
        super().__init__()
        self.data = self.folder / "data"
        flags = [f"-httpListenAddr={self.address}", f"-storageDataPath={self.data}"]
        flags += ["-httpAuth.username=bench", "-httpAuth.password=bench", "-retentionPeriod=100y"]
        self.start([os.path.abspath(binary), *flags, "-influxSkipSingleField"])

    def gauge(self, name: str) -> float:
        found = re.findall(rf"^{name}\S* (\S+)$", self.ask("/metrics").decode(), re.MULTILINE)
        return sum(map(float, found))

    def settle(self) -> None:
        for _ in range(2):
            self.ask("/internal/force_flush")
            time.sleep(1)
            wait_until(lambda: self.gauge("vm_active_merges") == 0, "merges")

    def check(self, node: str, sent: Samples) -> None:
        match = urllib.parse.urlencode({"match[]": f'{{hostname="{node}"}}', "start": 1})
        stored: Samples = {}
        for one in map(json.loads, self.ask(f"/api/v1/export?{match}").splitlines()):
            tags = one["metric"]
            for at, value in zip(one["timestamps"], one["values"], strict=True):
                stored[tags["__name__"], tags["type"], tags.get("type-id"), at // 1000] = value
        # It keeps about 12 digits.
        if any(abs(stored.get(key, -1) - value) > value * 1e-9 for key, value in sent.items()):
            raise SystemExit(f"VictoriaMetrics does not give back what {node} sent")


class CcBackend(Server):
    name = "cc-backend"
    write_path = f"/api/write?cluster={CLUSTER}"

    def __init__(self, binary: str, metrics: Iterable[str]) -> None:
        super().__init__()
        binary = os.path.abspath(binary)

        def run(*words: str) -> str:
            command = [binary, "-loglevel", "err", *words]
            return subprocess.check_output(command, cwd=self.folder, text=True)

        run("-init")
        config = json.loads((self.folder / "config.json").read_text())
        config["main"]["addr"] = self.address
        config["metric-store"] = {"retention-in-memory": "72h", "memory-cap": 100}
        (self.folder / "config.json").write_text(json.dumps(config))
        (archive := self.folder / "var/job-archive" / CLUSTER).mkdir()
        (archive / "cluster.json").write_text(json.dumps(cluster_json(metrics)))
        run("-add-user", "bench:api:bench")
        self.authorization = "Bearer " + run("-jwt", "bench").partition("'bench':")[2].split()[0]
        self.start([binary, "-server"])

    def settle(self) -> None:
        # It writes its log after the reply.
        time.sleep(6)

    def check(self, node: str, sent: Samples) -> None:
        # Its API gives the lengths of a node's series, but not their values.
        dump = self.ask(f"/api/debug?selector={CLUSTER}:{node}").decode()
        if sum(map(int, re.findall(r'"len":(\d+)', dump))) != len(sent):
            raise SystemExit(f"cc-backend does not hold all that {node} sent")


def cluster_json(metrics: Iterable[str]) -> dict[str, Any]:
    """cc-backend passes over the metrics that it does not find here."""
    limits = {"peak": 100, "normal": 50, "caution": 20, "alert": 10}
    metric = {"unit": {"base": ""}, "scope": "node", "timestep": 60, "aggregation": "avg"} | limits
    threads, rate = list(range(HWTHREADS)), {"unit": {"base": "F/s", "prefix": "G"}, "value": 1000}
    halves = [threads[: HWTHREADS // 2], threads[HWTHREADS // 2 :]]
    cores = [[thread] for thread in threads]
    nodes = {
        "name": "all",
        "nodes": "n[00000-99999]",
        "socketsPerNode": 2,
        "coresPerSocket": HWTHREADS // 2,
        "threadsPerCore": 1,
        "flopRateScalar": rate,
        "flopRateSimd": rate,
        "memoryBandwidth": {"unit": {"base": "B/s", "prefix": "G"}, "value": 300},
        "topology": {"node": threads, "socket": halves, "memoryDomain": halves, "core": cores},
    }
    listed = [metric | {"name": name} for name in metrics]
    return {"name": CLUSTER, "metricConfig": listed, "subClusters": [nodes]}


class Collectors(contextlib.ExitStack):
    """The simulated nodes of collectors.c, with so many requests under way at once."""

    def __init__(self, program: Path, server: Server, under_way: int) -> None:
        super().__init__()
        target = [str(server.port), server.write_path, server.authorization, str(under_way)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([str(program), *target], stdin=pipe, stdout=pipe, text=True)
        self.enter_context(self.process)

    def send(self, nodes: range, at: int) -> None:
        assert self.process.stdin and self.process.stdout
        print(nodes.start, len(nodes), at, file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != "done\n":
            raise SystemExit("a write has failed")


def sent_by(program: Path, node: int, times: Iterable[int]) -> Samples:
    orders = "".join(f"{node} 1 {at}\n" for at in times)
    bodies = subprocess.check_output([program, "0", "", "", "1"], input=orders, text=True)
    sent: Samples = {}
    for line in bodies.replace("done\n", "").splitlines():
        head, field, at = line.split()
        name, *pairs = head.split(",")
        tags = dict(pair.split("=") for pair in pairs)
        value = float(field.removeprefix("value=").removesuffix("i"))
        sent[name, tags["type"], tags.get("type-id"), int(at)] = value
    return sent
