#!/usr/bin/env python3
"""Compares `jobgauge report --format csv` with reportseff on simulated Slurm jobs.

Both tools ask a stand-in `sacct`, which prints the columns that each one requests from the same
jobs. Its answers are prepared in a first, untimed run, and its own CPU time counts for both.
jobgauge also reads the jobs from a file with all the simulated columns.
"""

import argparse
import contextlib
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]

# Prints a prepared answer, or has this script prepare it. The key is the list of columns.
STAND_IN = """#!/bin/sh
case "$*" in *--helpformat* | -e) echo "{columns}"; exit ;; esac
for word; do case $word in --format=*) key=$(echo "$word" | cksum | cut -d' ' -f1) ;; esac; done
answer="{folder}/answer-$key"
[ -e "$answer" ] || "{python}" "{script}" sacct {jobs} "$@" >"$answer"
exec cat "$answer"
"""
PROGRAMS = ["md_run", "align", "train", "sweep", "blast", "relax", "nf-QC_(s", "fit", "mesh"]
ENDINGS = [("COMPLETED", "0:0")] * 16 + [
    ("FAILED", "1:0"),
    ("TIMEOUT", "0:0"),
    ("OUT_OF_MEMORY", "0:125"),
    ("CANCELLED by 1001", "0:0"),
]


def clock(seconds: float) -> str:
    days, rest = divmod(int(seconds), 86400)
    return (f"{days}-" if days else "") + time.strftime("%H:%M:%S", time.gmtime(rest))


def moment(seconds: int) -> str:
    if os.environ.get("SLURM_TIME_FORMAT") == "%s":
        return str(seconds)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def simulate(jobs: int) -> Iterator[Row]:
    """Job, batch and extern rows. A third of the jobs are array tasks; most have findings."""
    rng = random.Random(1)
    number = 0
    while number < jobs:
        user, tasks = rng.randrange(400), rng.choice([1] * 99 + [50])
        name = f"{rng.choice(PROGRAMS)}{rng.randrange(1000)}"
        cpus, limit = rng.choice([1, 4, 8, 32, 128]), rng.choice([3600, 14400, 86400])
        gib, parent = cpus * rng.choice([2, 4, 8]), 1_000_000 + number
        for task in range(min(tasks, jobs - number)):
            state, code = rng.choice(ENDINGS)
            elapsed = limit + 9 if state == "TIMEOUT" else int(limit * rng.random() ** 2) + 1
            start, cpu = 1_750_000_000 + number * 3, elapsed * cpus * rng.random()
            peak = f"{int(gib * 2**20 * rng.random() ** 2) + 1}K"
            job_id = f"{parent}_{task}" if tasks > 1 else str(parent)
            shared = {
                "State": state,
                "ExitCode": code,
                "Cluster": "simulated",
                "Account": f"project{user // 10}",
                "Submit": moment(start - 60),
                "Start": moment(start),
                "End": moment(start + elapsed),
                "Elapsed": clock(elapsed),
                "ElapsedRaw": str(elapsed),
                "NNodes": "1",
                "AllocCPUS": str(cpus),
                "NodeList": f"n{rng.randrange(500):03}",
                "AllocTRES": f"cpu={cpus},mem={gib}G,node=1",
            }
            own = {"JobName": name, "User": f"user{user}", "Partition": "batch", "NTasks": ""}
            request = {"Timelimit": clock(limit), "ReqMem": f"{gib}G", "TotalCPU": clock(cpu)}
            ids = {"JobID": job_id, "JobIDRaw": str(parent + task)}
            yield shared | own | request | ids | {"MaxRSS": "", "AdminComment": ""}
            for step, used, rss in (("batch", cpu, peak), ("extern", 0, "1024K")):
                usage = {"JobName": step, "NTasks": "1", "TotalCPU": clock(used), "MaxRSS": rss}
                yield shared | usage | {key: f"{value}.{step}" for key, value in ids.items()}
            number += 1


def sacct(jobs: int, words: list[str]) -> None:
    options = dict(word.partition("=")[::2] for word in words)
    columns, delimiter = options["--format"].split(","), options.get("--delimiter", "|")
    end = delimiter + "\n" if "--parsable" in options else "\n"
    header = [] if "-n" in options else [dict(zip(columns, columns, strict=True))]
    for row in itertools.chain(header, simulate(jobs)):
        sys.stdout.write(delimiter.join(row.get(column, "") for column in columns) + end)


@dataclass
class Cost:
    cpu_seconds: float
    megabytes: float


class Site:
    """A folder with a stand-in `sacct` for so many jobs."""

    def __init__(self, parent: str, jobs: int) -> None:
        self.folder, self.jobs = Path(tempfile.mkdtemp(dir=parent)), jobs
        columns = " ".join(next(simulate(1)))
        places = {"folder": self.folder, "python": sys.executable, "script": __file__}
        (self.folder / "sacct").write_text(STAND_IN.format(columns=columns, jobs=jobs, **places))
        (self.folder / "scontrol").write_text("#!/bin/sh\n")
        for command in ("sacct", "scontrol"):
            (self.folder / command).chmod(0o755)
        (self.folder / "config.toml").write_text('scheduler = "slurm"\ncommand_timeout = "1h"\n')
        self.file = self.folder / "jobs.txt"
        with self.file.open("w") as file, contextlib.redirect_stdout(file):
            sacct(jobs, ["--format=" + columns.replace(" ", ",")])

    def measure(self, command: list[str]) -> Cost:
        env = {
            "PATH": f"{self.folder}:/usr/bin:/bin",
            "TZ": "UTC",
            "JOBGAUGE_CONFIG": str(self.folder / "config.toml"),
        }
        output = self.folder / "output"
        with output.open("w") as sink:
            child = subprocess.Popen(command, env=env, stdout=sink, stdin=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
        with output.open() as lines:
            rows = sum(1 for _ in lines) - 1
        if status != 0 or rows != self.jobs:
            sys.exit(f"{command[0]} gave {rows} rows for {self.jobs} jobs, with status {status}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge", type=os.path.abspath, help="a release build")
    parser.add_argument("reportseff", type=os.path.abspath, help="the installed command")
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    report = [args.jobgauge, "report", "--format", "csv"]
    with tempfile.TemporaryDirectory() as folder:
        small, large = Site(folder, args.jobs), Site(folder, args.jobs * 10)
        peer = [args.reportseff, "--since", "2025-01-01", "--parsable", "--no-color"]
        trials = [("reportseff", small, peer)]
        for site in (small, large):
            trials.append(("jobgauge, asking", site, [*report, "-a", "--since", "2025-01-01"]))
            trials.append(("jobgauge, file", site, [*report, "--from", str(site.file)]))
        # Interleaved, so that a busy spell hits all alike. The first round prepares the answers.
        rounds = [[site.measure(cmd) for _, site, cmd in trials] for _ in range(args.repeats + 1)]
    medians = []
    for (name, site, _), costs in zip(trials, zip(*rounds[1:], strict=True), strict=True):
        times = [cost.cpu_seconds for cost in costs]
        median = Cost(statistics.median(times), max(cost.megabytes for cost in costs))
        medians.append(median)
        print(
            f"{name:<16} {site.jobs:>9,} jobs {median.cpu_seconds:7.2f} CPU-s"
            f" ({min(times):.2f} to {max(times):.2f}) {median.megabytes:6.0f} MB"
        )
    theirs = medians[0]
    for (name, _, _), base, tenfold in zip(trials[1:3], medians[1:3], medians[3:], strict=True):
        print(
            f"{name}: 1/{theirs.cpu_seconds / base.cpu_seconds:.1f} of the CPU time (target 1/20),"
            f" {base.megabytes / theirs.megabytes:.2f} of the memory (0.5);"
            f" {tenfold.cpu_seconds / base.cpu_seconds:.1f} times as long for the large set (12)"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["sacct"]:
        sacct(int(sys.argv[2]), sys.argv[3:])
    else:
        main()
