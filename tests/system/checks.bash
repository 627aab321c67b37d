# shellcheck shell=bash disable=SC2016 # the single quotes hold jq programs
# What must hold for report and run, on every scheduler.

MIB=$((1 << 20))

# Only one job computes at a time, so that it gets a real core even on a machine with two.
check_reports() {
    local healthy broken others running measured spread

    healthy=$(submit alice node01 healthy 1 300 60 'burn 1 200 15')
    check 'a healthy job has its figures and no warning' ended_with "$healthy" '
        .state == "completed" and .exit_code == 0 and problems == []
        and .name == "healthy" and .user == "alice" and .scheduler == $scheduler
        and .allocated.cpus == 1 and .allocated.mem_bytes == 300 * $mib and .allocated.time_limit_s == 60
        and .elapsed_s >= 15 and .used.cpu_s > 1.5 and (.used.mem_peak_bytes / $mib | 200 <= . and . < 250)'

    broken=$(submit alice node01 broken 1 200 60 \
        "echo reading; echo \"ModuleNotFoundError: No module named 'numpy'\" >&2; echo bye; exit 1")
    check 'a job that exits 1 has failed' ended_with "$broken" '
        .state == "failed" and .exit_code == 1 and errors == ["failed"]'
    check 'the telling line of its output is quoted' says "$broken" "No module named 'numpy'"

    # The room is for the address space of jobgauge's own threads, which h_vmem counts.
    measured=$(submit alice node01 measured 2 4096 600 \
        'jobgauge run --format json --report measured.json -- burn 1 100 6')
    check 'run finds the allocation of its job' measured_with "$measured" '
        .id == $id and .allocated.cpus == 2 and .allocated.mem_bytes == 4096 * $mib
        and .allocated.time_limit_s == 600 and .used.cpu_s > 0.5 and any(problems[]; . == "idle-cores")'

    # Under run, because Grid Engine gives a remote task a variable that is not UTF-8.
    spread=$(submit_remote 'jobgauge run -- burn 1 100 6')
    check "work on a job's second node is counted" ended_with "$spread" '
        .state == "completed" and .allocated.nodes == 2 and .used.cpu_s > 0.8'

    running=$(submit alice node01 running 1 300 600 'burn 1 200 300')
    check 'a running job has live usage' eventually reported_with "$running" '
        .state == "running" and .end == null and errors == [] and .allocated.cpus == 1
        and .elapsed_s > 0 and .used.cpu_s > 1 and .used.mem_peak_bytes >= 200 * $mib'

    others=$(submit bob node01 others 1 200 60 'sleep 1')
    check "another user's job can be asked for by its id" ended_with "$others" '.user == "bob"'
    check "report alone lists my jobs, and not the other user's" \
        lists_exactly "$healthy" "$broken" "$measured" "$spread" "$running"
    cancel "$running" >/dev/null

    check 'an unknown id is refused by name' is_unknown 987654
}

# Never with --scheduler: both schedulers' commands are installed, and only one cluster answers.
report() { lab exec jobgauge report --min-runtime 0 "$@"; }

# on_job ID PROGRAM <REPORT: run a jq program on the only job of a JSON report.
on_job() {
    jq -ce --arg id "$1" --arg scheduler "${scheduler:?}" --argjson mib "$MIB" '
        def errors: [.findings[] | select(.severity == "error") | .rule] | sort;
        def problems: [.findings[] | select(.severity != "note") | .rule] | sort;
        def fixed: [.findings[].fix.request // {} | with_entries(select(.value != null))] | add // {};
        if .skipped != [] then error("skipped \(.skipped)")
        elif (.jobs | length) != 1 then error("not one job")
        else .jobs[0] end | '"$2"
}

# satisfies ID CONDITION <REPORT
satisfies() {
    local json
    json=$(cat)
    jq -c '.jobs[] | del(.not_checked)' <<<"$json"
    [[ -n $json ]] && on_job "$1" "$2" <<<"$json"
}

reported_with() { report "$1" --format json | satisfies "$@"; }
ended_with() { eventually has_ended "$1" && reported_with "$@"; }
measured_with() { eventually has_ended "$1" && lab exec cat measured.json | satisfies "$@"; }

says() {
    local text
    text=$(report "$1") && echo "$text" && [[ $text == *"$2"* ]]
}

lists_exactly() {
    diff <(printf '%s\n' "$@" | sort) <(report --format json | jq -r '.jobs[].id' | sort)
}

is_unknown() {
    local message status=0
    message=$(report "$1" 2>&1) || status=$?
    echo "exit $status: $message"
    [[ $status == 2 && $message == *"$1"* ]]
}
