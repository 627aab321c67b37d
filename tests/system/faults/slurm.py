"""Stand-ins for `sacct` and `scontrol`, so that a test knows every job."""

from dataclasses import dataclass
from pathlib import Path

from .trial import replace

HEADER = "JobID|User|Account|State|Submit|Start|End|Elapsed|AllocCPUS|NNodes|NodeList|TotalCPU"

# Like the real one, it reads the window in the zone of its environment, and keeps to it.
SACCT = f"""#!/bin/sh
cd "${{0%/*}}"
[ -e fault ] && . ./fault
since=0 until=9999999999 ids=
for arg; do
    case $arg in
        --starttime=*) since=$(date -d "${{arg#*=}}" +%s) || exit ;;
        --endtime=*) until=$(date -d "${{arg#*=}}" +%s) || exit ;;
        --jobs=*) ids=,${{arg#*=}}, ;;
    esac
done
echo '{HEADER}'
exec awk -F '|' -v since="$since" -v until="$until" -v ids="$ids" \\
    'ids ? index(ids, "," $1 ",") : $7 >= since && $7 <= until' ended
"""
SCONTROL = """#!/bin/sh
cd "${0%/*}"
[ -e fault ] && . ./fault
case $2 in
    config) echo 'ClusterName = lab' ;;
    job) if [ -s queue ]; then cat queue; else echo 'No jobs in the system'; fi ;;
esac
"""


@dataclass(frozen=True)
class Job:
    """It keeps one of its cores busy."""

    id: int
    host: str
    start: int
    end: int

    @property
    def user(self) -> str:
        return f"user{self.id % 7}"

    @property
    def cores(self) -> int:
        return 4 << self.id % 3

    @property
    def core_hours(self) -> float:
        return self.cores * (self.end - self.start) / 3600

    @property
    def idle_core_hours(self) -> float:
        return self.core_hours * (self.cores - 1) / self.cores

    def record(self, start: str = "", end: str = "") -> str:
        minutes, seconds = divmod(self.end - self.start, 60)
        elapsed = f"{minutes // 1440}-{minutes // 60 % 24:02}:{minutes % 60:02}:{seconds:02}"
        start, end = start or str(self.start), end or str(self.end)
        times = f"{start}|{start}|{end}|{elapsed}"
        return (
            f"{self.id}|{self.user}|chem|COMPLETED|{times}|{self.cores}|1|{self.host}|{elapsed}\n"
        )

    def listing(self) -> str:
        return (
            f"JobId={self.id} JobName=work\n   UserId={self.user}(1) Account=chem\n"
            f"   JobState=RUNNING Reason=None\n   SubmitTime={self.start}\n"
            f"   StartTime={self.start} EndTime=Unknown\n   NodeList={self.host}\n"
            f"   NumNodes=1 NumCPUs={self.cores}\n\n"
        )


class Slurm:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ended: list[Job] = []
        folder.mkdir()
        for name, script in [("sacct", SACCT), ("scontrol", SCONTROL), ("ended", "")]:
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)

    def set_running(self, jobs: list[Job]) -> None:
        replace(self.folder / "queue", "".join(job.listing() for job in jobs))

    def end(self, jobs: list[Job]) -> None:
        self.ended += jobs
        replace(self.folder / "ended", "".join(job.record() for job in self.ended))

    def set_fault(self, shell: str) -> None:
        """Both commands run this first."""
        replace(self.folder / "fault", shell)
