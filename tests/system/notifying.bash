# shellcheck shell=bash
# notify with no server: the scheduler's end-of-job mail through the hook, and digests as from cron.

check_notifying() {
    local folder=$WORK/notifying wasteful broken
    # shellcheck disable=SC2034 # mail.bash uses it
    local MAIL_RUNNER=(lab exec -u root)
    mkdir -m 755 "$folder"
    check 'the mail server starts' start_mail_server "$folder/mails" --host 10.77.0.1 || return
    printf '%s\n' '[notify]' 'from = "hpc@example.org"' "state_file = \"$folder/state\"" \
        'addresses.domain = "example.org"' "smtp = { host = \"head\", port = $MAIL_PORT, tls = \"none\" }" \
        '[[notify.policy]]' 'rules = ["idle-cores"]' >"$folder/config.toml"
    printf '%s\n' '#!/bin/sh' 'export PATH=/usr/local/bin:/usr/bin:/bin' \
        "exec jobgauge notify hook --config $folder/config.toml --min-runtime 0 ${scheduler:?} \"\$@\"" \
        >"$folder/jobgauge-mail"
    chmod 755 "$folder/jobgauge-mail"
    lab put "$folder/jobgauge-mail"
    check 'the scheduler takes the hook' set_mailer /usr/local/bin/jobgauge-mail

    wasteful=$(submit_mailing node01 wasteful al@example.net 'burn 1 50 6')
    broken=$(submit_mailing node02 broken bob 'echo "ModuleNotFoundError: private"; exit 1')
    check 'each job has a mail at its start and one at its end' eventually mails_satisfy 'length == 4'
    check "the end's has the scheduler's subject, the verdict and the fix" mails_satisfy "
        map(select(.text | contains(\"(idle-cores)\"))) | length == 1 and (.[0] |
        .recipients == [\"al@example.net\"] and (.headers.subject | test(\"$wasteful .*wasteful.*(Ended|Complete)\"))
        and (.text | contains(\"+ $DIRECTIVE\") or contains(\"- $DIRECTIVE\")))"
    check "a failure is told, without a look at the job's output" mails_satisfy "
        map(select(.text | contains(\"(failed)\"))) | length == 1 and (.[0] | (.recipients[0] | startswith(\"bob@\"))
        and (.text | contains(\"Job $broken \") and (contains(\"private\") | not)))"

    check 'notify runs' notify_as_cron "$folder"
    check 'and runs again' notify_as_cron "$folder"
    check 'the two runs sent one digest' mails_satisfy "length == 5 and (.[4] |
        .recipients == [\"alice@example.org\"] and (.html | contains(\"Job $wasteful \")))"
}

notify_as_cron() { lab exec -u root jobgauge notify --config "$1/config.toml" --min-runtime 0; }
