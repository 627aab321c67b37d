#!/usr/bin/env python3
"""Compares `jobgauge agent` on a node with 128 jobs and 5,000 threads, and with a tenth of them.

The two loads take turns. Exits with 1 if CPU time or memory grows faster than the load.
"""

import argparse
import contextlib
import os
import statistics
import sys

from node import Cost, Node, cpu_time, leave_the_machines_processes, sleep_until_between_samples

# Jobs, and their threads in all.
SMALL, LARGE = (13, 500), (128, 5000)
TARGET = min(large / small for small, large in zip(SMALL, LARGE, strict=True))
WARM_UP_SAMPLES = 3


def measure(jobgauge: str, load: tuple[int, int], interval_s: float, samples: int) -> Cost:
    with contextlib.ExitStack() as stack:
        node = Node(jobgauge, stack)
        node.start_jobs(*load)
        agent = node.start_agent(interval_s)

        def watch(count: int) -> tuple[float, int]:
            for _ in range(count):
                sleep_until_between_samples(interval_s)
            return cpu_time(agent), node.deliveries()

        before, after = watch(WARM_UP_SAMPLES), watch(samples)
        cost = Cost.of(agent, after[0] - before[0], after[1] - before[1])
    print(f"{load[0]:3} jobs, {load[1]:4} threads: {cost}", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge", type=os.path.abspath)
    parser.add_argument("--interval", type=float, default=2, help="seconds (default: 2)")
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    leave_the_machines_processes()
    rounds = [
        [measure(args.jobgauge, load, args.interval, args.samples) for load in (SMALL, LARGE)]
        for _ in range(args.repeats)
    ]
    cpu = statistics.median(large.cpu_ms / small.cpu_ms for small, large in rounds)
    memory = statistics.median(large.memory_mb / small.memory_mb for small, large in rounds)
    print(f"CPU time grows {cpu:.1f} times and memory {memory:.1f} times; the load {TARGET:.1f}")
    sys.exit(int(max(cpu, memory) > TARGET))


if __name__ == "__main__":
    main()
