"""The hour that Berlin has twice in autumn, and the one that it lacks in spring."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from .load import Load, same
from .site import HOUR, Site, seconds_of
from .slurm import HEADER, Job
from .trial import Trial, eventually

ZONE = ZoneInfo("Europe/Berlin")
CHANGES = {"autumn": "2025-10-26T01:00:00Z", "spring": "2026-03-29T01:00:00Z"}


def both_nights(trial: Trial) -> None:
    for season, change in CHANGES.items():
        night(trial, season, int(seconds_of(change)))


def night(trial: Trial, season: str, change: int) -> None:
    site, load = Site(trial, name=season), Load()
    site.zone = ZONE.key
    site.clock.set(change - 2 * HOUR - int(time.time()))
    site.start()
    # Polls on both sides of the change, and within each of the hours beside it.
    for minutes in [-35, 25, 85, 26 * 60]:
        now = change + minutes * 60
        spans = [(now - 600, now - 100), (now - 3000, now - 200), (now - 5 * HOUR, now - 1500)]
        spans += [(change - 30 * HOUR, now - 300)] * (minutes > HOUR / 60)
        jobs = [Job(len(load.jobs) + 1 + n, "n1", *span) for n, span in enumerate(spans)]
        load.jobs += jobs
        site.slurm.end(jobs)
        site.clock.advance(now - site.clock.now())
        eventually(lambda: load.check_jobs(site))
    check_days(site, load)

    # As `sacct` prints them unasked.
    table = "".join(job.record(local(job.start), local(job.end)) for job in load.jobs)
    site.run("import", "--cluster=lab", "-", stdin=f"{HEADER}\n{table}")
    load.check_jobs(site)
    check_days(site, load)
    site.kill()

    only_imported = Site(trial, name=f"{season}-imported")
    only_imported.zone = ZONE.key
    only_imported.configure("", follows=False)
    only_imported.run("import", "--cluster=lab", "-", stdin=f"{HEADER}\n{table}")
    only_imported.start()
    load.check_jobs(only_imported)
    check_days(only_imported, load)
    for job in only_imported.jobs():
        span = seconds_of(job["end"]) - seconds_of(job["start"])
        same(f"from the start to the end of job {job['id']}", span, job["elapsed_s"])

    # A server that begins to follow looks back on what has been imported.
    only_imported.kill()
    only_imported.configure("")
    only_imported.slurm.end(load.jobs)
    only_imported.clock.set(site.clock.ahead_s)
    only_imported.start()
    eventually(lambda: cursor(only_imported) > load.jobs[-1].end)
    eventually(lambda: load.check_jobs(only_imported))
    only_imported.kill()


def cursor(site: Site) -> float:
    return seconds_of(site.get("clusters")["clusters"][0]["cursor"] or "1970-01-01T00:00:00")


def check_days(site: Site, load: Load) -> None:
    """The day of the change has 23 or 25 hours."""
    first = datetime.fromtimestamp(min(job.start for job in load.jobs), ZONE)
    for number in range(4):
        midnight = first.replace(hour=0, minute=0, second=0) + timedelta(days=number)
        start, end = midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
        overlaps = [(job, min(job.end, end) - max(job.start, start)) for job in load.jobs]
        wanted = sum(job.cores * max(seconds, 0) for job, seconds in overlaps) / HOUR
        found = site.get(f"usage?period={midnight.date()}")["total"]["core_hours"] or 0
        assert abs(found - wanted) < 0.003, f"{midnight.date()} has {found}, not {wanted}"


def local(at: int) -> str:
    return datetime.fromtimestamp(at, ZONE).strftime("%Y-%m-%dT%H:%M:%S")
