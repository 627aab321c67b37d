"""Gives a catalogue a history ten times as long, by repeating its runs in the nine periods before.

A copy has its own number, times and array, and a name of its own where the original has one. It is
in every index, mark and roll-up. Only its body and its bill are the original's, byte for byte.
"""

import contextlib
import sqlite3
from pathlib import Path

from catalogue_jobs import DAY, DAYS

COPIES = 10
# In the expressions below, `:back` counts periods, and `:jobs` is the number of jobs in one.
ID = f"id + ({COPIES - 1} - :back) * :jobs"
TIMES = {
    "key_second": f"key_second - :back * {DAYS * DAY}",
    **{
        time: f"{time} - :back * {DAYS * DAY * 1000}"
        for time in ("at", "last_seen", "submitted", "ended")
    },
    **{day: f"{day} - :back * {DAYS}" for day in ("day", "end_day")},
}
RUN = {"id": ID, "family": "family + :back", **TIMES}
DATE = "printf('%d-%02d-%02d', day / 10000, day / 100 % 100, day % 100)"
HAS_OWN_NAME = f"name GLOB '*-{'[0-9a-f]' * 8}'"


def renumbered(job_id: str) -> str:
    return f"((CAST({job_id} AS INTEGER) - :back * :jobs) || ltrim({job_id}, '0123456789'))"


# For each table that is repeated, the columns that differ in a copy.
CHANGES = {
    "runs": {
        **RUN,
        "job_id": renumbered("job_id"),
        "serial": "serial - (:back * :jobs << 24)",
        "name": f"iif(:back > 0 AND {HAS_OWN_NAME}, name || :back, name)",
    },
    "bodies": RUN,
    "bills": RUN,
    "marks": {**RUN, "mark": f"iif(mark GLOB 'i*', 'i' || {renumbered('substr(mark, 2)')}, mark)"},
    "array_counts": RUN,
    "counts": {},
    "usage": TIMES,
    "partition_usage": TIMES,
    "waste": TIMES,
    "kin_waste": TIMES,
    "ledger": {"day": f"strftime('%Y%m%d', {DATE}, (-:back * {DAYS}) || ' days')"},
}
IN_BLOCKS = ["usage", "waste"]
ROLLUPS = ["counts", "partition_usage", "kin_waste", "ledger", *IN_BLOCKS]


def multiply(original: Path, target: Path) -> None:
    with contextlib.closing(sqlite3.connect(target, isolation_level=None)) as file:
        for setting in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -500000"):
            file.execute(f"PRAGMA {setting}")
        file.execute("ATTACH ? AS original", [str(original)])
        (jobs,) = file.execute("SELECT max(id) FROM original.runs").fetchone()
        (version,) = file.execute("PRAGMA original.user_version").fetchone()
        parts = file.execute(
            """SELECT type, name, sql FROM original.sqlite_schema
               WHERE name NOT GLOB 'sqlite_*' AND name NOT GLOB 'name_trigrams_*'"""
        ).fetchall()
        # Indexes come last, which is several times quicker.
        for kind, name, statement in sorted(parts, key=lambda part: part[0] == "index"):
            print(f"\r{kind} {name:<30}", end="", flush=True)
            file.execute(statement)
            if name in CHANGES:
                repeat(file, name, jobs)
            elif name == "names":
                file.execute("INSERT INTO names (spelling) SELECT DISTINCT name FROM runs")
            elif name == "name_trigrams":
                file.execute("INSERT INTO name_trigrams (name_trigrams) VALUES ('rebuild')")
            elif kind == "table":
                file.execute(f"INSERT INTO main.{name} SELECT * FROM original.{name}")
        file.execute(f"PRAGMA main.user_version = {version}")
        print("\r", end="")


def repeat(file: sqlite3.Connection, table: str, jobs: int) -> None:
    rows = f"original.{table} WHERE {'span = 1' if table in IN_BLOCKS else 'TRUE'}"
    for back in reversed(range(COPIES)):
        file.execute(insertion(file, table, CHANGES[table], rows), {"back": back, "jobs": jobs})
    if table in IN_BLOCKS:
        spans = [span for (span,) in file.execute(f"SELECT DISTINCT span FROM original.{table}")]
        for shorter, span in zip(spans, spans[1:], strict=False):
            block = {"span": str(span), "day": f"day - day % {span}"}
            rows = f"main.{table} WHERE span = {shorter} AND owner > 0"
            file.execute(insertion(file, table, block, rows))


def insertion(file: sqlite3.Connection, table: str, changes: dict[str, str], rows: str) -> str:
    """In a roll-up, a row is added to the one with its key."""
    columns = file.execute("SELECT name, pk FROM pragma_table_info(?)", [table]).fetchall()
    values = ", ".join(changes.get(name, name) for name, _ in columns)
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name, key in columns if not key)
    adding = f" ON CONFLICT DO UPDATE SET {sums}" if table in ROLLUPS else ""
    return f"INSERT INTO main.{table} SELECT {values} FROM {rows}{adding}"
