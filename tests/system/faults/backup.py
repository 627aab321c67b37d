"""Backups of a server that is writing, archiving, compacting and expiring; and their restores."""

import shutil
import time
from pathlib import Path

from .kills import KEEP_JOBS_S, KEEP_SERIES_S, RETENTION, ROUND_S
from .load import Load
from .site import DAY, Site
from .trial import Trial, end, eventually


def under_load(trial: Trial) -> None:
    site, load, backup = Site(trial, RETENTION), Load(), trial.folder / "backup"
    site.clock.set(-100 * DAY)
    site.start()
    rounds, restores, kills = 10 if trial.is_long else 2, 0, 0
    for _ in range(rounds):
        now = site.clock.now()
        with load.writing(site, now):
            last = load.end_jobs(site, load.add_history(site, now), now)[-1]
            eventually(lambda: site.get(f"jobs/lab/{last.id}"))
            acknowledged = load.copy()
            site.run("backup", backup)
            check_restore(site, backup, acknowledged, now, restores := restores + 1)

            acknowledged, now = load.copy(), now + ROUND_S
            site.clock.advance(ROUND_S)
            # One after another, so that compaction and retention happen during one of them.
            while site.heard() < now:
                site.run("backup", backup)
            site.run("backup", backup)
            kills += kill_a_backup(site, backup)
            check_restore(site, backup, acknowledged, now, restores := restores + 1)
    load.check(site, now - KEEP_JOBS_S, now - KEEP_SERIES_S)
    assert kills or not trial.is_long, "no kill has fallen into a backup"
    print(f"{restores} restores; {kills} killed backups left an unfinished folder")


def kill_a_backup(site: Site, backup: Path) -> bool:
    partial = backup.with_suffix(".partial")
    process = site.trial.start(["backup", backup], site.env(), site.folder / "backup.log")
    while process.poll() is None and not (partial / "catalogue.sqlite").exists():
        time.sleep(0.001)
    time.sleep(site.trial.random.uniform(0, 0.02))
    end(process)
    if not backup.exists():
        # Between the two renames, which the next run mends.
        assert (backup.with_suffix(".replaced") / "backup.json").exists(), "no backup is left"
        site.run("backup", backup)
    if not (partial / "catalogue.sqlite").exists() or (partial / "backup.json").exists():
        return False
    assert "unfinished backup" in site.run("serve", "--data", partial, status=2)
    return True


def check_restore(site: Site, backup: Path, load: Load, now: int, number: int) -> None:
    """With no scheduler to ask, so that all must come from the backup."""
    restored = Site(site.trial, name=f"restored-{number}")
    restored.configure(RETENTION, follows=False)
    restored.clock.set(site.clock.ahead_s)
    restored.token = site.token
    shutil.copytree(backup, restored.data)
    restored.start()
    load.check(restored, now - KEEP_JOBS_S, now - KEEP_SERIES_S)
    assert "damaged" not in restored.log()
    restored.kill()
