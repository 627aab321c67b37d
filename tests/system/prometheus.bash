# shellcheck shell=bash disable=SC2016 # the single quotes hold jq programs
# Plots and a verdict from a real Prometheus and node_exporter, with no agent to send anything.

PROMETHEUS=http://head:9090

check_prometheus() {
    local id
    SITE=$JOBGAUGE_LAB_DIR/${scheduler:?}/site
    mkdir -p "$SITE/idle"
    printf 'prometheus.url = "%s"\n' "$PROMETHEUS" >"$SITE/config.toml"
    # shellcheck disable=SC2034 # monitoring.bash uses them
    TOKENS=([alice]=$(lab exec -u root jobgauge token create alice --role user --data "$SITE/data")
        [staff]=$(lab exec -u root jobgauge token create staff --role support --data "$SITE/data"))
    start_prometheus
    start_server --config "$SITE/config.toml" --poll-interval 1s
    check 'the server finds its scheduler' eventually has_cluster || return
    check 'doctor names the mappings that find series' eventually doctor_finds 'node_exporter finds .*node01, node02.*every 1s.*cpu_busy' || return

    id=$(lab exec sbatch --parsable -N2 --exclusive -t 10 --wrap 'burn 1 100 200 & until [ -e enough ]; do sleep 0.2; done; kill $!; wait')
    check 'a running job has series and a verdict on the server' eventually has_idle_node running "$id"
    check 'and from report' eventually reports_with "$id" "$IDLE_NODE" --prometheus "$PROMETHEUS"
    lab exec touch enough
    eventually has_ended "$id"
    check 'report judges the ended job by one URL in the configuration' eventually reports_with "$id" "$IDLE_NODE" --config "$SITE/config.toml"
    check 'its HTML file has plots' has_plots lab exec jobgauge report "$id" --format html --prometheus "$PROMETHEUS"
    printf '[prometheus]\nurl = "%s"\nhost_label = "node"\n' "$PROMETHEUS" >"$SITE/agent.toml"
    check "a scraped agent gives the job's own memory" reports_with "$id" '
        .used.mem_peak_bytes / 1048576 | 100 <= . and . < 130' --config "$SITE/agent.toml" --from "$(bare_record "$id")"
    check "the agent's page passes promtool" passes_promtool jobgauge_node_cpu_busy_cores lab exec curl -sS http://node01:9307/metrics
    check 'the server judges the ended job' eventually has_idle_node completed "$id"
    check "its metrics pass promtool" passes_promtool 'jobgauge_cause_wasted_core_seconds.*idle-nodes' get staff metrics

    lab exec -u root kill -KILL "$(<"$SITE/prometheus.pid")"
    check 'the plots outlive Prometheus' has_plots get alice "jobs/$CLUSTER/$id"
    check 'without it, report says so and judges by accounting' reports_without_prometheus "$id"
}

IDLE_NODE='any(.findings[]; .summary == "node02 did nothing" and .evidence[0].source == "prometheus")'

# Both nodes have this machine's /proc, so node02's exporter gets a still copy of it: an idle node.
start_prometheus() {
    cp /proc/{stat,loadavg,meminfo} "$SITE/idle"
    local only=(--collector.disable-defaults --collector.{cpu,loadavg,meminfo})
    lab exec -n node01 prometheus-node-exporter "${only[@]}" --collector.{diskstats,pressure,vmstat} >"$SITE/node01.log" 2>&1 &
    lab exec -n node02 -u root prometheus-node-exporter "${only[@]}" --path.procfs="$SITE/idle" >"$SITE/node02.log" 2>&1 &
    lab exec -n node01 -u root jobgauge agent --listen :9307 --interval 1s >"$SITE/agent.log" 2>&1 &
    cat >"$SITE/prometheus.yml" <<'CONFIG'
global: { scrape_interval: 1s }
scrape_configs:
  - job_name: node
    static_configs: [{ targets: ["node01:9100", "node02:9100"] }]
  # Under a name that is no node's, so that it is found only through host_label.
  - job_name: agent
    static_configs: [{ targets: ["node01:9307"], labels: { instance: agent, node: node01 } }]
CONFIG
    lab exec -u root sh -c 'echo $$ >"$0"; exec "$@"' "$SITE/prometheus.pid" prometheus \
        --config.file="$SITE/prometheus.yml" --storage.tsdb.path="$SITE/tsdb" >"$SITE/prometheus.log" 2>&1 &
}

doctor_finds() {
    lab exec jobgauge doctor --format json --config "$SITE/config.toml" | jq -r '.checks[].summary' >"$WORK/doctor.txt"
    cat "$WORK/doctor.txt" && grep -q "$1" "$WORK/doctor.txt"
}

has_idle_node() { answers alice "jobs/$CLUSTER/$2" ".jobs[0] | .state == \"$1\" and $IDLE_NODE"; }

# reports_with ID CONDITION FLAG...
reports_with() {
    local json
    json=$(lab exec jobgauge report "$1" --format json --min-runtime 0 "${@:3}") && echo "$json" &&
        jq -e ".jobs[0] | $2" <<<"$json"
}

# A file with the job's first node and no usage.
bare_record() {
    lab exec sacct -PX -j "$1" -o JobID,State,Start,End | sed '1s/$/|NodeList/; 2s/$/|node01/' >"$SITE/bare.txt"
    echo "$SITE/bare.txt"
}

has_plots() { "$@" >"$WORK/page.html" && grep -q 'chart-cpu_busy' "$WORK/page.html" && grep -q 'chart-mem_used' "$WORK/page.html"; }

# passes_promtool PATTERN CMD...
passes_promtool() { "${@:2}" >"$WORK/metrics.txt" && grep "^$1" "$WORK/metrics.txt" && promtool check metrics <"$WORK/metrics.txt"; }

reports_without_prometheus() {
    reports_with "$1" '.used.cpu_s > 0' --prometheus "$PROMETHEUS" 2>"$WORK/stderr.txt" && grep 'cannot reach Prometheus' "$WORK/stderr.txt"
}
