#!/usr/bin/env python3
"""Samples of line protocol taken in for each CPU-second, beside VictoriaMetrics and cc-backend."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sample_stores import (
    SERIES_A_NODE,
    CcBackend,
    Collectors,
    Jobgauge,
    Server,
    VictoriaMetrics,
    compile_c,
    host,
    sent_by,
)

DAY = 86_400
# How many times its rate jobgauge's is to be.
TARGETS = {VictoriaMetrics.name: 3, CcBackend.name: 1}


def rate(server: Server, program: Path, nodes: range, times: range, under_way: int) -> float:
    with Collectors(program, server, under_way) as collectors:
        # Meeting a series for the first time is dear for the peers, and rare in practice.
        collectors.send(nodes, times[0])
        time.sleep(2)
        before = server.cpu_seconds()
        for at in times[1:]:
            collectors.send(nodes, at)
    server.settle()
    seconds = server.cpu_seconds() - before
    for node in {nodes[0], nodes[len(nodes) // 2], nodes[-1]}:
        server.check(host(node), sent_by(program, node, times))
    return len(nodes) * len(times[1:]) * SERIES_A_NODE / seconds


def with_range(figures: list[float], unit: float = 1) -> str:
    low, middle, high = (pick(figures) / unit for pick in (min, statistics.median, max))
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge")
    parser.add_argument("victoria_metrics")
    parser.add_argument("cc_backend")
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--minutes", type=int, default=120)
    parser.add_argument("--under-way", type=int, default=16, help="requests at once")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    # Yesterday's, so that they are compacted at once.
    first = (int(time.time()) // DAY - 1) * DAY
    nodes, times = range(args.nodes), range(first, first + args.minutes * 60, 60)
    rates: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        program = compile_c("collectors", Path(folder))
        one_body = sent_by(program, 0, [first])
        assert len(one_body) == SERIES_A_NODE
        servers: list[Callable[[], Server]] = [
            lambda: Jobgauge(args.jobgauge),
            lambda: VictoriaMetrics(args.victoria_metrics),
            lambda: CcBackend(args.cc_backend, {key[0] for key in one_body}),
        ]
        for start in servers * args.rounds:
            with start() as server:
                figure = rate(server, program, nodes, times, args.under_way)
                rates.setdefault(server.name, []).append(figure)
                peak = server.peak_bytes() / 1e6
                print(f"{server.name:16} {figure:12,.0f} samples, {peak:5.0f} MB", flush=True)

    print("\nMillion samples for each CPU-second")
    ours, misses = rates[Jobgauge.name], []
    print(f"{Jobgauge.name:16} {with_range(ours, 1e6)}")
    for peer, target in TARGETS.items():
        ratios = [own / other for own, other in zip(ours, rates[peer], strict=True)]
        print(f"{peer:16} {with_range(rates[peer], 1e6)}; ratio {with_range(ratios)}")
        if statistics.median(ratios) < target:
            misses.append(f"the target is {target} times {peer}")
    raise SystemExit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()
