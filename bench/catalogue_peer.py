"""ClusterCockpit's cc-backend with the jobs of a catalogue, and the lists that both can give."""

import base64
import contextlib
import json
import re
import secrets
import sqlite3
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catalogue_jobs import DAY, FIRST, FIRST_NUMBER, day
from catalogue_server import Request, Server

ROLES = {"staff": "support,api", "user0": "user,api", "user30": "user,api"}
# The fields that its job list asks for.
GRAPHQL = """query ($filter: [JobFilter!]!, $sorting: OrderByInput!, $paging: PageRequest!) {
  jobs(filter: $filter, order: $sorting, page: $paging) {
    items {
      id jobId user project cluster subCluster startTime duration numNodes numHWThreads numAcc
      walltime resources { hostname } SMT shared partition arrayJobId monitoringStatus state
      tags { id type name scope } userData { name } metaData footprint { name stat value } }
    count hasNextPage } }"""
# With a monitoring status of 0, its REST list does not look for each job's archive.
FILL = f"""
    INSERT INTO job (
        job_id, cluster, subcluster, submit_time, start_time, hpc_user, project, cluster_partition,
        array_job_id, duration, walltime, job_state, meta_data, resources, num_nodes,
        num_hwthreads, num_acc, shared, monitoring_status, footprint)
    SELECT {FIRST_NUMBER - 1} + id, cluster, queue, submitted / 1000, key_second, user_name,
        project, queue, iif(family IS NULL, 0, CAST(job_id AS INTEGER)), elapsed,
        round(elapsed / time_efficiency), replace(state, '-', '_'), json_object('jobName', name),
        resources(marks ->> 'hosts'), nodes, cpus, gpus, 'none', 0,
        json_object('cpu_load_avg', cpu_efficiency, 'mem_used_max', mem_efficiency)
    FROM ours.runs JOIN ours.bodies USING (id)"""


@dataclass
class Shared:
    """One list: as our query, as its GraphQL's filter and order, and as its REST query if any."""

    ours: str
    filter: dict[str, Any] | None = None
    rest: str | None = None
    field: str = "startTime"
    way: str = "DESC"
    kind: str = "col"


def shared_lists() -> Iterator[Shared]:
    yield Shared("", rest="")
    for name, value in [
        *(("cluster", it) for it in ("alpha", "gamma")),
        *(("project", it) for it in ("project0", "project39")),
        *(("user", it) for it in ("user0", "user399")),
        *(("partition", it) for it in ("batch", "debug")),
    ]:
        query = f"{name}={value}"
        yield Shared(
            query, {name: {"eq": value}}, query if name in ("cluster", "project") else None
        )
    for state in ("completed", "node-fail"):
        theirs = state.replace("-", "_")
        yield Shared(f"state={state}", {"state": [theirs]}, f"state={theirs}")
    # Its filter is on the start alone, so only the upper bound means the same.
    for last in (1, 150):
        until = {"from": f"{day(0)}Z", "to": f"{day(last)}Z"}
        rest = f"start-time={FIRST}-{FIRST + last * DAY}"
        yield Shared(f"until={day(last)}", {"startTime": until}, rest)
    for ours, theirs, least in [
        ("min_duration=1h", "duration", 3600),
        ("min_duration=4d", "duration", 4 * DAY),
        ("min_nodes=2", "numNodes", 2),
        ("min_nodes=64", "numNodes", 64),
        ("min_cpus=4096", "numHWThreads", 4096),
        ("min_gpus=1", "numAccelerators", 1),
    ]:
        yield Shared(ours, {theirs: {"from": least, "to": 0}})
    yield Shared("name=*run1*", {"jobName": {"contains": "run1"}})
    yield Shared("node=n001", {"node": {"eq": "n001"}})
    idle = {"metricName": "cpu_load_avg", "range": {"from": 0, "to": 0.005}}
    yield Shared("max_cpu_efficiency=0.005", {"metricStats": [idle]})
    yield Shared("sort=start", way="ASC")
    for ours, theirs in [
        ("elapsed_s", "duration"),
        ("allocated.nodes", "numNodes"),
        ("allocated.cpus", "numHwthreads"),
        ("allocated.gpus", "numAcc"),
    ]:
        yield Shared(f"sort=-{ours}", field=theirs)
    yield Shared("sort=efficiency.cpu", field="cpu_load_avg", way="ASC", kind="foot")


def fill(backend: str, folder: Path, catalogue: Path) -> None:
    """Makes its configuration, accounts and job table in an empty folder."""
    (folder / "var/job-archive").mkdir(parents=True)
    (folder / "var/job-archive/version.txt").write_text("3\n")
    configure(folder, "127.0.0.1:0")
    der = ["-outform", "DER"]
    key = subprocess.check_output(["openssl", "genpkey", "-algorithm", "ed25519", *der])
    public = subprocess.check_output(
        ["openssl", "pkey", "-inform", "DER", "-pubout", *der], input=key
    )[-32:]
    keys = {
        "JWT_PUBLIC_KEY": public,
        "JWT_PRIVATE_KEY": key[-32:] + public,
        "SESSION_KEY": secrets.token_bytes(32),
    }
    lines = (f'{name}="{base64.b64encode(key).decode()}"\n' for name, key in keys.items())
    (folder / ".env").write_text("".join(lines))

    def run(*words: str) -> str:
        return subprocess.check_output(
            [backend, *words], cwd=folder, text=True, stderr=subprocess.STDOUT
        )

    run("-migrate-db")
    tokens = {}
    for name, roles in ROLES.items():
        run("-add-user", f"{name}:{roles}:{secrets.token_hex()}")
        (tokens[name],) = re.findall(r"eyJ\S+", run("-jwt", name))
    (folder / "tokens.json").write_text(json.dumps(tokens))
    with contextlib.closing(sqlite3.connect(folder / "var/job.db", isolation_level=None)) as file:
        file.create_function("resources", 1, resources)
        file.execute("PRAGMA cache_size = -500000")
        indexes = file.execute(
            "SELECT name, sql FROM sqlite_schema WHERE tbl_name = 'job' AND sql GLOB '* INDEX *'"
        ).fetchall()
        file.executescript("".join(f"DROP INDEX {name};" for name, _ in indexes))
        file.execute("ATTACH ? AS ours", [str(catalogue)])
        file.execute(FILL)
        file.execute("DETACH ours")
        file.executescript("".join(f"{statement};" for _, statement in indexes) + "ANALYZE")


def configure(folder: Path, address: str) -> None:
    config = {
        "main": {"addr": address},
        "auth": {"jwts": {"max-age": ""}},
        "metric-store": {"retention-in-memory": "1h", "memory-cap": 1},
    }
    (folder / "config.json").write_text(json.dumps(config))


def resources(hosts: str) -> str:
    names = [hosts]
    if ends := re.fullmatch(r"n\[(\d+)-(\d+)\]", hosts):
        names = [f"n{number:03}" for number in range(int(ends[1]), int(ends[2]) + 1)]
    return json.dumps([{"hostname": name} for name in names])


class Peer(Server):
    def __init__(self, stack: contextlib.ExitStack, backend: str, folder: Path) -> None:
        self.tokens: dict[str, str] = json.loads((folder / "tokens.json").read_text())
        super().__init__(stack, [backend, "-server"], folder, {})

    def prepare(self, folder: Path) -> None:
        configure(folder, self.address)

    def graphql(self, visitor: str, shared: Shared, rows: int) -> Request:
        variables = {
            "filter": [shared.filter] if shared.filter else [],
            "sorting": {"field": shared.field, "type": shared.kind, "order": shared.way},
            "paging": {"itemsPerPage": rows, "page": 1},
        }
        body = json.dumps({"query": GRAPHQL, "variables": variables}).encode()
        return Request(self, self.tokens[visitor], "/query", "POST", body)

    def rest(self, visitor: str, query: str, rows: int) -> Request:
        return Request(self, self.tokens[visitor], f"/userapi/jobs/?items-per-page={rows}&{query}")
