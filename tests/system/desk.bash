# shellcheck shell=bash disable=SC2016 # the single quotes hold jq programs
# The server mails a wasteful job's owner exactly once, and cancels a job whose GPUs stay idle.

DESK_PASSWORD='correct horse battery'
DESK_WEB=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../web

install_browser() {
    command -v chromium >/dev/null || {
        apt-get -q update
        DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=600 install chromium
    }
    [[ -d $DESK_WEB/node_modules ]] || (cd "$DESK_WEB" && npm ci --ignore-scripts)
}

check_desk() {
    local name wasteful idle
    # shellcheck disable=SC2034 # mail.bash uses it
    local MAIL_RUNNER=(lab exec -u root)
    SITE=$JOBGAUGE_LAB_DIR/${scheduler:?}/site
    mkdir "$SITE"
    for name in staff:support nodes:node; do
        # shellcheck disable=SC2034 # monitoring.bash uses it
        TOKENS["${name%:*}"]=$(lab exec -u root jobgauge token create "${name%:*}" --role "${name#*:}" --data "$SITE/data")
    done
    lab exec -u root jobgauge user add alice --role user --data "$SITE/data" <<<"$DESK_PASSWORD" >/dev/null 2>&1
    printf '%s\n' "server.url = \"${SERVER:?}\"" '[[follow]]' 'interval = "1s"' \
        '[notify]' 'from = "hpc@example.org"' 'addresses.domain = "example.org"' 'gather = "0s"' 'cool_down = "1s"' \
        'smtp = { host = "127.0.0.1", port = 2525, tls = "none" }' \
        'running = { idle_for = "5s" }' 'cancel = { mode = "on", grace = "2s" }' \
        '[[notify.policy]]' 'rules = ["idle-cores"]' 'exempt_users = ["bob"]' >"$SITE/config.toml"

    start_server --config "$SITE/config.toml"
    check 'the server finds its scheduler' eventually has_cluster || return
    write_idle_gpus
    wasteful=$(submit alice node01 wasteful 2 600 600 'burn 1 50 6')
    idle=$(submit_to_gpus bob 'sleep 600')
    check 'with the mail server down, a digest and a warning wait' eventually answers staff outbox '
        [.messages[] | [.user, .kind, .state]] | sort == [["alice", "digest", "waiting"], ["bob", "warning", "waiting"]]'
    check 'the job is not cancelled meanwhile' answers staff "jobs/${CLUSTER:?}/$idle" '.jobs[0].state == "running"'

    lab exec -u root sh -c 'kill "$0" && while kill -0 "$0"; do sleep 0.1; done' "$(<"$SITE/server.pid")" 2>/dev/null
    check 'the mail server starts' start_mail_server "$SITE/mails" --port 2525 || return
    start_server --config "$SITE/config.toml"
    check 'after a restart, the digest arrives' eventually mails_satisfy 'any(.recipients == ["alice@example.org"])'
    check 'its link opens that job after a login' opens_job "$wasteful"
    check 'the idle job is cancelled' eventually has_ended "$idle"
    check 'after a warning, and its owner is told' eventually mails_satisfy "
        map(select(.recipients == [\"bob@example.org\"]).headers.subject) | length == 2
        and (.[0] | contains(\"job $idle will be cancelled\")) and (.[1] | contains(\"job $idle was cancelled\"))"
    check 'the audit log has each step' answers staff audit '
        [.entries[].action | select(contains("cancel") and . != "cancel-postponed")]
        == ["job-cancelled", "cancel-ordered", "cancel-announced"]'
    check 'the outbox is empty' eventually answers staff outbox '.waiting == 0 and .refused == 0'
    check 'the wasteful job made exactly one mail' mails_satisfy 'map(select(.recipients == ["alice@example.org"])) | length == 1'
}

# The lab's GPUs are names only, so this stands in for a collector, ten minutes ahead.
write_idle_gpus() {
    seq "$EPOCHSECONDS" $((EPOCHSECONDS + 600)) |
        sed 's/.*/gpu_busy,hostname=node02,type=accelerator,type-id=0,unit=fraction value=0 &/; p; s/type-id=0/type-id=1/' |
        get nodes "api/write?cluster=$CLUSTER" --data-binary @-
}

opens_job() {
    local link
    link=$(jq -r 'select(.recipients == ["alice@example.org"]).text' "$SITE"/mails/*.json | grep -om1 'http://[^ ]*/jobs/[^ ]*') &&
        lab exec -u root "$(command -v node)" "$DESK_WEB/open-link.js" "$link" alice "$DESK_PASSWORD" | grep -x "Job $1 wasteful"
}
