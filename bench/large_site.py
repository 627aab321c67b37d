#!/usr/bin/env python3
"""Replays some hours of a simulated site, as fast as a server on one core takes them."""

import argparse
import collections
import heapq
import itertools
import json
import mmap
import random
import statistics
import struct
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from report import clock, moment
from sample_stores import (
    CLUSTER,
    HWTHREADS,
    SERIES_A_NODE,
    Collectors,
    Jobgauge,
    compile_c,
    host,
    sent_by,
    size_of,
    wait_until,
)

HOUR, DAY = 3600, 86_400
# The clock moves by this much, and each time another twelfth of the nodes report.
STEP = 5
# The replay waits while a verdict is overdue by more, so that no work is passed over.
MOST_OVERDUE = 60
MOST_BYTES = 2e9
COLUMNS = "JobID|JobName|Cluster|User|Account|Partition|State|Start|End|Elapsed|Timelimit|NodeList"
COLUMNS += "|AllocTRES|TotalCPU"
WIDTHS = {1: 80, 2: 6, 4: 6, 8: 3, 16: 3, 32: 1, 64: 1}
# The busiest user has 15 % of the jobs.
USER_SHARES = list(itertools.accumulate(1 / (user + 1) for user in range(400)))


@dataclass(order=True)
class Job:
    end: int
    number: int
    start: int
    nodes: list[int]
    user: int
    name: str

    def announcement(self) -> dict[str, object]:
        """As cc-slurm-adapter sends it."""
        threads = list(range(HWTHREADS))
        return {
            "jobId": self.number,
            "cluster": CLUSTER,
            "user": f"user{self.user}",
            "project": f"project{self.user % 60}",
            "partition": "batch",
            "startTime": self.start,
            "walltime": DAY,
            "shared": "none",
            "numNodes": len(self.nodes),
            "numHwthreads": len(self.nodes) * HWTHREADS,
            "resources": [{"hostname": host(node), "hwthreads": threads} for node in self.nodes],
            "metaData": {"jobName": self.name},
        }

    def accounting(self, rng: random.Random) -> str:
        """As `sacct` prints it."""
        width, ran = len(self.nodes), self.end - self.start
        cpus, hosts = width * HWTHREADS, ",".join(map(host, self.nodes))
        who = f"{self.name}|{CLUSTER}|user{self.user}|project{self.user % 60}|batch|COMPLETED"
        when = f"{moment(self.start)}|{moment(self.end)}|{clock(ran)}|{clock(DAY)}"
        usage = f"cpu={cpus},node={width}|{clock(ran * cpus * rng.random())}"
        return f"{self.number}|{who}|{when}|{hosts}|{usage}\n"


class Scheduler:
    """Starts jobs at an even rate, on whole nodes. Half take under 14 minutes; a few, a day."""

    def __init__(self, nodes: int, jobs_a_day: int, now: int) -> None:
        self.random, self.free = random.Random(1), list(range(nodes))
        self.began, self.jobs_a_day, self.started = now, jobs_a_day, 0
        self.running: list[Job] = []

    def pass_unseen(self, now: int, accounting: Path) -> None:
        """After it the site is full, with jobs of every age, and each has its earlier runs."""
        with accounting.open("w") as file:
            file.write(COLUMNS + "\n")
            for at in range(self.began, now, STEP):
                file.writelines(job.accounting(self.random) for job in self.stops(at))
                list(self.starts(at))

    def stops(self, now: int) -> Iterator[Job]:
        while self.running and self.running[0].end <= now:
            job = heapq.heappop(self.running)
            self.free += job.nodes
            yield job

    def starts(self, now: int) -> Iterator[Job]:
        while self.free and self.started < (now - self.began) * self.jobs_a_day // DAY:
            [width] = self.random.choices(list(WIDTHS), list(WIDTHS.values()))
            [user] = self.random.choices(range(len(USER_SHARES)), cum_weights=USER_SHARES)
            ran = min(int(840 * self.random.lognormvariate(0, 1.5)) + 1, DAY)
            self.free, nodes = self.free[:-width], self.free[-width:]
            self.started += 1
            job = Job(now + ran, self.started, now, nodes, user, self.random.choice(["md", "cfd"]))
            heapq.heappush(self.running, job)
            yield job


class Visitor(threading.Thread):
    """Asks for one page after another, with a second between them."""

    def __init__(self, server: Jobgauge) -> None:
        super().__init__(daemon=True)
        self.server, self.leaves = server, threading.Event()
        self.pages: dict[str, str] = {}
        self.seconds: dict[str, list[float]] = collections.defaultdict(list)
        self.failures: list[str] = []

    def run(self) -> None:
        for turn in itertools.count():
            page = list(self.pages)[turn % len(self.pages)]
            path, began = self.pages[page], time.perf_counter()
            try:
                self.server.ask(path)
            except OSError as error:
                self.failures.append(f"{path}: {error}")
            self.seconds[page].append(time.perf_counter() - began)
            if self.leaves.wait(1):
                return


class Replay:
    def __init__(self, server: Jobgauge, now: mmap.mmap, nodes: int, scheduler: Scheduler) -> None:
        self.server, self.now, self.nodes, self.scheduler = server, now, nodes, scheduler
        self.visitor, self.random, self.stopped = Visitor(server), random.Random(2), 0
        for job in self.scheduler.running:
            self.post("start_job", job.announcement())
        self.visitor.pages = {"home": "/", "job list": "/jobs", "cluster": f"/clusters/{CLUSTER}"}

    def post(self, route: str, message: dict[str, object]) -> None:
        self.server.ask(f"/api/jobs/{route}/", json.dumps(message).encode())

    def reporting(self, now: int) -> range:
        share, shares = now % 60 // STEP, 60 // STEP
        return range(self.nodes * share // shares, self.nodes * (share + 1) // shares)

    def step(self, collectors: Collectors, now: int) -> None:
        self.set_clock(now)
        collectors.send(self.reporting(now), now)
        pages = self.visitor.pages
        for job in self.scheduler.stops(now):
            stop = {"jobId": job.number, "cluster": CLUSTER, "jobState": "completed"}
            self.post("stop_job", stop | {"stopTime": job.end})
            self.stopped += 1
            pages["ended job"] = f"/jobs/{CLUSTER}/{job.number}"
        for job in self.scheduler.starts(now):
            self.post("start_job", job.announcement())
        job = self.random.choice(self.scheduler.running)
        pages["running job"] = f"/jobs/{CLUSTER}/{job.number}"
        pages["node"] = f"/nodes/{CLUSTER}/{host(job.nodes[0])}"
        self.await_verdicts(now - MOST_OVERDUE)

    def set_clock(self, now: int) -> None:
        struct.pack_into("q", self.now, 0, now)

    def count_runs(self, condition: str) -> int:
        query = f"SELECT count(*) FROM runs WHERE {condition}"
        return int(self.server.value(self.server.data / "catalogue.sqlite", query))

    def await_verdicts(self, due_by: int) -> None:
        wait_until(lambda: not self.count_runs(f"due <= {due_by * 1000}"), "verdicts")

    def await_blocks(self, now: int) -> None:
        query = f"SELECT count(*) FROM waiting WHERE period < {(now - 600) // (2 * HOUR)}"
        for day in self.server.data.glob("samples/*.sqlite"):
            while self.server.value(day, query):
                time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge")
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, help="a day; ten for each node unless given")
    parser.add_argument("--minutes", type=int, default=255)
    parser.add_argument("--days", type=int, default=7, help="of jobs that are imported first")
    parser.add_argument("--start", type=int, default=0, help="minute; 130, 250, ... compact")
    args = parser.parse_args()

    first = (int(time.time()) // DAY + 1) * DAY + args.start * 60
    last = first + args.minutes * 60
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = compile_c("collectors", folder)
        (folder / "now").write_bytes(struct.pack("q", first))
        with (folder / "now").open("r+b") as file:
            shared_time = mmap.mmap(file.fileno(), 0)
        preload = compile_c("clock", folder, "-shared", "-fPIC")
        env = {"LD_PRELOAD": str(preload), "CLOCK_FILE": str(folder / "now")}
        scheduler = Scheduler(args.nodes, args.jobs or 10 * args.nodes, first - args.days * DAY)
        scheduler.pass_unseen(first, folder / "jobs.txt")
        with (
            Jobgauge(args.jobgauge, env, folder / "jobs.txt") as server,
            Collectors(program, server, 48) as collectors,
        ):
            replay = Replay(server, shared_time, args.nodes, scheduler)
            began, before = time.monotonic(), server.cpu_seconds()
            for now in range(first, last, STEP):
                replay.step(collectors, now)
                if now == first + 60:
                    replay.visitor.start()
                if now % 900 == 900 - STEP:
                    minutes, cpu = (now + STEP - first) // 60, server.cpu_seconds() - before
                    peak = server.peak_bytes() / 1e6
                    print(f"{minutes:4} minutes: {cpu:5.0f} CPU-s, {peak:5.0f} MB", flush=True)
            replay.set_clock(last)
            replay.await_verdicts(last)
            replay.await_blocks(last)
            replay.visitor.leaves.set()
            replay.visitor.join()
            cpu, wall = server.cpu_seconds() - before, time.monotonic() - began
            server.check(host(0), sent_by(program, 0, range(first, last, 60)))
            report(replay, args.minutes, cpu, wall)


def report(replay: Replay, minutes: int, cpu: float, wall: float) -> None:
    server, hours, peak = replay.server, minutes / 60, replay.server.peak_bytes()
    samples, running = replay.nodes * SERIES_A_NODE * minutes, replay.scheduler.running
    print(f"\n{samples:,} samples in {hours:.2f} simulated hours, which took {wall:.0f} s")
    print(
        f"{replay.stopped:,} jobs ended, and {replay.count_runs('has_archive'):,} have an archive"
    )
    print(f"{len(running):,} run on {sum(len(job.nodes) for job in running):,} nodes")
    print(f"{cpu / hours:.0f} CPU-s a simulated hour: {cpu / hours / HOUR:.1%} of a core")
    print(f"{peak / 1e6:.0f} MB at most")
    for part in ["samples", "archives"]:
        print(f"{size_of((server.data / part).rglob('*')) / 1e9:.2f} GB of {part}")
    for page, seconds in replay.visitor.seconds.items():
        median, slowest = statistics.median(seconds) * 1e3, max(seconds) * 1e3
        print(f"{page:12} {len(seconds):4} times: median {median:5.0f} ms, slowest {slowest:5.0f}")
    faults = replay.visitor.failures + [
        line for line in server.log.read_text().splitlines() if "ERROR" in line or "WARN" in line
    ]
    if cpu > hours * HOUR or peak > MOST_BYTES:
        faults.append("the target is one core and 2 GB")
    raise SystemExit("\n".join(faults[-20:]) or 0)


if __name__ == "__main__":
    main()
