# shellcheck shell=bash disable=SC2016 # the single quotes hold jq programs
# What must hold for a server on head and an agent on each node, on every scheduler.

SERVER=http://head:8080
INTERVAL=2
OUTAGE=$((4 * INTERVAL))
POLL=2
declare -A TOKENS

check_monitoring() {
    local busy idle spread node name
    SITE=$JOBGAUGE_LAB_DIR/${scheduler:?}/site
    mkdir "$SITE"
    for name in alice:user bob:user staff:support nodes:node; do
        TOKENS[${name%:*}]=$(lab exec -u root jobgauge token create "${name%:*}" --role "${name#*:}" --data "$SITE/data")
    done

    start_server --poll-interval "${POLL}s"
    check 'the server finds its scheduler' eventually has_cluster || return
    for node in node01 node02; do
        lab exec -n "$node" -u root JOBGAUGE_TOKEN="${TOKENS[nodes]}" jobgauge agent --server "$SERVER" \
            --interval "${INTERVAL}s" --spool "$SITE/$node" >"$SITE/$node.log" 2>&1 &
    done

    # Only one computes, so that it gets a real core. Part of the other leaves its parent.
    busy=$(submit alice node01 busy 1 300 600 'burn 1 200 600')
    idle=$(submit bob node01 idle 1 4000 600 'cp /usr/local/bin/burn doze; (./doze 0 100 600 &); ./doze 0 300 600')
    check "alice's job appears while it runs" eventually has_appeared alice "$busy"
    check "so does bob's" eventually has_appeared bob "$idle"
    check "alice's job has its own series and verdict" eventually is_shown alice "$busy" 200 '. > 0.1'
    check "bob's job on the same node has its own" eventually is_shown bob "$idle" 400 '. < 0.1'
    check 'the busy cores agree with ps' agrees_with_ps "$busy"
    check "each job lists its own processes alone" lists_programs "$busy" "$idle"
    check "a job's script is kept" eventually has_script alice "$busy" 'burn 1 200 600'
    check "neither user sees the other's job" are_apart "$busy" "$idle"
    check 'the nodes show their state and their agents' eventually answers staff "clusters/$CLUSTER" '
        [.clusters[0].nodes[] | [.host, .state, .agent.interval_s]]
        == [["node01", "allocated", $interval], ["node02", "idle", $interval]]'

    lab exec -u root kill -KILL "$(<"$SITE/server.pid")"
    local killed=$EPOCHSECONDS
    check 'the agents spool while the server is dead' eventually has_spooled $((OUTAGE / INTERVAL))
    printf '[[follow]]\ninterval = "2s"\n' >"$SITE/config.toml"
    start_server --config "$SITE/config.toml"
    check "the job's series has no gap" eventually is_unbroken alice "jobs/$CLUSTER/$busy" "$killed"
    check "nor has the other node's" eventually is_unbroken staff "nodes/$CLUSTER/node02" "$killed"

    cancel "$busy" >/dev/null
    cancel "$idle" bob >/dev/null
    spread=$(submit_remote 'burn 1 100 16')
    check 'a job of two nodes ends' eventually answers alice "jobs/$CLUSTER/$spread" '.jobs[0].state == "completed"'
    check 'its work shows on the node that did it' eventually answers alice "jobs/$CLUSTER/$spread/series?scope=node" '
        (own("node02"; "cpu_busy") | median > 0.1) and (own("node01"; "cpu_busy") | median < 0.02)
        and (own("node02"; "mem_used") | median | near(100)) and (own("node01"; "mem_used") | median < 20 * $mib)'
    check 'and its verdict names the idle one' eventually answers alice "jobs/$CLUSTER/$spread" '
        any(.jobs[0].findings[]; .rule == "idle-nodes" and (.summary | contains("node01")))'
    check 'each job is listed once, and has ended' eventually answers staff 'jobs?short=true' "
        ([.jobs[].id] | sort) == ([\"$busy\", \"$idle\", \"$spread\"] | sort) and all(.jobs[]; .end != null)"
    check 'an ended job keeps its series' is_unbroken alice "jobs/$CLUSTER/$busy" "$killed"
}

start_server() {
    lab exec -u root sh -c 'echo $$ >"$0"; exec "$@"' "$SITE/server.pid" \
        jobgauge serve --data "$SITE/data" --listen 0.0.0.0:8080 --min-runtime 0 "$@" >>"$SITE/server.log" 2>&1 &
}

# get WHO PATH [CURL_FLAG...]
get() { lab exec curl -sS -m 20 -H "Authorization: Bearer ${TOKENS[$1]}" "${@:3}" "$SERVER/$2"; }

# answers WHO API_PATH CONDITION
answers() {
    local json
    json=$(get "$1" "api/v1/$2") && echo "$json" && jq -e --argjson mib "$MIB" --argjson interval "$INTERVAL" '
        def own($host; $metric): [.series[] | select(.host == $host and .metric == $metric).values[] | numbers];
        def median: sort | .[length / 2 | floor] // error("no values");
        def near($size): $size <= . / $mib and . / $mib < $size + 15;
        '"$3" <<<"$json"
}

has_cluster() { CLUSTER=$(get staff api/v1/clusters | jq -er '.clusters[] | select(.heard).name'); }

has_appeared() {
    answers "$1" "jobs/$CLUSTER/$2/series?scope=node" 'own("node01"; "cpu_busy") != []' &&
        answers "$1" "jobs/$CLUSTER/$2" '.jobs[0] | .state == "running" and .efficiency.cpu != null'
}

# is_shown WHO ID MIB CORES_CONDITION
is_shown() {
    answers "$1" "jobs/$CLUSTER/$2/series?scope=node" "
        (own(\"node01\"; \"cpu_busy\") | length >= 5 and (median | . < 1.15 and $4))
        and (own(\"node01\"; \"mem_used\") | median | near($3))" &&
        answers "$1" "jobs/$CLUSTER/$2" ".jobs[0] | .state == \"running\" and .user == \"$1\"
            and .used.mem_peak_bytes >= $3 * \$mib and (.efficiency.cpu | numbers | $4)"
}

# The machine may be busy, so the truth is what the kernel gave the job.
agrees_with_ps() {
    local percent
    percent=$(lab exec -n node01 ps -o pcpu= -C burn) && echo "ps says $percent %" &&
        answers alice "jobs/$CLUSTER/$1/series?metric=cpu_busy&scope=node" "
            own(\"node01\"; \"cpu_busy\") | add / length - $percent / 100 | fabs < 0.15"
}

# The rows of its page that have a state are its processes.
programs_of() {
    get "$1" "jobs/$CLUSTER/$2" | grep -oP '<code>\K(burn|doze|slurmstepd|sge_shepherd)(?=</code></th><td class="words">)' | xargs
}

lists_programs() { diff <(programs_of alice "$1"; programs_of bob "$2") <(printf 'burn\ndoze doze\n'); }

has_script() { get "$1" "api/v1/jobs/$CLUSTER/$2/script" | grep -F "$3"; }

are_apart() {
    local path
    answers alice jobs "[.jobs[].id] == [\"$1\"]" && answers bob jobs "[.jobs[].id] == [\"$2\"]" || return
    for path in "jobs/$CLUSTER/$2" "api/v1/jobs/$CLUSTER/$2"{,/series,/script}; do
        get alice "$path" -o /dev/null -w '%{http_code}' | grep -x 404 || { echo "alice gets $path"; return 1; }
    done
}

has_spooled() { (($(cat "$SITE"/node01/*.jsonl | wc -l) >= $1)); }

# is_unbroken WHO SUBJECT KILLED: its series begins before the outage, ends after it, and lacks at most a tick
# that a busy machine has made the agent miss.
is_unbroken() {
    answers "$1" "$2/series?metric=cpu_busy&scope=node" "
        .series[0] | .step_s == \$interval and ([.values[] | nulls] | length) <= 1
        and .start < $3 and .start + .step_s * (.values | length) > $3 + $OUTAGE"
}
