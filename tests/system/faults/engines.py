"""The faults that need real engines, whose URLs `tests/system/engines` gives."""

import os
import secrets
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from .load import Load, same
from .relay import Mode, Relay
from .site import Site
from .trial import Process, Trial, end, eventually

PARTS = {"catalogue": "catalogue.sqlite", "archives": "archives", "samples": "samples"}


def url_of(part: str) -> str:
    return f"{os.environ[f'JOBGAUGE_TEST_{part.upper()}']}f{secrets.token_hex(4)}"


def killed_migration(trial: Trial) -> None:
    """A kill counts for the first part that is still in the folder, once `migrate` is connected."""
    site, load, hits = Site(trial), Load(), Counter[str]()
    site.start()
    now = site.clock.now()
    with load.writing(site, now):
        load.end_jobs(site, load.add_history(site, now), now, count=300 if trial.is_long else 36)
        load.copy().check(site)
    site.kill()
    urls = {part: url_of(part) for part in PARTS}
    site.configure("".join(f"storage.{part} = '{url}'\n" for part, url in urls.items()))
    quota, delay_s = 10 if trial.is_long else 1, 0.0
    for part, name in PARTS.items():
        while hits[part] < quota and not (site.data / "moved" / name).exists():
            process = trial.start(["migrate"], site.env(), site.folder / "migrate.log")
            await_connection(process, urls[part])
            # Later and later, since a kill undoes some of the work.
            delay_s = trial.random.uniform(0, 0.005 * 1.4 ** hits[part])
            time.sleep(delay_s)
            end(process)
            hits[part] += not (site.data / "moved" / name).exists()
        assert hits[part] > 0, f"no kill has fallen into the move of the {part}"
    site.run("migrate")
    site.start()
    eventually(lambda: load.check_jobs(site))
    load.check_series(site, load.jobs)
    print(f"{hits.total()} kills:", dict(hits))


def await_connection(process: Process, url: str) -> None:
    """It stands still during each look, which can take longer than the move."""
    while process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        is_there = is_connected(process.pid, url)
        process.send_signal(signal.SIGCONT)
        if is_there:
            return
        time.sleep(0.003)


def is_connected(pid: int, url: str) -> bool:
    with open("/proc/net/tcp") as table:
        rows = [row.split() for row in table]
    sockets = {
        f"socket:[{row[9]}]" for row in rows if row[2].endswith(f":{urlsplit(url).port:04X}")
    }
    try:
        files = os.listdir(f"/proc/{pid}/fd")
        return any(os.readlink(f"/proc/{pid}/fd/{file}") in sockets for file in files)
    except OSError:
        return False


def hung_postgres(trial: Trial) -> None:
    """Its connections stay open and new ones are taken, but nothing is answered."""
    url = url_of("catalogue")
    relay = Relay(trial, urlsplit(url).port or 5432)
    url = url.replace(f":{relay.target_port}/", f":{relay.port}/")
    site, load = Site(trial, f"storage.catalogue = '{url}'"), Load()
    site.start()
    now = site.clock.now()
    with load.writing(site, now, pause_s=0.2):
        hosts = load.add_history(site, now)
        relay.mode = Mode.BLACK_HOLE
        load.end_jobs(site, hosts, now)
        # More than the server has connections.
        with ThreadPoolExecutor(40) as pool:
            replies = list(pool.map(site.ask, ["/api/v1/jobs"] * 40))
        same(
            "the replies", {(status, "PostgreSQL" in text) for status, text in replies}, {(503, 1)}
        )
        eventually(lambda: "catalogue: down" in site.ask("/healthz?storage=")[1])
        relay.resets_after_black_hole, relay.mode = True, Mode.PASS
        eventually(lambda: site.ask("/healthz?storage")[0] == 200)
    load.check(site)
