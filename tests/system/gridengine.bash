# shellcheck shell=bash disable=SC2034 # checks.bash uses the variables
# How the checks work Grid Engine.

DIRECTIVE='#$'
SHORTEST_LIMIT=20
PAST_SHORTEST_LIMIT=30
KEEPS_SCRIPTS=no
SUBMIT=(qsub -terse)
MEMORY_300M=(-l h_vmem=300M)
ARRAY_OPTION=-t
MEMORY_KILL_STATE=out-of-memory
LAUNCHERS=(mpirun)

# submit USER NODE NAME CPUS MIB SECONDS COMMAND: print the new job's id.
submit() {
    local slots=()
    (($4 == 1)) || slots=(-pe omp "$4")
    lab exec -u "$1" qsub -terse -q "all.q@$2" -N "$3" "${slots[@]}" -l "h_vmem=$(($5 / $4))M,h_rt=$6" <<<"$7"
}

# submit_remote COMMAND: a job with one core on each node, which runs COMMAND on the second.
submit_remote() { submit_to_both "qrsh -inherit node02 $1"; }

# submit_to_both COMMAND: a job with one core on each node.
submit_to_both() { lab exec qsub -terse -pe mpi 2 -masterq all.q@node01 -l h_vmem=2G,h_rt=600 <<<"$1"; }

# cancel ID [USER]
cancel() { lab exec -u "${2:-alice}" qdel "$1"; }

has_ended() { lab exec qacct -j "$1" && ! lab exec qstat -j "$1"; }

# directives NAME NODE CPUS MIB SECONDS
directives() { printf '#$ %s\n' "-N $1 -q all.q@$2 -cwd" "-pe omp $3" "-l h_vmem=$(($4 / $3))M" "-l h_rt=$5"; }

# The execution hosts fetch a changed configuration after their next load report.
set_mailer() {
    local node
    lab exec -u root SGE_SINGLE_LINE=1 qconf -sconf | sed "s|^mailer .*|mailer $1|" >"$WORK/global" &&
        lab exec -u root qconf -Mconf "$WORK/global" || return
    for node in node01 node02; do
        eventually lab exec -n "$node" -u root grep -q "$1" "/var/spool/gridengine/execd/$node/messages" || return
    done
}

# submit_mailing NODE NAME RECIPIENT COMMAND: alice's job on two cores, with mail at its start and end.
submit_mailing() { lab exec qsub -terse -q "all.q@$1" -N "$2" -pe omp 2 -m be -M "$3" <<<"$4"; }

records() { lab exec cat /var/lib/gridengine/default/common/accounting; }

# core_seconds_by_user: a line "USER SECONDS" for each. qacct sums wall-clock time, whatever the slots.
core_seconds_by_user() {
    lab exec qacct -o -slots |
        awk '$2 ~ /^[0-9]+$/ { sum[$1] += $2 * $3 } END { for (user in sum) print user, sum[user] }' | sort
}

# submit_to_gpus USER COMMAND: a job with all of node02 and its GPUs.
submit_to_gpus() { lab exec -u "$1" qsub -terse -q all.q@node02 -pe omp 2 -l gpu=1,h_rt=900 <<<"$2"; }
