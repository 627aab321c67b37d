# shellcheck shell=bash disable=SC2016 # the single quotes hold programs for other shells
# What the server learns of people from the scheduler, and forgets again.

check_people() {
    local place=$JOBGAUGE_LAB_DIR/${scheduler:?}/people url=http://127.0.0.1:8082 server id name
    local -A tokens
    mkdir "$place"
    printf '[login]\nonly_submitters = true\nscheduler_projects = true\nrefresh = "1s"\n' >"$place/config.toml"
    for name in alice bob stranger; do
        tokens[$name]=$(as_root jobgauge token create "$name" --role user --data "$place/data")
    done
    check 'a project is set up' "form_project_on_$scheduler"
    as_root sh -c 'echo $$ >"$0"; exec "$@"' "$place/server.pid" jobgauge serve --config "$place/config.toml" \
        --data "$place/data" --listen 8082 --poll-interval 1s >"$place/server.log" 2>&1 &
    server=$!
    id=$(submit bob node01 theirs 1 200 60 true)

    check 'a member has the project' eventually is_told alice /account 'class="tag">physics<'
    check 'somebody whom the scheduler does not know is refused' is_told stranger /api/v1/jobs 'takes none of'
    check 'doctor counts the projects' diagnosed 'any(.checks[]; .check == "people" and .status == "ok")'
    if [[ $scheduler == slurm ]]; then
        check "a coordinator sees the account's jobs" eventually is_told alice "/api/v1/jobs?id=$id" '"theirs"'
        as_root sacctmgr -i delete coordinator account=biology names=alice >/dev/null
    fi
    check 'the owner sees the job' eventually is_told bob "/api/v1/jobs?id=$id" '"theirs"'
    check 'and somebody who does not lead its project does not' eventually is_told alice "/api/v1/jobs?id=$id" '"total":0'
    check 'alice is taken out' "remove_alice_on_$scheduler"
    check 'and her token stops working' eventually is_told alice /api/v1/jobs 'takes none of'

    as_root kill "$(<"$place/server.pid")"
    wait "$server"
}

form_project_on_slurm() { as_root sacctmgr -i add coordinator account=biology names=alice; }
remove_alice_on_slurm() { as_root sacctmgr -i delete user alice; }

# alice is in her set through her Unix group.
form_project_on_gridengine() {
    printf 'name physics\noticket 0\nfshare 0\nacl physicists\nxacl NONE\n' >"$place/project"
    as_root sh -ec 'qconf -au @alice physicists; qconf -au bob guests; qconf -Aprj "$0"
        qconf -mattr queue user_lists "physicists guests" all.q' "$place/project"
}
remove_alice_on_gridengine() { as_root qconf -du @alice physicists; }

# is_told NAME PATH TEXT
is_told() {
    local reply
    reply=$(lab exec curl -sS -m 20 -H "X-Auth-Token: ${tokens[$1]}" "$url$2") && echo "${reply:0:2000}" && [[ $reply == *"$3"* ]]
}
