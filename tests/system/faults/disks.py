"""A disk that is full, and one that gives back other bytes than it was given."""

import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from .load import METRICS, Load, expected, lines, same
from .site import DAY, Site, peek
from .slurm import Job
from .trial import Trial, end, eventually

BANNER = "cannot save data"


def full(trial: Trial) -> None:
    """On a small tmpfs, in a mount namespace of its own."""
    site, load, disk = Site(trial), Load(), trial.folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
    site.data, filler = disk / "data", disk / "filler"

    def fill() -> None:
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            while file.write(bytes(1 << 16)):
                pass

    site.start()
    now = site.clock.now()
    earlier_day = lines("late", [now - 3 * DAY])
    with load.writing(site, now, pause_s=0.2) as statuses:
        for is_killed in [False, True]:
            hosts, refused = load.add_history(site, now), statuses[503]
            fill()
            # Archiving and compaction meet the full disk too.
            load.end_jobs(site, hosts, now)
            site.clock.advance(40)
            eventually(lambda: statuses[503] > refused + 3)
            if is_killed:
                site.kill()
                fill()
                site.start()
            else:
                eventually(lambda: site.metric("storage_problem") == 1)
                eventually(lambda: BANNER in site.text("/"))
                same("a write that begins a day", site.write(earlier_day), 503)
                load.copy().check_series(site, [])
                assert "copy.partial" in site.run("backup", disk / "copy", status=2)
                assert not (disk / "copy").exists()
            filler.unlink()
            taken = statuses[200]
            eventually(lambda: statuses[200] > taken + 3)
            eventually(lambda: site.metric("storage_problem") == 0)
            assert BANNER not in site.text("/")
    same("the write that could not begin its day", site.write(earlier_day), 200)
    load.check(site)


def damaged(trial: Trial) -> None:
    site, load, backup = Site(trial), Load(), trial.folder / "backup"
    site.start()
    now = site.clock.now()
    hosts = load.add_history(site, now)
    jobs = load.end_jobs(site, hosts, now, count=12)
    same("an earlier day", site.write(lines("early", [now - 3 * DAY])), 200)
    site.clock.advance(60)
    load.check(site)
    blocks = "SELECT count(*) FROM blocks"
    eventually(lambda: sum(peek(day, blocks) for day in site.days()[1:]) >= 4)
    end(site.server, signal.SIGTERM)
    site.run("backup", backup)

    # The last metric, the version, the index, and the second half.
    spoilt = site.archives()[:4]
    for archive, offset in zip(spoilt, [-1, 5, 20], strict=False):
        archive.write_bytes(flipped(archive.read_bytes(), offset))
    spoilt[3].write_bytes(spoilt[3].read_bytes()[:40])
    site.days()[0].write_bytes(trial.random.randbytes(8192))
    period = spoil_a_block(next(day for day in site.days()[1:] if peek(day, blocks)))

    site.start()
    with load.writing(site, now):
        hurt = {}
        for job in jobs:
            page, found = site.text(f"/jobs/lab/{job.id}"), site.series(f"jobs/{job.id}")
            wanted = expected(job.host, load.times_of(job))
            assert all(wanted[metric] == values for metric, values in found.items())
            same(f"the notice on job {job.id}", 'id="damage"' in page, found != wanted)
            if found != wanted:
                hurt[str(job.id)] = len(found)
        same("the metrics that are left", sorted(hurt.values()), [0, 0, 0, len(METRICS) - 1])
        same("the tagged jobs", {job["id"] for job in site.jobs("tag=damaged-series")}, set(hurt))
        same("the day that is lost", site.series("nodes/early", f"from={now - 4 * DAY}"), {})

        for host in hosts:
            found, wanted = site.series(f"nodes/{host}"), expected(host, load.samples[host])
            assert all(found[metric].items() <= wanted[metric].items() for metric in METRICS)
            lost = {(it, at // 7200) for it in METRICS for at in wanted[it].keys() - found[it]}
            same(f"the periods that {host} lacks one metric of", [at for _, at in lost], [period])

        # One that ends now gets its archive from the damaged block.
        late = Job(99, hosts[0], now - 10 * 3600, now - 30)
        load.jobs.append(late)
        site.slurm.end([late])
        eventually(lambda: "damaged-series" in site.get("jobs/lab/99")["jobs"][0]["tags"])
    eventually(lambda: load.check_jobs(site))
    Load({it: at for it, at in load.samples.items() if it not in hosts}).check_series(site, [])
    assert site.metric("storage_damage") >= 5 and site.metric("storage_problem") == 0
    same("a write to the lost day", site.write(lines("early", [now - 3 * DAY])), 503)
    log = site.log()
    assert all(path.name in log for path in [*spoilt, site.days()[0]]), log

    said = site.run("backup", backup, status=1)
    same("the files that backup names", said.count("a sound copy is"), 6)
    for archive in spoilt:
        archive.write_bytes((backup / "last-sound" / archive.relative_to(site.data)).read_bytes())
    for job in jobs:
        wanted = expected(job.host, load.times_of(job))
        same(f"job {job.id}, restored", site.series(f"jobs/{job.id}"), wanted)


def spoil_a_block(day: Path) -> int:
    """Returns its period."""
    with closing(sqlite3.connect(day)) as file, file:
        block, series = file.execute("SELECT id, series FROM blocks").fetchone()
        file.execute("UPDATE blocks SET series = ? WHERE id = ?", [flipped(series, -1), block])
        query = "SELECT period FROM subject_blocks WHERE block = ?"
        return int(file.execute(query, [block]).fetchone()[0])


def flipped(content: bytes, offset: int) -> bytes:
    changed = bytearray(content)
    changed[offset] ^= 0x10
    return bytes(changed)
