# shellcheck shell=bash
# A real SMTP server for the tests. MAIL_DIR holds what it got: see mail-server.py.

install_mail_server() {
    /usr/bin/python3 -c 'import aiosmtpd' 2>/dev/null && command -v jq >/dev/null &&
        command -v openssl >/dev/null && return
    apt-get -q update
    DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=600 \
        --no-install-recommends install python3-aiosmtpd jq openssl
}

# start_mail_server FOLDER [OPTION...]: sets MAIL_DIR, MAIL_PORT and MAIL_PID. For a server inside a
# lab, first set MAIL_RUNNER=(lab exec -u root); it then ends with the lab.
start_mail_server() {
    local deadline=$((SECONDS + 60))
    MAIL_DIR=$1
    mkdir -p "$MAIL_DIR"
    rm -f "$MAIL_DIR/port"
    "${MAIL_RUNNER[@]}" /usr/bin/python3 "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/mail-server.py" \
        "$@" >>"$MAIL_DIR/log" 2>&1 &
    MAIL_PID=$!
    until [[ -e $MAIL_DIR/port ]]; do
        ((SECONDS < deadline)) || { cat "$MAIL_DIR/log"; return 1; }
        sleep 0.1
    done
    # shellcheck disable=SC2034 # for the callers
    MAIL_PORT=$(<"$MAIL_DIR/port")
}

stop_mail_server() {
    [[ -z ${MAIL_PID-} ]] || { kill "$MAIL_PID" && wait "$MAIL_PID"; } || true
    MAIL_PID=''
}

# mails_satisfy CONDITION: a jq condition on the list of all mails so far.
mails_satisfy() {
    local mails
    mails=$(find "$MAIL_DIR" -name '*.json' | sort -V | xargs -r cat | jq -s .)
    jq -e "$1" <<<"$mails" >/dev/null || { jq 'map(del(.html))' <<<"$mails"; return 1; }
}
