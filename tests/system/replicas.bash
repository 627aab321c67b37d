# shellcheck shell=bash
# A site on one server moves to the engines, and then runs on two behind HAProxy while servers and
# engines are killed. Its scheduler is a stand-in, so that the test knows every job and every poll.

declare -A PORT PID

gauge() { JOBGAUGE_CONFIG=$WORK/config.toml "$BINARY" "$@"; }
ask() { curl -sS --noproxy '*' -m 60 -H "X-Auth-Token: $TOKEN" "${@:3}" "http://127.0.0.1:${PORT[$1]}$2"; }
shows() { [[ $(ask "$1" "$2") == *"$3"* ]]; }
gets() { [[ $(ask "${@:2}" -o /dev/null -w '%{http_code}') == "$1" ]]; }
refuses() { ! gauge "${@:2}" >"$WORK/said" 2>&1 && grep "$1" "$WORK/said"; }

start_server() {
    SERVER=$1 PATH=$WORK/bin:$PATH JOBGAUGE_CONFIG=$WORK/config.toml "$BINARY" serve --data "$WORK/$1" \
        --listen "127.0.0.1:${PORT[$1]}" --poll-interval 500ms >>"$WORK/$1.log" 2>&1 &
    PID[$1]=$!
    eventually gets 200 "$1" /healthz
}

make_scheduler() {
    mkdir "$WORK/bin"
    touch "$WORK/ended" "$WORK/polls"
    cat >"$WORK/bin/sacct" <<SCRIPT
#!/bin/sh
echo "\$SERVER" >>$WORK/polls
echo 'JobID|User|Account|State|Start|End|AllocCPUS|NodeList|TotalCPU'
cat $WORK/ended
SCRIPT
    cat >"$WORK/bin/scontrol" <<'SCRIPT'
#!/bin/sh
case $2 in config) echo 'ClusterName = lab' ;; job) echo 'No jobs in the system' ;; esac
SCRIPT
    chmod +x "$WORK"/bin/*
    printf '[[follow]]\nscheduler = "slurm"\ncluster = "lab"\n[rules]\nmin_runtime = "0"\n' >"$WORK/config.toml"
}

# end_jobs N: each ran on n1 for the last ten seconds.
end_jobs() {
    local first now=$EPOCHSECONDS id
    first=$(($(wc -l <"$WORK/ended") + 1))
    for ((id = first; id < first + $1; id++)); do
        echo "$id|user$((id % 7))|chem|COMPLETED|$((now - 10))|$now|36|n1|00:01"
    done >>"$WORK/ended"
}

# write_tick SERVER: the next second's value, which is its own number.
write_tick() {
    local tick
    tick=$(wc -l <"$WORK/ticks")
    ask "$1" '/api/write?cluster=lab' -f -d "tick,host=n2 value=$tick $((START + tick))" && echo "$tick" >>"$WORK/ticks"
}

make_load() {
    until [[ -e $WORK/enough ]]; do
        end_jobs 2
        write_tick balancer >/dev/null 2>&1 || true
        sleep 0.2
    done
}

has_every_tick() {
    diff "$WORK/ticks" <(ask "$1" "/api/v1/nodes/lab/n2/series?from=$START" | jq '.series[0].values[] + 0')
}

# Not through a server, which would add the catalogue's copy of the latest writes.
victoria_has_every_tick() {
    diff "$WORK/ticks" <(curl -sS --noproxy '*' "http://127.0.0.1:$VM_PORT/api/v1/export" \
        -d 'match[]=jobgauge_v1_tick{site="moved"}' | jq '.values[]' | sort -nu)
}

has_each_job_once() {
    local count
    count=$(wc -l <"$WORK/ended")
    diff <(seq "$count") <(all_ids "$1" | sort -n) &&
        ask "$1" '/api/v1/usage?since=2000-01-01' | jq -e --argjson n "$count" \
            '([.rows[].jobs] | add) == $n and (([.rows[].core_hours] | add) - $n / 10 | fabs) < 0.001'
}

all_ids() {
    local page after=''
    while page=$(ask "$1" "/api/v1/jobs?limit=500${after:+&after=$after}" -f); do
        jq -r '.jobs[].id' <<<"$page"
        after=$(jq -r '.next // empty' <<<"$page")
        [[ $after ]] || return 0
    done
}

# What a user sees of the first job, and of the node.
record_view() {
    ask "$1" /api/v1/jobs/lab/1 -f && ask "$1" /api/v1/jobs/lab/1/series -f &&
        ask "$1" "/api/v1/nodes/lab/n2/series?from=$START" -f
}
has_same_view() { cmp <(record_view "$1") "$WORK/view"; }
is_logged_in() { curl -fsS --noproxy '*' -b "$WORK/cookies" "http://127.0.0.1:${PORT[$1]}/account" | grep -c alice; }
has_archive() { compgen -G "$WORK/a/archives/*/*.series"; }
has_mailed_each_once() { mails_satisfy 'map(.recipients) | length == 7 and (unique | length) == 7'; }
has_polls() { (($(grep -cx "$1" "$WORK/polls") >= $2)); }
has_duties() { [[ $(gauge doctor --data "$WORK/$1" | grep -c "process ${PID[$1]} ") -ge 2 ]]; }

spooled() { cat "$WORK"/spool/*.jsonl 2>/dev/null | jq '.frames[0].at // empty'; }
has_spooled() { spooled >"$WORK/spooled" && (($(wc -l <"$WORK/spooled") >= 4)); }
has_what_was_spooled() {
    local from=$(($(head -n 1 "$WORK/spooled") / 1000))
    ask balancer "/api/v1/nodes/lab/n1/series?metric=mem_used&from=$from" | jq '.series[0] as $s |
        $s.values | to_entries[] | select(.value) | ($s.start + .key * $s.step_s) * 1000 | round' >"$WORK/arrived"
    [[ -s $WORK/arrived ]] && ! grep -vxFf "$WORK/arrived" "$WORK/spooled"
}

start_balancer() {
    cat >"$WORK/haproxy.cfg" <<CONFIG
listen jobgauge
    mode http
    bind 127.0.0.1:${PORT[balancer]}
    timeout connect 5s
    timeout client 60s
    timeout server 60s
    option redispatch 1
    server a 127.0.0.1:${PORT[a]}
    server b 127.0.0.1:${PORT[b]}
CONFIG
    haproxy -db -f "$WORK/haproxy.cfg" >"$WORK/haproxy.log" 2>&1 &
}

check_the_move() {
    TOKEN=$(gauge token create root --role admin --data "$WORK/a" 2>/dev/null)
    gauge user add alice --role user --data "$WORK/a" <<<'correct horse battery' >/dev/null 2>&1
    start_server a
    curl -fsS --noproxy '*' -c "$WORK/cookies" -o /dev/null "http://127.0.0.1:${PORT[a]}/login" \
        -d username=alice -d 'password=correct horse battery'
    for age in {20..1}; do echo "mem_used,host=n1,unit=B value=$((age << 30)) $((EPOCHSECONDS - age))"; done |
        ask a '/api/write?cluster=lab' -f --data-binary @-
    for _ in 1 2 3; do write_tick a; done
    end_jobs 1
    expect 'on one server, a job is archived' has_archive
    expect 'and judged' shows a /api/v1/jobs/lab/1 '"not_checked":[{'
    printf '[storage]\ncatalogue = "%s"\nsamples = "%s"\narchives = "%s"\n' \
        "${CATALOGUE}moved" "${SAMPLES}moved" "${ARCHIVES}moved" >>"$WORK/config.toml"
    expect 'migrate waits for the server to be stopped' refuses 'stop it first' migrate --data "$WORK/a"
    record_view a >"$WORK/view"
    end_process "${PID[a]}"
    expect 'serve waits for the data to be moved' refuses 'jobgauge migrate' serve --data "$WORK/a"
    gauge migrate --data "$WORK/a" | tee "$WORK/said"
    expect 'migrate has verified all three parts' test "$(grep -c verified "$WORK/said")" = 3
    start_mail_server "$WORK/mails"
    printf '%s\n' '[notify]' 'from = "hpc@example.org"' 'addresses.domain = "example.org"' 'gather = "0s"' \
        "smtp = { host = '127.0.0.1', port = ${MAIL_PORT:?}, tls = 'none' }" '[[notify.policy]]' >>"$WORK/config.toml"
    start_server a
    start_server b
    expect 'a server with an empty folder shows the same job and series' has_same_view b
    expect 'and takes the login from before the move' is_logged_in b
}

check_a_dead_server() {
    : >"$WORK/polls"
    expect 'the first server polls' has_polls a 5
    expect 'each of the seven users gets a digest' has_mailed_each_once
    expect 'and the outbox knows' shows a /api/v1/outbox '"waiting":0'
    expect 'it has the duties' has_duties a
    expect 'and the second has not polled' test "$(sort -u "$WORK/polls")" = a
    end_process "${PID[a]}"
    expect 'after kill -9 of the first, the second polls' has_polls b 1
    expect 'and has the duties' has_duties b
    start_server a
}

# check_outage PART ENGINE PATH: PATH is a request that needs the engine.
check_outage() {
    "kill_$2"
    expect "without $1, a request gets 503" gets 503 a "$3"
    expect 'and /healthz says why' shows b '/healthz?storage' "$1: down"
    [[ $1 == catalogue ]] || expect 'so do the pages' shows a /jobs 'cannot save data'
    [[ $1 == archives ]] || expect 'the agent spools' has_spooled
    "start_$2"
    expect 'once it is back, the request is answered' gets 200 a "$3"
    [[ $1 == archives ]] || expect "and the agent's spool fills the gap" has_what_was_spooled
}

check_replicas() {
    read -r 'PORT[a]' 'PORT[b]' 'PORT[balancer]' <<<"$(free_ports 3)"
    START=$((EPOCHSECONDS - 3600))
    touch "$WORK/ticks"
    make_scheduler
    check_the_move

    start_balancer
    JOBGAUGE_TOKEN=$TOKEN "$BINARY" agent --server "http://127.0.0.1:${PORT[balancer]}" --cluster lab \
        --host n1 --interval 500ms --spool "$WORK/spool" 2>"$WORK/agent.log" &
    make_load &
    local load=$!
    check_a_dead_server
    check_outage samples victoria /api/v1/nodes/lab/n1/series
    check_outage catalogue postgres /api/v1/jobs
    check_outage archives s3 /api/v1/jobs/lab/1/series
    touch "$WORK/enough"
    wait "$load"

    expect 'no job is lost, and none is listed or charged twice' has_each_job_once balancer
    expect 'nobody was mailed twice' has_mailed_each_once
    expect 'the last has its series' shows a "/api/v1/jobs/lab/$(wc -l <"$WORK/ended")/series" mem_used
    expect 'every acknowledged sample is there' has_every_tick balancer
    expect 'the writes that VictoriaMetrics lost in its crash are noticed' grep 'lacks writes' "$WORK"/[ab].log
    expect 'and it has them again' victoria_has_every_tick
    expect 'the storage is called healthy' gets 200 balancer '/healthz?storage'
}
