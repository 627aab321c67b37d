# shellcheck shell=bash

die() { echo "FAIL  $*" >&2; exit 1; }

# check WHAT CMD...
check() {
    local output
    output=$("${@:2}" 2>&1) || die "$1"$'\n'"$output"
    echo "ok    $1"
}

# eventually CMD...: it succeeds within PATIENCE seconds.
eventually() {
    local deadline=$((SECONDS + ${PATIENCE:-60}))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { "$@"; return; }
        sleep 1
    done
}

fails() { ! "$@"; }

# prints PATTERN CMD...
prints() {
    local output
    output=$("${@:2}" 2>&1) && grep -E -- "$1" <<<"$output" && return
    echo "$output"
    false
}
