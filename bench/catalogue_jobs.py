"""Simulated Slurm jobs for catalogue.py, as `sacct` prints them."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from report import ENDINGS, PROGRAMS, Row, clock, moment

FIRST, DAY, DAYS = 1_750_000_000, 86400, 180
# Leaves room for the numbers of earlier jobs.
FIRST_NUMBER = 50_000_000
USERS = range(400)
# The busiest user has 15 % of the jobs, and user 30 has 0.5 %.
USER_SHARES = list(itertools.accumulate(1 / (user + 1) for user in USERS))


def day(number: int) -> str:
    return moment(FIRST + number * DAY)


def write(file: Path, jobs: int) -> None:
    with file.open("w") as lines:
        for position, row in enumerate(simulate(jobs)):
            if position == 0:
                lines.write("|".join(row) + "\n")
            lines.write("|".join(row.values()) + "\n")


@dataclass
class Submission:
    number: int
    submit: int
    user: int
    name: str
    tasks: int = 1
    cluster: str = "alpha"
    partition: str = "batch"
    nodes: int = 1
    cpus: int = 4
    gpus: int = 0
    limit: int = 3600

    def rows(self, rng: random.Random) -> Iterator[Row]:
        """A job row and a batch row for each task."""
        for task in range(self.tasks):
            state, code = ("NODE_FAIL", "0:0") if rng.random() < 0.002 else rng.choice(ENDINGS)
            share = 1 if state == "TIMEOUT" else rng.random() ** 2
            elapsed, start = int(self.limit * share) + 9, self.submit + 60 + task
            gib, first = self.cpus * 4, rng.randrange(500)
            hosts = f"n[{first:03}-{first + self.nodes - 1:03}]"
            gpus = f",gres/gpu={self.gpus}" if self.gpus else ""
            job = {
                "JobID": f"{self.number}_{task}" if self.tasks > 1 else str(self.number),
                "JobName": self.name,
                "Cluster": self.cluster,
                "User": f"user{self.user}",
                "Account": f"project{self.user // 10}",
                "Partition": self.partition,
                "State": state,
                "ExitCode": code,
                "Submit": moment(self.submit),
                "Start": moment(start),
                "End": moment(start + elapsed),
                "Elapsed": clock(elapsed),
                "Timelimit": clock(self.limit),
                "NodeList": f"gpu{first % 40:02}" if self.gpus else hosts,
                "AllocTRES": f"cpu={self.cpus}{gpus},mem={gib}G,node={self.nodes}",
                "TotalCPU": clock(elapsed * self.cpus * rng.random()),
                "NTasks": "",
                "MaxRSS": "",
                "TRESUsageInTot": "",
            }
            yield job
            yield job | {
                "JobID": job["JobID"] + ".batch",
                "NTasks": "1",
                "MaxRSS": f"{int(gib / self.nodes * 2**20 * rng.random() ** 2) + 1}K",
                "TRESUsageInTot": f"gres/gpuutil={rng.randrange(100 * self.gpus)}" if gpus else "",
            }


def simulate(jobs: int) -> Iterator[Row]:
    """Any number of jobs has the same users, nodes and days. A third are array tasks."""
    rng, done = random.Random(1), 0
    while done < jobs:
        (user,) = rng.choices(USERS, cum_weights=USER_SHARES)
        # Workflow managers give each job a name of its own.
        suffix = f"-{rng.getrandbits(32):08x}" if rng.random() < 0.1 else rng.randrange(200)
        name = f"{rng.choice(PROGRAMS)}{suffix}"
        job = Submission(FIRST_NUMBER + done, FIRST + done * DAYS * DAY // jobs, user, name)
        job.tasks = min(rng.choices([1, 20, 200], [988, 10, 2])[0], jobs - done)
        (job.cluster,) = rng.choices(["alpha", "beta", "gamma"], [80, 19.5, 0.5])
        (job.partition,) = rng.choices(["batch", "gpu", "debug"], [90, 9.5, 0.5])
        (job.limit,) = rng.choices([600, 3600, 14400, DAY, 7 * DAY], [15, 30, 30, 22, 3])
        if job.partition == "gpu":
            job.gpus = rng.choice([1, 1, 2, 4])
        elif job.tasks == 1:
            (job.nodes,) = rng.choices([1, 2, 4, 16, 64], [85, 7, 5, 2.5, 0.5])
        job.cpus = rng.choice([1, 4, 8, 32]) if job.nodes == 1 else job.nodes * 64
        yield from job.rows(rng)
        done += job.tasks
