#!/usr/bin/env python3
"""Compares the CPU time and memory of `jobgauge agent` with those of Prometheus's node_exporter.

Both watch the same node at the same time and pace: first an idle one, then one with a few jobs.
Exits with 1 if a ratio misses its target.
"""

import argparse
import contextlib
import gzip
import http.client
import os
import sys

from node import Cost, Node, cpu_time, leave_the_machines_processes, sleep_until_between_samples

CPU_TARGET, MEMORY_TARGET = 0.2, 0.6
# Jobs, and their threads in all.
LOADS = [(0, 0), (4, 32)]
# They stand for a node's daemons and the kernel's threads, which a PID namespace hides.
OTHER_PROCESSES = 400
# The agent reads a process that is of no job for its first minute.
WARM_UP_S = 65


def scrape(exporter: http.client.HTTPConnection) -> None:
    """As Prometheus does: compressed, over a connection that stays open."""
    exporter.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
    if b"node_cpu_seconds_total" not in gzip.decompress(exporter.getresponse().read()):
        sys.exit("node_exporter gives no CPU time")


def measure(node: Node, node_exporter: str, interval_s: float, samples: int) -> tuple[Cost, Cost]:
    """The agent's, and the exporter's."""
    # Debian's build asks systemd for its units, which would make its cost depend on the machine's.
    no_bus = {"DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={node.folder}/no-bus"}
    peer = node.start("peer", [node_exporter, "--web.listen-address=127.0.0.1:0"], **no_bus)
    exporter = http.client.HTTPConnection(f"127.0.0.1:{node.port_of('peer')}")
    agent = node.start_agent(interval_s)

    def watch(count: int) -> tuple[float, float, int]:
        for _ in range(count):
            sleep_until_between_samples(interval_s)
            scrape(exporter)
        return cpu_time(agent), cpu_time(peer), node.deliveries()

    before, after = watch(int(WARM_UP_S / interval_s) + 2), watch(samples)
    return (
        Cost.of(agent, after[0] - before[0], after[2] - before[2]),
        Cost.of(peer, after[1] - before[1], samples),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge", type=os.path.abspath)
    parser.add_argument("node_exporter", type=os.path.abspath)
    parser.add_argument("--agent", type=os.path.abspath, help="another build, for the agent alone")
    parser.add_argument("--interval", type=float, default=15, help="seconds (default: 15)")
    parser.add_argument("--samples", type=int, default=20)
    args = parser.parse_args()
    leave_the_machines_processes()
    missed = False
    for jobs, threads in LOADS:
        with contextlib.ExitStack() as stack:
            node = Node(args.jobgauge, stack, args.agent)
            for _ in range(OTHER_PROCESSES):
                node.start("others", ["sleep", "infinity"])
            node.start_jobs(jobs, threads)
            ours, theirs = measure(node, args.node_exporter, args.interval, args.samples)
        cpu, memory = ours.cpu_ms / theirs.cpu_ms, ours.memory_mb / theirs.memory_mb
        missed |= cpu > CPU_TARGET or memory > MEMORY_TARGET
        print(f"{jobs} jobs with {threads} threads")
        print(f"  jobgauge      {ours}\n  node_exporter {theirs}")
        print(f"  CPU {cpu:.3f} (target {CPU_TARGET}), memory {memory:.2f} ({MEMORY_TARGET})")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
