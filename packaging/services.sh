#!/bin/sh
# What the scripts of the .deb and the .rpm share. They start nothing that was not running, and remove no data.
set -e

UNITS='jobgauge.service jobgauge-agent.service jobgauge-push.service'

add_user() {
    if command -v systemd-sysusers >/dev/null; then
        systemd-sysusers jobgauge.conf
    elif ! getent passwd jobgauge >/dev/null; then
        useradd --system --user-group --home-dir /var/lib/jobgauge --shell /sbin/nologin jobgauge
    fi
}

# In an image that is being built, no systemd runs.
if_booted() {
    if [ -d /run/systemd/system ]; then systemctl "$@" || true; fi
}

# shellcheck disable=SC2086 # a word for each unit
restart_running() {
    if_booted daemon-reload
    if_booted try-restart $UNITS
}

# shellcheck disable=SC2086
stop_and_disable() {
    if_booted stop $UNITS
    if command -v systemctl >/dev/null; then systemctl --no-reload disable $UNITS || true; fi
}

