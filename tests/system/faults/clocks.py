"""A server whose clock is wrong for a while. Its scheduler's and its nodes' are right."""

import time
from dataclasses import replace

from .load import Load, same
from .site import HOUR, YEAR, Site
from .slurm import Job
from .trial import Trial, eventually

KEEP = "server.keep_series = '30d'\nserver.keep_jobs = '60d'"


def jumps(trial: Trial) -> None:
    site, load = Site(trial, KEEP), Load()
    site.start()
    now = int(time.time())
    load.end_jobs(site, load.add_history(site, now, nodes=3), now, count=6)
    load.check(site)
    jumps = [(5 * YEAR, False), (5 * YEAR, True), (-20 * YEAR, False)]
    for ahead_s, at_boot in jumps + [(3 * HOUR, False), (-3 * HOUR, True)] * trial.is_long:
        now, before = int(time.time()), load.copy()
        hosts = load.add_history(site, now, nodes=3)
        running = Job(len(load.jobs) + 7, hosts[0], now - 2 * HOUR, now)
        site.slurm.set_running([running])
        eventually(lambda: site.get(f"jobs/lab/{running.id}"))

        with load.writing(site, now, pause_s=0.2):
            if at_boot:
                site.kill()
            site.clock.set(ahead_s)
            if at_boot:
                site.start()
            site.await_clock()
            # Retention has its turn each second, and the cursor leaves the present behind.
            time.sleep(2)
            load.end_jobs(site, hosts, now, count=6)
            kept = {int(job["id"]) for job in site.jobs()}
            same("the jobs that have expired", {job.id for job in before.jobs} - kept, set())
            before.check_series(site, before.jobs)

            site.clock.set(0)
            site.await_clock()
            load.jobs.append(replace(running, end=now - 65))
            site.slurm.end(load.jobs[-1:])
            site.slurm.set_running([])
        load.check(site)
    assert "the clock has jumped" in site.log()
