"""Real agents, which sample this machine, while the network or their clock fails them."""

import json
import signal
import time
from collections import Counter

from .load import Load, same
from .relay import Mode, Relay
from .site import CLUSTER, HOUR, YEAR, Site
from .slurm import Job
from .trial import Clock, Trial, end, eventually


class Agent:
    def __init__(self, site: Site, host: str, port: int) -> None:
        self.site, self.host, self.port = site, host, port
        self.spool, self.log_file = site.folder / f"{host}.spool", site.folder / f"{host}.log"

    def start(self, interval: str, *flags: str, clock: Clock | None = None) -> None:
        args = ["agent", f"--server=http://127.0.0.1:{self.port}", f"--cluster={CLUSTER}"]
        args += [f"--host={self.host}", f"--spool={self.spool}", f"--interval={interval}"]
        env = {"JOBGAUGE_TOKEN": self.site.token} | (clock.env if clock else {})
        self.process = self.site.trial.start(
            [*args, "--log-level=debug", *flags], env, self.log_file
        )

    def log(self) -> str:
        return self.log_file.read_text()

    def samples_taken(self) -> int:
        return self.log().count(" handed over")

    def await_samples(self, count: int) -> None:
        enough = self.samples_taken() + count
        eventually(lambda: self.samples_taken() >= enough)

    def spooled(self) -> list[str]:
        files = sorted(self.spool.glob("*.jsonl"))
        return [line for file in files for line in file.read_text().splitlines()]

    def finish(self) -> None:
        """Ends it, and has another send what it leaves."""
        end(self.process, signal.SIGTERM)
        if self.spooled():
            self.start("1h")
            eventually(lambda: not self.spooled())
            end(self.process)

    def arrived(self, since: int, until: int) -> int:
        query = f"metric=mem_used&scope=node&from={since}&to={until}"
        return len(self.site.series(f"nodes/{self.host}", query).get("mem_used", {}))


def partition(trial: Trial) -> None:
    site, load = Site(trial), Load()
    site.start()
    relay, began = Relay(trial, site.port), site.clock.now()
    # An agent waits for half a minute on a connection that has gone silent.
    relay.resets_after_black_hole = not trial.is_long
    agents = [Agent(site, f"real{n}", relay.port) for n in range(8 if trial.is_long else 2)]
    for agent in agents:
        agent.start("500ms")
    modes = [Mode.CUT, Mode.LOSE_REPLY, Mode.BLACK_HOLE] * (2 if trial.is_long else 1)
    for mode in modes:
        for agent in agents:
            eventually(lambda: len(agent.spooled()) <= 1)
        relay.mode, enough = mode, relay.losses[mode] + len(agents)
        load.end_jobs(site, ["unmeasured"], site.clock.now(), count=5)
        agents[0].await_samples(4)
        eventually(lambda: relay.losses[mode] >= enough)
        relay.mode = Mode.PASS
    for agent in agents:
        agent.finish()
        same(agent.host, agent.arrived(began - 1, site.clock.now() + 1), agent.samples_taken())
    load.check(site)
    taken = sum(agent.samples_taken() for agent in agents)
    print(f"{taken} samples; losses:", {mode.name: n for mode, n in relay.losses.items()})


def stampede(trial: Trial) -> None:
    """One agent fills a spool while the server is down. The others get copies of it, spread over
    the time of the outage, in which a job has ended on each node."""
    site, load = Site(trial), Load()
    site.start()
    now, (count, depth) = site.clock.now(), (100, 900) if trial.is_long else (12, 100)
    agents = [Agent(site, f"real{number}", site.port) for number in range(count)]
    load.jobs = [Job(n + 1, it.host, now - 4 * HOUR, now - 70) for n, it in enumerate(agents)]
    site.slurm.end(load.jobs)
    load.check(site)
    site.kill()

    model = Agent(site, "model", site.port)
    model.start("100ms", "--spool-limit=16K")
    eventually(lambda: "the spool is full" in model.log())
    end(model.process, signal.SIGTERM)
    deliveries = [json.loads(line) for line in model.spooled()]
    deliveries = [delivery for delivery in deliveries if delivery.get("frames")]
    times = [now - 100 - 15 * age for age in reversed(range(depth))]
    for agent in agents:
        agent.spool.mkdir(mode=0o700)
        for first in range(0, depth, 100):
            name = sorted(model.spool.glob("*.jsonl"))[0].stem
            with (agent.spool / f"{first:0{len(name)}}.jsonl").open("w") as file:
                for at in times[first : first + 100]:
                    delivery = trial.random.choice(deliveries) | {"nodes": [], "jobs": []}
                    own = [frame for frame in delivery["frames"] if not frame.get("job")]
                    frames = [frame | {"host": agent.host, "at": at * 1000} for frame in own]
                    print(json.dumps(delivery | {"frames": frames}), file=file)
        agent.start("1h")
    for agent in agents:
        eventually(lambda: "samples are kept meanwhile" in agent.log())

    site.start()
    statuses = Counter[int]()
    with load.writing(site, site.clock.now()):
        for agent in agents:
            eventually(lambda: statuses.update([site.ask("/jobs")[0]]) or not agent.spooled())
    same("the list's statuses meanwhile", set(statuses), {200})
    for agent, job in zip(agents, load.jobs, strict=True):
        same(agent.host, agent.arrived(times[0], times[-1]), depth)

        def has_late_samples(job: Job = job) -> None:
            found = site.series(f"jobs/{job.id}", "metric=cpu_load&scope=node")
            same(f"the series of job {job.id}", sorted(found.get("cpu_load", {})), times)

        eventually(has_late_samples)
    eventually(lambda: same("archives", len(site.archives()), count))
    load.check_jobs(site)
    load.check_series(site, [])
    print(f"{count} agents with {depth} samples each")


def wrong_clock(trial: Trial) -> None:
    site, load = Site(trial), Load()
    site.start()
    agent, clock = Agent(site, "real", site.port), Clock(trial.folder / "agent-clock")
    began, offsets = site.clock.now(), [2 * HOUR, -2 * HOUR, 0]
    load.end_jobs(site, load.add_history(site, began, nodes=2), began, count=6)
    agent.start("500ms", clock=clock)
    for offset in offsets:
        clock.set(offset)
        eventually(lambda: agent.arrived(clock.now() - 600, clock.now() + 600) >= 3)
        if offset > 0:
            eventually(lambda: "ahead" in site.run("doctor", status=0))
    agent.finish()
    arrived = [agent.arrived(began + it - 600, began + it + 600) for it in offsets]
    same("the samples at three times", sum(arrived), agent.samples_taken())

    # These are refused, and must not hold up what comes after them.
    for offset, cause in [(5 * YEAR, "over a year ahead"), (-50 * YEAR, "before 1990")]:
        clock.set(offset)
        agent.start("500ms", clock=clock)
        eventually(lambda: cause in agent.log())
        clock.set(0)
        since = int(time.time())
        eventually(lambda: agent.arrived(since, since + 600) >= 2)
        agent.finish()
    [node] = [it for it in site.get("clusters/lab")["clusters"][0]["nodes"] if it["host"] == "real"]
    assert abs(node["agent"]["clock_offset_s"] or 0) < 5, f"the mended clock is not seen: {node}"
    load.check(site)
