# shellcheck shell=bash disable=SC2016 # the single quotes hold jq and awk programs
# Core-hours must be those of the scheduler's own summary: sreport's, or qacct's.

check_usage() {
    local ids id expected running
    ids=("$(submit alice node01 wide 2 200 60 'sleep 4')" "$(submit bob node02 short 1 200 60 'sleep 2')"
        "$(submit bob node02 broken 1 200 60 'sleep 3; exit 1')" "$(submit_to_both 'sleep 3')")
    for id in "${ids[@]}"; do eventually has_ended "$id" || true; done
    check 'the scheduler sums up both users' eventually sums_up_both || return
    expected=$(core_seconds_by_user)
    check "usage has the scheduler's core-seconds for each user" usage_is "$expected" --all-users
    lab exec -u root jobgauge import --data /run/usage - < <(records) >/dev/null
    check 'so has a data folder with its records' usage_is "$expected" --data /run/usage

    running=$(submit alice node01 running 1 200 600 'sleep 300')
    check 'a running job counts so far, and without flags only for its owner' eventually has_used_more_than \
        "$(awk '$1 == "alice" { print $2 }' <<<"$expected")"
    cancel "$running" >/dev/null
}

sums_up_both() { [[ $(core_seconds_by_user | tee /dev/stderr | awk '$2 > 0 { print $1 }' | xargs) == 'alice bob' ]]; }

# usage_is EXPECTED FLAG...
usage_is() {
    diff <(echo "$1") <(lab exec -u root jobgauge usage all --by user --format json "${@:2}" |
        jq -r '.rows[] | "\(.key) \(.core_hours * 3600 | round)"' | sort)
}

has_used_more_than() {
    lab exec jobgauge usage last 2 days --by user --format json | tee /dev/stderr |
        jq -e --argjson before "$1" '[.rows[].key] == ["alice"] and .total.jobs == 3 and .total.core_hours * 3600 > $before + 0.5'
}
