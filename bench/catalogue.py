#!/usr/bin/env python3
"""Times the job list, the job page and the waste ranking with a million simulated Slurm jobs and
with ten million, and the list beside cc-backend's with a million.
"""

import argparse
import contextlib
import itertools
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import catalogue_jobs
import catalogue_peer
from catalogue_copies import COPIES, multiply
from catalogue_jobs import DAYS, FIRST_NUMBER, day
from catalogue_server import Request, Server, Timing, time_in_turn

# For each row of the summary: what was asked, our timing, and the one that it is compared with.
Results = dict[str, list[tuple[str, Timing, Timing]]]

MOST_GROWTH = 2
ROWS = 50
CATALOGUE = "data/catalogue.sqlite"
VISITORS = {"staff": "support", "user0": "user", "user30": "user"}
# With no PATH, the server finds no scheduler to follow.
ENV = {"PATH": "", "TZ": "UTC", "JOBGAUGE_CONFIG": "config.toml"}

# For each filter a common value, a rare one and, where there can be one, an absent one.
FILTERS = f"""
    short=true problem=true id={FIRST_NUMBER + 500} id=1
    cluster=alpha cluster=gamma cluster=absent user=user0 user=user399 user=absent
    project=project0 project=project39 project=absent
    partition=batch partition=debug partition=absent
    state=completed state=failed,timeout state=node-fail state=suspended
    name=align1 name=md_run* name=*run1* name=*ff0* name=absent name=absent* name=*absent*
    node=n001 node=gpu01 node=absent tag=paper tag=absent
    rule=idle-cores rule=node-failure rule=disk-full
    since={day(30)} since={day(179)} since={day(999)} until={day(150)} until={day(1)}
    until={day(-9999)} since={day(60)}&until={day(61)} since={day(30)}&until={day(90)}
    min_duration=1h min_duration=4d min_duration=99d max_duration=3m
    min_nodes=2 min_nodes=64 min_nodes=999 max_nodes=1 min_cpus=4096 max_cpus=1 min_gpus=1
    max_cpu_efficiency=0.5 max_cpu_efficiency=0.005 min_cpu_efficiency=9
    min_mem_efficiency=0.5 min_mem_efficiency=0.99 max_gpu_efficiency=0.05
""".split()
KEYS = """start submit end id name user project cluster partition state elapsed_s allocated.nodes
    allocated.cpus allocated.gpus efficiency.cpu efficiency.mem efficiency.time efficiency.gpu
    waste.core_hours findings""".split()
LISTS = ["", *FILTERS, *(f"sort={way}{key}" for key in KEYS for way in ("", "-"))]
PERIODS = ["", *(f"to={day(DAYS)}&days={days}" for days in (1, 7, 90, DAYS, "all"))]
RANKINGS = [
    f"{period}&{choice}".strip("&")
    for period in PERIODS
    for choice in ("", "of=projects", "cluster=beta", "cause=idle-cores&by=gib_hours")
]


class Site(Server):
    def __init__(self, stack: contextlib.ExitStack, jobgauge: str, folder: Path) -> None:
        self.tokens: dict[str, str] = json.loads((folder / "tokens.json").read_text())
        serve = [jobgauge, "serve", "--data", "data", "--listen", "{address}"]
        super().__init__(stack, serve, folder, ENV)

    def request(self, visitor: str, path: str, method: str = "GET") -> Request:
        return Request(self, self.tokens[visitor], path, method)

    def api(self, visitor: str, path: str) -> Any:
        return json.loads(self.request(visitor, f"/api/v1/{path}").send())


def import_jobs(jobgauge: str, folder: Path, jobs: int) -> None:
    def run(*words: str) -> str:
        command = [jobgauge, *words, "--data", "data"]
        return subprocess.check_output(command, cwd=folder, env=ENV, text=True).strip()

    (folder / "config.toml").touch()
    catalogue_jobs.write(folder / "jobs.txt", jobs)
    run("import", "jobs.txt")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    size = (folder / CATALOGUE).stat().st_size
    print(
        f"Imported {jobs:,} jobs in {used.ru_utime + used.ru_stime:.0f} CPU-seconds and "
        f"{used.ru_maxrss / 1024:,.0f} MiB; {size / jobs:,.0f} bytes a job"
    )
    (folder / "jobs.txt").unlink()
    tokens = {name: run("token", "create", name, "--role", role) for name, role in VISITORS.items()}
    (folder / "tokens.json").write_text(json.dumps(tokens))
    with contextlib.ExitStack() as stack:
        site, tagged = Site(stack, jobgauge, folder), min(jobs // 1000 + 1, 1000)
        for job in site.api("staff", f"jobs?sort=efficiency.mem&limit={tagged}")["jobs"]:
            tag = f"/api/v1/jobs/{job['cluster']}/{job['id']}/tags/paper"
            site.request("staff", tag, "PUT").send()


def copy_jobs(original: Path, folder: Path) -> None:
    (folder / "data").mkdir(mode=0o700)
    for name in ("config.toml", "tokens.json"):
        shutil.copy(original / name, folder)
    multiply(original / CATALOGUE, folder / CATALOGUE)


def kept(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills the folder, unless an earlier run has."""
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        fill(unfinished)
        unfinished.rename(folder)
    return folder


class Growth:
    """Asks both sites the same, and prints a line for each request."""

    def __init__(self, small: Site, large: Site, repeats: int) -> None:
        self.small, self.large, self.repeats = small, large, repeats
        self.results: Results = defaultdict(list)

    def check_copies(self) -> None:
        """The large one must have ten times as much, by each way of counting."""
        small, large = (
            [
                site.api("staff", "jobs?limit=1")["total"],
                site.api("staff", "jobs?limit=1&tag=paper&short=true")["total"],
                site.api("staff", "ranking?days=all")["rows"][0]["jobs"],
            ]
            for site in (self.small, self.large)
        )
        if large != [count * COPIES for count in small]:
            sys.exit(f"the sites count {small} and {large}")

    def lists(self) -> None:
        for visitor, query in itertools.product(VISITORS, LISTS):
            total = self.small.api(visitor, f"jobs?{query}&limit=1")["total"]
            # A fuller page takes longer whatever the catalogue's size, so both are to be as full.
            rows = f"{query}&limit={min(total, ROWS) or ROWS}".lstrip("&")
            for route in ("/jobs", "/api/v1/jobs"):
                self.compare(f"List, as {visitor}", visitor, f"{route}?{rows}")

    def job_pages(self) -> None:
        for query in ["", "min_nodes=4", "min_nodes=64", "min_gpus=1", "min_duration=4d"]:
            for visitor, number in itertools.product(VISITORS, (30, 170)):
                found = self.small.api(visitor, f"jobs?{query}&until={day(number)}&limit=1")
                for job in found["jobs"]:
                    self.compare("Job page", visitor, f"/jobs/{job['cluster']}/{job['id']}")

    def rankings(self) -> None:
        for query, route in itertools.product(RANKINGS, ("/ranking", "/api/v1/ranking")):
            self.compare("Ranking", "staff", f"{route}?{query}")

    def compare(self, row: str, visitor: str, path: str) -> None:
        requests = [site.request(visitor, path) for site in (self.large, self.small)]
        large, small = time_in_turn(requests, self.repeats)
        note(self.results, row, f"{visitor} {path}", large, small)


def beside_peer(site: Site, peer: catalogue_peer.Peer, repeats: int) -> Results:
    results: Results = defaultdict(list)
    for visitor, shared in itertools.product(VISITORS, catalogue_peer.shared_lists()):
        # It has no short jobs to hide.
        query = f"{shared.ours}&short=true&limit={ROWS}".lstrip("&")
        graphql = peer.graphql(visitor, shared, ROWS)
        ours = site.api(visitor, f"jobs?{query}")
        theirs = json.loads(graphql.send())["data"]["jobs"]
        if len(ours["jobs"]) != len(theirs["items"]) or (
            ours["total_exact"] and ours["total"] != theirs["count"]
        ):
            sys.exit(f"{visitor}, {query}: {ours['total']} jobs here, {theirs['count']} there")
        requests = [site.request(visitor, f"{it}?{query}") for it in ("/jobs", "/api/v1/jobs")]
        rest = [] if shared.rest is None else [peer.rest(visitor, shared.rest, ROWS)]
        page, api, of_graphql, *of_rest = time_in_turn([*requests, graphql, *rest], repeats)
        what = f"{visitor} {shared.ours}"
        note(results, "Page, to GraphQL", what, page, of_graphql)
        note(results, "API, to GraphQL", what, api, of_graphql)
        for timing in of_rest:
            note(results, "API, to REST", what, api, timing)
    return results


def note(results: Results, row: str, what: str, ours: Timing, other: Timing) -> None:
    results[row].append((what, ours, other))
    print(f"{row:<18}{line(what, ours, other)}", flush=True)


def line(what: str, ours: Timing, other: Timing) -> str:
    times = (
        f"CPU {ours.cpu:6.1f} to {other.cpu:6.1f} ms, wall {ours.wall:6.1f} to {other.wall:6.1f}"
    )
    return f"{ours.cpu / other.cpu:5.2f}  {times}  {what}"


def sum_up(results: Results, target: float) -> None:
    """The medians, the largest time, and the requests that miss the target in CPU time."""
    for row, timings in results.items():
        print(f"\n{row}: {len(timings)} requests")
        for clock in ("cpu", "wall"):
            pairs = [(getattr(ours, clock), getattr(other, clock)) for _, ours, other in timings]
            ratios = [ours / other for ours, other in pairs]
            ours, other = zip(*pairs, strict=True)
            print(
                f"  {clock:<4} median {statistics.median(ours):.1f} to "
                f"{statistics.median(other):.1f} ms, slowest {max(ours):.1f} to {max(other):.1f}; "
                f"ratio {statistics.median(ratios):.2f}, at most {max(ratios):.2f}, "
                f"over {target} for {sum(ratio > target for ratio in ratios)}"
            )
        for timing in sorted(timings, key=lambda it: it[2].cpu / it[1].cpu):
            if timing[1].cpu > target * timing[2].cpu:
                print(f"  {line(*timing)}")


def main() -> None:
    parts = ["list", "job", "ranking", "peer"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge", type=os.path.abspath, help="a release build")
    parser.add_argument("backend", type=os.path.abspath, help="cc-backend")
    parser.add_argument("--keep", type=os.path.abspath, help="a folder to keep the data in")
    parser.add_argument("--jobs", type=int, default=1_000_000, help="the smaller number")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        root = Path(args.keep or stack.enter_context(tempfile.TemporaryDirectory()))
        root /= str(args.jobs)
        small = kept(root / "small", lambda it: import_jobs(args.jobgauge, it, args.jobs))
        site = Site(stack, args.jobgauge, small)
        results = []
        if set(args.only) - {"peer"}:
            large = kept(root / "large", lambda it: copy_jobs(small, it))
            growth = Growth(site, Site(stack, args.jobgauge, large), args.repeats)
            growth.check_copies()
            measures = {"list": growth.lists, "job": growth.job_pages, "ranking": growth.rankings}
            for part in filter(measures.__contains__, args.only):
                measures[part]()
            results.append((growth.results, MOST_GROWTH))
        if "peer" in args.only:
            folder = kept(
                root / "peer", lambda it: catalogue_peer.fill(args.backend, it, small / CATALOGUE)
            )
            peer = catalogue_peer.Peer(stack, args.backend, folder)
            results.append((beside_peer(site, peer, args.repeats), 1))
    for result, target in results:
        sum_up(result, target)


if __name__ == "__main__":
    main()
