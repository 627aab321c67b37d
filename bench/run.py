#!/usr/bin/env python3
"""Measures the CPU time that `jobgauge run` adds to a command that keeps one core busy.

That is the kernel's total for `run` and all its children, less what the command's own clock shows
at its end in the same execution. Exits with 1 if it is over the target for a run of 10 s or more.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from node import BENCH, build

TARGET, JUDGED_FROM_S = 0.005, 10


def children_cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(run: list[str], command: list[str]) -> tuple[float, float, float]:
    """What `run` added, the CPU time that the command printed, and the time that passed."""
    cpu_before, began = children_cpu_time(), time.monotonic()
    done = subprocess.run([*run, "--", *command], capture_output=True, text=True)
    if done.returncode != 0 or "CPU time" not in done.stderr:
        sys.exit(f"run gave no verdict: {done.stderr}")
    own = float(done.stdout)
    return children_cpu_time() - cpu_before - own, own, time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge", type=os.path.abspath)
    parser.add_argument("--seconds", type=float, nargs="+", default=[0, 1, 10, 60])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sleepers", type=int, default=0, help="idle children of the command")
    args = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory(prefix="bench-run-") as folder:
        spin = build(BENCH / "programs/spin.c", Path(folder))
        for seconds in args.seconds:
            command = [spin, str(seconds), str(args.sleepers)]
            runs = sorted(measure([args.jobgauge, "run"], command) for _ in range(args.repeats))
            added, own, elapsed = (statistics.median(each) for each in zip(*runs, strict=True))
            missed |= seconds >= JUDGED_FROM_S and not args.sleepers and added / own >= TARGET
            print(
                f"{seconds:3g} s of CPU time in {elapsed:4.1f} s: {added * 1e3:5.1f} ms more"
                f" ({runs[0][0] * 1e3:.1f} to {runs[-1][0] * 1e3:.1f})"
                + (f", {added / own:.2%}" if seconds else ""),
                flush=True,
            )
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
