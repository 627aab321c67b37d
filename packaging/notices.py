#!/usr/bin/env python3
"""Prints the licences and notices of the crates that are linked into the binary.

They are the crates' own files, also those of code that they bundle. Each text is printed once.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
SOURCE_CODE = {".rs", ".c", ".h"}
INTRODUCTION = """\
jobgauge contains the Rust crates below, under these licences. Where a crate offers a choice,
all of its texts are given.
It also contains SQLite, which is in the public domain, and the standard library of Rust,
whose notices are in NOTICES-rust.html.
"""


def main() -> None:
    users: dict[str, list[str]] = defaultdict(list)
    for crate in linked_crates():
        for text in texts(crate):
            users[text].append(f"{crate['name']} {crate['version']} ({crate['license']})")
    print(INTRODUCTION)
    for text, crates in users.items():
        print("=" * 80, *crates, "-" * 80, text, "", sep="\n")


def linked_crates() -> list[dict[str, Any]]:
    tree = cargo(
        "tree", "--package", "jobgauge", "--edges", "normal,no-proc-macro", "--prefix", "none"
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    return [
        crate
        for crate in crates
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def texts(crate: dict[str, Any]) -> list[str]:
    folder = Path(crate["manifest_path"]).parent
    files = sorted(
        p
        for p in folder.rglob("*")
        if NOTICE.match(p.name) and p.suffix not in SOURCE_CODE and p.is_file()
    )
    if not files:
        # Unlike MIT's, this licence's text names no holder, so ours serves.
        if "Apache-2.0" not in (crate["license"] or "").split(" OR "):
            sys.exit(f"notices.py: {crate['name']} lacks the text of its licence")
        files = [PROJECT / "LICENSE-APACHE"]
    return list(
        dict.fromkeys(
            file.read_text(encoding="utf-8", errors="replace").strip("\n") for file in files
        )
    )


def cargo(*args: str) -> str:
    return subprocess.run(
        ["cargo", *args, "--locked"], cwd=PROJECT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


if __name__ == "__main__":
    main()
