"""Scheduler commands that never end."""

from pathlib import Path

from .load import Load, same
from .site import Site
from .slurm import HEADER, Job
from .trial import Trial, eventually

# Each is a wrapper whose child hangs, as many sites have them.
HANG = "sleep 300 & echo $$ $! >>hung; wait"


def commands(trial: Trial) -> None:
    site, load = Site(trial, "command_timeout = '1s'"), Load()
    site.start()
    now, hung = site.clock.now(), site.slurm.folder / "hung"
    running = Job(1, "unmeasured", now - 7200, now - 65)
    site.slurm.set_running([running])
    eventually(lambda: site.get("jobs/lab/1"))
    load.jobs.append(running)
    half_a_record = Job(999, "n1", now - 7200, now).record()[:-8]
    faults = [
        HANG,
        f"trap '' TERM; case $0 in *sacct) printf '{HEADER}\\n{half_a_record}'; {HANG} ;; esac",
        f"case $0 in *scontrol) exec >&- 2>&-; {HANG} ;; esac",
    ]
    with load.writing(site, now, pause_s=0.2) as statuses:
        for fault in faults:
            hung.write_text("")
            site.slurm.set_fault(fault)
            load.end_jobs(site, load.add_history(site, now, nodes=2), now, count=6)
            eventually(lambda: len(hung.read_text().splitlines()) >= 3)
            assert "gave no answer within 1s" in site.text("/jobs")
            same("scheduler_up", site.metric("scheduler_up"), 0)
            same("the running job", site.get("jobs/lab/1")["jobs"][0]["state"], "running")
            site.slurm.set_fault("")
            eventually(lambda: site.metric("scheduler_up") == 1)
            eventually(lambda: same("what still hangs", alive(hung.read_text().split()), []))
    same("the statuses of writes", set(statuses), {200})
    site.slurm.end([running])
    site.slurm.set_running([])
    load.check(site)


def alive(pids: list[str]) -> list[str]:
    """An orphan stays a zombie where nobody reaps."""
    stats = [(pid, Path(f"/proc/{pid}/stat")) for pid in pids]
    return [pid for pid, stat in stats if stat.exists() and ") Z " not in stat.read_text()]
