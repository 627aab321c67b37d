"""Jobs and samples whose every value is known, and the check that a site has each of them once."""

import math
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .site import HOUR, Site
from .slurm import Job
from .trial import eventually

METRICS = [f"gauge{number}" for number in range(8)]
STEP_S = 600
HISTORY_S = 9 * HOUR


def value(host: str, metric: str, at: int) -> float:
    return zlib.crc32(f"{host} {metric} {at}".encode()) % 100_000 / 100


def lines(host: str, times: Iterable[int]) -> str:
    fields = ((metric, at) for at in times for metric in METRICS)
    return "".join(
        f"{name},host={host} value={value(host, name, at)} {at}\n" for name, at in fields
    )


def expected(host: str, times: list[int]) -> dict[str, dict[float, float]]:
    return {name: {at: value(host, name, at) for at in times} for name in METRICS if times}


@dataclass
class Load:
    """All that a site has acknowledged, or its scheduler knows."""

    samples: dict[str, list[int]] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)

    def copy(self) -> "Load":
        return Load({host: list(times) for host, times in self.samples.items()}, list(self.jobs))

    def add_history(self, site: Site, now: int, nodes: int = 12) -> list[str]:
        """Writes the last hours of some new nodes."""
        hosts = [f"n{len(self.samples) + number}" for number in range(nodes)]
        last = now // STEP_S * STEP_S - STEP_S
        for host in hosts:
            self.samples[host] = list(range(last - HISTORY_S, last + 1, STEP_S))
        body = "".join(lines(host, self.samples[host]) for host in hosts)
        eventually(lambda: site.write(body) == 200)
        return hosts

    def end_jobs(self, site: Site, hosts: list[str], now: int, count: int = 36) -> list[Job]:
        """They ended long enough ago to be archived for good at once."""
        ids = range(len(self.jobs) + 1, len(self.jobs) + 1 + count)
        starts = [now - site.trial.random.randrange(HOUR, HISTORY_S) for _ in ids]
        jobs = [Job(id, hosts[id % len(hosts)], starts[id - ids[0]], now - 65) for id in ids]
        self.jobs += jobs
        site.slurm.end(jobs)
        return jobs

    @contextmanager
    def writing(self, site: Site, now: int, pause_s: float = 0.05) -> Iterator[Counter[int]]:
        """Three new nodes write on, and repeat only what was not acknowledged. Counts the
        statuses, with 0 for a connection that broke after it was made."""
        statuses, enough = Counter[int](), threading.Event()

        def write(host: str, acknowledged: list[int]) -> None:
            # More than 1,000 values would come back as means.
            while not enough.is_set() and len(acknowledged) < 1000:
                at = now - 20 + len(acknowledged)
                try:
                    status = site.write(lines(host, [at]))
                except ConnectionRefusedError:
                    time.sleep(0.02)
                    continue
                except OSError:
                    status = 0
                statuses[status] += 1
                if status == 200:
                    acknowledged.append(at)
                time.sleep(pause_s)

        writers = []
        for host in [f"live{len(self.samples) + number}" for number in range(3)]:
            acknowledged = self.samples[host] = []
            writers.append(threading.Thread(target=write, args=[host, acknowledged]))
            writers[-1].start()
        try:
            yield statuses
        finally:
            enough.set()
            for writer in writers:
                writer.join()

    def check(self, site: Site, jobs_since: int = 0, series_since: int = 0) -> None:
        """What ended before these times has expired, but stays in the sums."""
        measured = [job for job in self.jobs if job.end >= series_since and self.times_of(job)]
        eventually(lambda: self.check_jobs(site, jobs_since))
        eventually(lambda: same("archives", len(site.archives()), len(measured)))
        self.check_series(site, measured, series_since)
        self.check_jobs(site, jobs_since)

    def check_jobs(self, site: Site, since: int = 0) -> None:
        kept = [job for job in self.jobs if job.end >= since]
        listed = sorted((int(job["id"]), job["state"], job["elapsed_s"]) for job in site.jobs())
        same("jobs", listed, sorted((job.id, "completed", job.end - job.start) for job in kept))
        same("the count of jobs", site.metric("jobs{"), len(kept))

        def by_user(figure: Callable[[Job], float]) -> dict[str, float]:
            users = {job.user for job in self.jobs}
            return {it: sum(figure(job) for job in self.jobs if job.user == it) for it in users}

        usage = site.get("usage?by=user&since=2000-01-01&until=2100-01-01")["rows"]
        ranking = site.get("ranking?from=2000-01-01&to=2100-01-01")["rows"]
        sums: list[tuple[str, dict[str, float], Callable[[Job], float]]] = [
            ("jobs", {row["key"]: row["jobs"] for row in usage}, lambda _: 1),
            ("usage", {row["key"]: row["core_hours"] for row in usage}, lambda it: it.core_hours),
            ("units", {it["key"]: it["service_units"] for it in usage}, lambda it: it.core_hours),
            ("ranked jobs", {row["key"]: row["jobs"] for row in ranking}, lambda _: 1),
            (
                "waste",
                {row["key"]: row["waste"]["core_hours"] for row in ranking},
                lambda job: job.idle_core_hours,
            ),
        ]
        for what, found, figure in sums:
            wanted = by_user(figure)
            # The API rounds. No job is under half a core-hour.
            assert found.keys() == wanted.keys() and all(
                math.isclose(found[user] or 0, wanted[user], abs_tol=0.003) for user in wanted
            ), f"the sums of {what} are {found}, not {wanted}"

    def check_series(self, site: Site, jobs: list[Job], since: int = 0) -> None:
        for host, times in self.samples.items():
            # Nothing is asked again: what was acknowledged must be there at once.
            if kept := [at for at in times if at >= since]:
                found = site.series(f"nodes/{host}", f"from={kept[0]}&to={kept[-1]}")
                same(f"the samples of {host}", found, expected(host, kept))
        for job in jobs:
            wanted = expected(job.host, self.times_of(job))
            same(f"the series of job {job.id}", site.series(f"jobs/{job.id}"), wanted)

    def times_of(self, job: Job) -> list[int]:
        return [at for at in self.samples.get(job.host, []) if job.start <= at <= job.end]


def same(what: str, found: object, wanted: object) -> None:
    assert found == wanted, f"{what}: found {str(found)[:600]}, wanted {str(wanted)[:600]}"
