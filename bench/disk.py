#!/usr/bin/env python3
"""Bytes on disk for each sample of a job in ClusterCockpit's archive, beside VictoriaMetrics."""

import argparse
import collections
import gzip
import json
import time
from pathlib import Path

from sample_stores import Jobgauge, Samples, Server, VictoriaMetrics, size_of

TARGET = 1.3


def read_job(folder: Path) -> dict[str, Samples]:
    """By host."""
    start = json.loads((folder / "meta.json").read_text())["startTime"]
    hosts: dict[str, Samples] = collections.defaultdict(dict)
    for metric, scopes in json.loads(
        gzip.decompress((folder / "data.json.gz").read_bytes())
    ).items():
        for scope, level in scopes.items():
            for series in level["series"]:
                part = None if scope == "node" else str(series["id"])
                for slot, value in enumerate(series["data"]):
                    if value is not None:
                        at = start + slot * level["timestep"]
                        hosts[series["hostname"]][metric, scope, part, at] = value
    return hosts


def write(server: Server, hosts: dict[str, Samples]) -> None:
    """A request for each instant, in order."""
    bodies = collections.defaultdict(list)
    for host, samples in hosts.items():
        for (metric, scope, part, at), value in samples.items():
            tags = f"hostname={host},type={scope}" + (f",type-id={part}" if part else "")
            bodies[at].append(f"{metric},{tags} value={value!r} {at}\n")
    for at in sorted(bodies):
        server.ask(server.write_path, "".join(bodies[at]).encode())
    server.settle()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobgauge")
    parser.add_argument("victoria_metrics")
    parser.add_argument("job", type=Path, help="a folder with meta.json and data.json.gz")
    args = parser.parse_args()

    hosts = read_job(args.job)
    sizes = {"ClusterCockpit, data.json.gz": size_of([args.job / "data.json.gz"])}
    with VictoriaMetrics(args.victoria_metrics) as peer:
        write(peer, hosts)
        peer.ask("/internal/force_merge")
        time.sleep(2)
        peer.settle()
        for host, samples in hosts.items():
            peer.check(host, samples)
        peer.stop()
        data, index = (size_of((peer.data / part).rglob("*")) for part in ["data", "indexdb"])
        sizes |= {"VictoriaMetrics, data": data, "VictoriaMetrics, data and index": data + index}
    with Jobgauge(args.jobgauge) as server:
        write(server, hosts)
        for host, samples in hosts.items():
            server.check(host, samples)
        server.stop()
        server.run("import", str(args.job))
        ours = {
            "jobgauge, whole day files": size_of((server.data / "samples").rglob("*")),
            "jobgauge, the job's archive": size_of((server.data / "archives").rglob("*")),
        }

    count = sum(map(len, hosts.values()))
    print(f"{count:,} samples of {len(hosts)} nodes")
    for name, size in (sizes | ours).items():
        print(f"{name:32} {size:10,} bytes, {size / count:.2f} a sample")
    if max(ours.values()) > TARGET * count:
        raise SystemExit(f"the target is {TARGET} bytes")


if __name__ == "__main__":
    main()
