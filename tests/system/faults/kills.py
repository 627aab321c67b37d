"""`kill -9` at random moments. A kill counts for a task only if the disk shows it half done."""

import re
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from .load import Load, same
from .site import DAY, HOUR, Site, peek
from .trial import Trial, eventually, kill_when

KEEP_SERIES_S, KEEP_JOBS_S, ROUND_S = 15 * HOUR, 25 * HOUR, 10 * HOUR
RETENTION = f"server.keep_series = '{KEEP_SERIES_S}s'\nserver.keep_jobs = '{KEEP_JOBS_S}s'"
CATALOGUE_SOURCE = Path(__file__).parents[3] / "crates/store/src/catalogue"


def while_serving(trial: Trial) -> None:
    """Each round is ten hours of a site's life, by a clock that is put forward."""
    site, load, hits = Site(trial, RETENTION), Load(), Counter[str]()
    tasks, quota = ["writing", "archiving", "compaction", "retention"], 50 if trial.is_long else 1
    site.clock.set(-100 * DAY)
    site.start()
    for rounds in range(1, 10 * quota + 10):
        live_round(site, load, hits)
        if all(hits[task] >= quota for task in tasks):
            print(
                f"{hits.total()} kills in {rounds} rounds, with {len(load.jobs)} jobs:", dict(hits)
            )
            return
    raise AssertionError(f"too few kills have fallen into a task: {hits}")


def live_round(site: Site, load: Load, hits: Counter[str]) -> None:
    now, catalogue = site.clock.now(), site.data / "catalogue.sqlite"
    with load.writing(site, now, pause_s=0.01) as statuses:
        hosts = load.add_history(site, now)
        for _ in range(2 if site.trial.is_long else 1):
            kill_a_writer(site, statuses, hits)

    with load.writing(site, now):
        # An archive is written before the catalogue is told.
        def unarchived() -> int:
            noted = peek(catalogue, "SELECT count(*) FROM runs WHERE has_archive")
            return 2 * archives - len(site.archives()) - noted

        archives = len(site.archives()) + 36
        kill_during(site, "archiving", hits, unarchived, lambda: load.end_jobs(site, hosts, now))

        def uncompacted() -> int:
            settled = f"SELECT count(*) FROM waiting WHERE period < {(now - 600) // (2 * HOUR)}"
            return sum(peek(day, settled) for day in site.days()[-2:])

        kill_during(site, "compaction", hits, uncompacted, lambda: site.clock.advance(60))
    load.check(site, now - KEEP_JOBS_S, now - KEEP_SERIES_S)

    now += ROUND_S
    outdated = "SELECT count(*) FROM runs WHERE CAST(job_id AS INTEGER) <= {}"
    last_expired = max((job.id for job in load.jobs if job.end < now - KEEP_JOBS_S), default=0)
    archives = sum(job.end >= now - KEEP_SERIES_S for job in load.jobs)

    def unexpired() -> int:
        noted = peek(catalogue, "SELECT count(*) FROM runs WHERE has_archive")
        jobs = peek(catalogue, outdated.format(last_expired))
        return len(site.archives()) + noted - 2 * archives + jobs

    with load.writing(site, now):
        kill_during(site, "retention", hits, unexpired, lambda: site.clock.advance(ROUND_S))
        site.await_clock()
    load.check(site, now - KEEP_JOBS_S, now - KEEP_SERIES_S)
    assert len(site.days()) <= 3, f"old days are left: {site.days()}"


def kill_a_writer(site: Site, statuses: Counter[int], hits: Counter[str]) -> None:
    enough, broken = statuses[200] + site.trial.random.randrange(1, 20), statuses[0]
    kill_when(site.server, lambda: statuses[200] >= enough, lambda: step_s(site.trial))
    site.start()
    hits["writing" if statuses[0] > broken else "elsewhere"] += 1


def kill_during(
    site: Site, task: str, hits: Counter[str], left: Callable[[], int], begin: Callable[[], object]
) -> None:
    """Kills the server when a random part of the task is `left`, and again as it takes it up."""
    whole, at_kill = eventually(left), 0
    begin()
    for _ in range(3 if site.trial.is_long else 1):
        if whole == 0:
            break
        # The last step of a task is often half of it.
        aim = whole - site.trial.random.randint(1, max(1, whole // 2))

        def is_time(aim: int = aim) -> bool:
            nonlocal at_kill
            try:
                at_kill = left()
            except sqlite3.Error:
                return False
            return at_kill <= aim

        kill_when(site.server, is_time, lambda: step_s(site.trial))
        hits[task if at_kill > 0 else "elsewhere"] += 1
        site.launch()
        whole = at_kill
    site.await_answer()
    eventually(lambda: same(f"what is left of {task}", left(), 0))


def step_s(trial: Trial) -> float:
    return trial.random.uniform(0.001, 0.008)


def while_the_schema_changes(trial: Trial) -> None:
    site, load = Site(trial), Load()
    catalogue, quota = site.data / "catalogue.sqlite", 15 if trial.is_long else 1
    steps = re.findall(r'include_str!\("(.+\.sql)"\)', (CATALOGUE_SOURCE / "mod.rs").read_text())

    def undo_last_step() -> None:
        made = re.findall(r"CREATE TABLE (\w+)", (CATALOGUE_SOURCE / steps[-1]).read_text())
        with closing(sqlite3.connect(catalogue)) as file:
            file.executescript("".join(f"DROP TABLE {table};" for table in made))
            file.execute(f"PRAGMA user_version = {len(steps) - 1}")

    def remove() -> None:
        shutil.rmtree(site.data, ignore_errors=True)
        site.token = ""

    def kill_in_transaction(prepare: Callable[[], None]) -> None:
        """The server holds the lock for writing, and the version is still the one before."""
        for _ in range(300):
            prepare()
            site.launch()
            state = ""

            def is_time() -> bool:
                nonlocal state
                state = schema_state(catalogue, len(steps))
                return state == "done" or state == "changing" and trial.random.random() < 0.5

            kill_when(site.server, is_time, lambda: trial.random.uniform(0, 0.0005))
            if state == "changing":
                return
        raise AssertionError("no kill has fallen into the change")

    for _ in range(quota):
        kill_in_transaction(remove)
        site.start()
        now = site.clock.now()
        load.end_jobs(site, load.add_history(site, now, nodes=2), now, count=6)
        load.check(site)
        site.kill()
        kill_in_transaction(undo_last_step)
        site.start()
        load.check(site)
        site.kill()
        load, site.slurm.ended = Load(), []
        site.slurm.end([])
    print(f"{quota} kills as the catalogue was made, and {quota} as it was upgraded")


def schema_state(catalogue: Path, latest: int) -> str:
    try:
        # With an empty index of its log, this process would be the one to set it up.
        if Path(f"{catalogue}-shm").stat().st_size == 0:
            return "opening"
        if peek(catalogue, "PRAGMA user_version") == latest:
            return "done"
    except (OSError, sqlite3.Error):
        return "opening"
    with closing(sqlite3.connect(catalogue, timeout=0)) as file:
        try:
            file.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return "changing"
    return "opening"
