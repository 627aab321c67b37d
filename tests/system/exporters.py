"""Simulated exporters' pages, with the names and labels in the real ones' sources.

usage: exporters.py PORT

/KIND is the page of one node. On it, job 42 keeps 3 cores and half of GPU 1 busy, and holds 2 GiB
and 1 GiB of that GPU's memory. Job 43 uses more of everything, on GPU 0.
"""

import sys
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GIB = 1 << 30
STARTED = time.time()
# Id, GPU, busy cores, GiB, and percent of its GPU.
JOBS = [(42, 1, 3, 2, 50), (43, 0, 5, 9, 100)]

Lines = Iterator[str]


def node(age: float) -> Lines:
    """Eight CPUs, three of them busy, whose counters start again every few seconds."""
    yield "node_load1 3"
    yield f"node_memory_MemTotal_bytes {16 * GIB}"
    yield f"node_memory_MemAvailable_bytes {14 * GIB}"
    for cpu in range(8):
        for mode in ["user", "nice", "system", "idle"]:
            seconds = age % 9 if mode == ("user" if cpu < 3 else "idle") else 0
            yield f'node_cpu_seconds_total{{cpu="{cpu}",mode="{mode}"}} {seconds}'


def dcgm(names_jobs: bool) -> Lines:
    for job, gpu, _, _, percent in JOBS:
        labels = f'gpu="{gpu}",UUID="GPU-{gpu}"' + (f',hpc_job="{job}"' if names_jobs else "")
        yield f"DCGM_FI_DEV_GPU_UTIL{{{labels}}} {percent}"
        yield f"DCGM_FI_DEV_FB_USED{{{labels}}} 1024"
        yield f"DCGM_FI_DEV_POWER_USAGE{{{labels}}} {2 * percent}"


def jobstats(age: float) -> Lines:
    for job, gpu, cores, gib, percent in JOBS:
        # A step's figures are part of its job's.
        for step in ["", "batch"]:
            labels = f'jobid="{job}",step="{step}",task=""'
            yield f"cgroup_cpus{{{labels}}} 4"
            yield f"cgroup_cpu_total_seconds{{{labels}}} {cores * age}"
            yield f"cgroup_memory_rss_bytes{{{labels}}} {(gib - 1) * GIB}"
            yield f"cgroup_memory_shmem_bytes{{{labels}}} {GIB}"
        labels = f'minor_number="{gpu}",uuid="GPU-{gpu}",GPU_I_ID=""'
        yield f"nvidia_gpu_jobId{{{labels}}} {job}"
        yield f"nvidia_gpu_duty_cycle{{{labels}}} {percent}"
        yield f"nvidia_gpu_memory_used_bytes{{{labels}}} {GIB}"
        yield f"nvidia_gpu_memory_total_bytes{{{labels}}} {80 * GIB}"
        yield f"nvidia_gpu_power_usage_milliwatts{{{labels}}} {2000 * percent}"


def ceems(age: float) -> Lines:
    for job, gpu, cores, gib, _ in JOBS:
        unit, labels = "ceems_compute_unit", f'manager="slurm",uuid="{job}"'
        yield f"{unit}_cpus{{{labels}}} 4"
        yield f"{unit}_cpu_user_seconds_total{{{labels}}} {(cores - 1) * age}"
        yield f"{unit}_cpu_system_seconds_total{{{labels}}} {age}"
        yield f"{unit}_memory_rss_bytes{{{labels}}} {gib * GIB}"
        yield f'{unit}_gpu_index_flag{{{labels},gpuiid="",gpuuuid="GPU-{gpu}",index="{gpu}"}} 1'
    yield from dcgm(names_jobs=False)


def own(_: float) -> Lines:
    """A site's exporter, under PBS."""
    yield 'site_cores{id="42[1].server"} 3'
    yield 'site_cores{id="421.server"} 5'


PAGES: dict[str, Callable[[float], Lines]] = {
    "/node": node,
    "/dcgm": lambda _: dcgm(names_jobs=True),
    "/jobstats": jobstats,
    "/ceems": ceems,
    "/own": own,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        # Each line has its time, so that a slow scrape changes no rate.
        now = time.time()
        lines = PAGES[self.path](now - STARTED)
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write("".join(f"{line} {round(now * 1000)}\n" for line in lines).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
