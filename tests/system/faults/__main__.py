"""Runs the faults side by side, each in a process and a folder of its own."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import agents, backup, clocks, daylight_saving, disks, engines, hanging, kills
from .trial import Trial

FAULTS: dict[str, Callable[[Trial], None]] = {
    "kills": kills.while_serving,
    "kills-in-upgrade": kills.while_the_schema_changes,
    "backup": backup.under_load,
    "full-disk": disks.full,
    "damage": disks.damaged,
    "partition": agents.partition,
    "stampede": agents.stampede,
    "agent-clock": agents.wrong_clock,
    "server-clock": clocks.jumps,
    "daylight-saving": daylight_saving.both_nights,
    "hanging-scheduler": hanging.commands,
}
# These need the servers that tests/system/engines starts.
ON_ENGINES: dict[str, Callable[[Trial], None]] = {
    "kills-in-migrate": engines.killed_migration,
    "hung-postgres": engines.hung_postgres,
}


def main() -> int:
    every = FAULTS | ON_ENGINES
    parser = argparse.ArgumentParser(prog="tests/system/faults/run", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("faults", nargs="*", help=f"of {', '.join(every)}")
    parser.add_argument("--long", action="store_true", help="many more rounds and agents")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--in-folder", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    if unknown := set(args.faults) - set(every):
        parser.error(f"there is no fault {unknown.pop()}")
    binary = args.binary.resolve()
    if args.in_folder:
        with Trial(binary, args.in_folder, args.long, random.Random(args.seed)) as trial:
            every[args.faults[0]](trial)
        return 0

    def passes(fault: str) -> bool:
        folder, began = Path(tempfile.mkdtemp(prefix=f"jobgauge-{fault}.")), time.monotonic()
        command = [sys.executable, "-B", "-m", "faults", str(binary), fault, f"--seed={args.seed}"]
        command += [f"--in-folder={folder}", *["--long"] * args.long]
        own_mounts = ["unshare", "--mount"] * (fault == "full-disk")
        ran = subprocess.run(own_mounts + command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        verdict = f"FAIL, with its logs in {folder}" if ran.returncode else "ok"
        seconds = time.monotonic() - began
        print(f"== {fault}: {verdict} ({seconds:.0f} s)\n{ran.stdout.decode()}", end="", flush=True)
        if ran.returncode == 0:
            shutil.rmtree(folder)
        return ran.returncode == 0

    with ThreadPoolExecutor(len(every)) as pool:
        return 0 if all(list(pool.map(passes, args.faults or FAULTS))) else 1


sys.exit(main())
