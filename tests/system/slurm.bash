# shellcheck shell=bash disable=SC2034 # checks.bash uses the variables
# How the checks work Slurm.

DIRECTIVE='#SBATCH'
# Slurm counts its limits in minutes.
SHORTEST_LIMIT=60
# It looks at them every 30 seconds.
PAST_SHORTEST_LIMIT=95
KEEPS_SCRIPTS=yes
SUBMIT=(sbatch --parsable)
MEMORY_300M=(--mem=300M)
ARRAY_OPTION=--array
# Without cgroups there is no OUT_OF_MEMORY, and jobgauge keeps the state that sacct prints.
MEMORY_KILL_STATE=failed
LAUNCHERS=(srun mpirun)

# submit USER NODE NAME CPUS MIB SECONDS COMMAND: print the new job's id.
submit() {
    lab exec -u "$1" sbatch --parsable -w "$2" -J "$3" -c "$4" --mem="$5M" -t "0:$6" --wrap "$7"
}

# submit_remote COMMAND: a job with one core on each node, which runs COMMAND on the second.
submit_remote() { submit_to_both "srun -N1 -n1 -w node02 $1"; }

# submit_to_both COMMAND: a job with one core on each node.
submit_to_both() { lab exec sbatch --parsable -N2 -n2 -t 10 --wrap "$1"; }

# cancel ID [USER]
cancel() { lab exec -u "${2:-alice}" scancel "$1"; }

# The job's row is written before its steps', which have the usage.
has_ended() {
    local rows
    rows=$(lab exec -u root sacct -nP -j "$1" -o JobID,JobName,End)
    # A short job's end can reach the accounting before its start, and it is called so meanwhile.
    [[ $rows == *.batch* && $rows != *Unknown* && $rows != *'|allocation|'* ]]
}

# directives NAME NODE CPUS MIB SECONDS
directives() { printf '#SBATCH %s\n' "-J $1 -w $2" "-c $3" "--mem=$4M" "--time=$(($5 / 60))"; }

set_mailer() {
    sed -i "s|^MailProg=.*|MailProg=$1|" "$JOBGAUGE_LAB_DIR/slurm/conf/slurm.conf" &&
        lab exec -u root scontrol reconfigure
}

# submit_mailing NODE NAME RECIPIENT COMMAND: alice's job on two cores, with mail at its start and end.
submit_mailing() {
    lab exec sbatch --parsable -w "$1" -J "$2" -c 2 --mail-type=BEGIN,END,FAIL --mail-user="$3" --wrap "$4"
}

records() { lab exec -u root sacct -a -P -D -o ALL -S now-1days; }

# core_seconds_by_user: a line "USER SECONDS" for each. sreport shows only hours that are over, so
# slurmdbd is made to sum up this one, and sreport is told that it is later.
core_seconds_by_user() {
    local from to
    from=$(date -u -d '-1 hour' +%FT%H:00) to=$(date -u -d '+1 hour' +%FT%H:00)
    lab exec -u root TZ=UTC sacctmgr -i rollup "$from" "$to" >/dev/null 2>&1
    lab exec -u root TZ=UTC faketime -f +2h sreport -nP -t seconds cluster UserUtilizationByAccount \
        "start=$from" "end=$to" format=login,used | tr '|' ' ' | sort
}

# submit_to_gpus USER COMMAND: a job with all of node02 and its GPUs.
submit_to_gpus() { lab exec -u "$1" sbatch --parsable -p gpu -c 2 --gres=gpu:a100:2 -t 15 --wrap "$2"; }
