# shellcheck shell=bash
# The real PostgreSQL, VictoriaMetrics and SeaweedFS (for S3) on loopback, with their data in $WORK.
# Each can be killed and started again on the same port.

SEAWEED=${SEAWEED:-$HERE/../../target/seaweedfs}
S3_KEY=tester S3_SECRET=not-a-secret

install_servers() {
    local packages=(postgresql victoria-metrics haproxy jq curl)
    if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
        apt-get -q update
        DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=600 \
            --no-install-recommends install "${packages[@]}"
    fi
    [[ -x $SEAWEED/bin/weed ]] || micromamba create -qy -p "$SEAWEED" -c conda-forge seaweedfs
}

# free_ports N: below the range from which the kernel gives them out.
free_ports() {
    python3 - "$1" <<'PYTHON'
import random, socket, sys
held = []
while len(held) < int(sys.argv[1]):
    probe = socket.socket()
    try:
        probe.bind(("127.0.0.1", random.randrange(20000, 30000)))
        held.append(probe)
    except OSError:
        pass
print(*(probe.getsockname()[1] for probe in held))
PYTHON
}

answers() { curl -fsS --noproxy '*' -o /dev/null "$@"; }

as_postgres() {
    local programs=(/usr/lib/postgresql/*/bin)
    (cd / && runuser -u postgres -- "${programs[-1]}/$1" "${@:2}")
}

start_postgres() {
    as_postgres pg_ctl -D "$WORK/postgres" -l "$WORK/postgres/log" -w -s start \
        -o "-p $PG_PORT -k '' -c listen_addresses=127.0.0.1 -c max_connections=200"
}
kill_postgres() { as_postgres pg_ctl -D "$WORK/postgres" -s -m immediate stop; }

start_victoria() {
    victoria-metrics -httpListenAddr "127.0.0.1:$VM_PORT" -storageDataPath "$WORK/victoria" \
        -retentionPeriod 50y -memory.allowedBytes 512MB >>"$WORK/victoria.log" 2>&1 &
    VM_PID=$!
    eventually answers "http://127.0.0.1:$VM_PORT/health"
}
kill_victoria() { end_process "$VM_PID"; }

s3() { answers --aws-sigv4 aws:amz:us-east-1:s3 -u "$S3_KEY:$S3_SECRET" \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "http://127.0.0.1:$S3_PORT/$1"; }

start_s3() {
    local p=("${WEED_PORTS[@]}")
    (cd "$WORK/seaweed" && exec "$SEAWEED/bin/weed" -logtostderr server -dir . -ip 127.0.0.1 \
        -master.peers none -master.volumeSizeLimitMB 64 -volume.max 20 -volume.minFreeSpace 0 \
        -master.port "${p[0]}" -master.port.grpc "${p[1]}" -volume.port "${p[2]}" -volume.port.grpc "${p[3]}" \
        -filer.port "${p[4]}" -filer.port.grpc "${p[5]}" -s3 -s3.port "$S3_PORT" -s3.port.grpc "${p[6]}" \
        -s3.port.iceberg 0 -s3.config s3.json) >>"$WORK/seaweed.log" 2>&1 &
    S3_PID=$!
    eventually s3 ''
    s3 jobs -I 2>/dev/null || eventually s3 jobs -X PUT
    eventually s3 jobs/ready -X PUT -d yes
}
kill_s3() { end_process "$S3_PID"; }

end_process() { kill -9 "$1" 2>/dev/null && { wait "$1" || true; } 2>/dev/null; }

# Sets CATALOGUE, SAMPLES and ARCHIVES to URLs that end where a schema, site or prefix follows.
# shellcheck disable=SC2034
start_servers() {
    local ports
    read -ra ports <<<"$(free_ports 10)"
    PG_PORT=${ports[0]} VM_PORT=${ports[1]} S3_PORT=${ports[2]} WEED_PORTS=("${ports[@]:3}")
    install -d -o postgres -m 700 "$WORK/postgres"
    mkdir "$WORK/seaweed"
    echo not-a-secret >"$WORK/password"
    # A locale that does not sort by bytes, as most sites' databases have.
    as_postgres initdb -D "$WORK/postgres" --no-sync -A scram-sha-256 --pwfile "$WORK/password" \
        -E UTF8 --locale C.UTF-8 --locale-provider icu --icu-locale en >/dev/null
    jq -n --arg key "$S3_KEY" --arg secret "$S3_SECRET" '{identities: [{name: "tester",
        credentials: [{accessKey: $key, secretKey: $secret}], actions: ["Admin", "Read", "Write", "List"]}]}' \
        >"$WORK/seaweed/s3.json"
    start_postgres && start_victoria && start_s3
    CATALOGUE="postgres://postgres:not-a-secret@127.0.0.1:$PG_PORT/postgres?schema="
    SAMPLES="http://127.0.0.1:$VM_PORT?site="
    ARCHIVES="http://$S3_KEY:$S3_SECRET@127.0.0.1:$S3_PORT/jobs/"
}
