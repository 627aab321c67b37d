// Simulated nodes that send what cc-metric-collector's http sink does: each minute one POST with
// 500 series, on a connection that each keeps open. In C, since it shares the machine with the server.
//
// usage: collectors PORT PATH AUTHORIZATION UNDER_WAY
// Each line of input is an order, `FIRST_NODE NODES UNIX_TIME`, and is answered by `done` once all
// its requests are. With port 0 the bodies are printed. A node and a time always give the same body.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define PUT(literal) put(literal, sizeof(literal) - 1)
enum { MOST_NODES = 100000, HWTHREADS = 32, SOCKETS = 2 };

typedef struct { char bytes[64]; size_t length; } Text;
#define TEXT(literal) {literal, sizeof(literal) - 1}

static const Text CPU[] = {
    TEXT("cpu_user"), TEXT("cpu_system"), TEXT("cpu_iowait"), TEXT("cpu_softirq"),
    TEXT("cpu_idle"), TEXT("cpu_used"), TEXT("cpu_nice"), TEXT("cpu_irq"), TEXT("cpu_steal"),
    TEXT("cpu_guest"), TEXT("cpu_guest_nice")};
static const Text COUNTERS[] = {TEXT("flops_any"), TEXT("ipc"), TEXT("clock")};
static const Text LOADS[] = {TEXT("load_one"), TEXT("load_five"), TEXT("load_fifteen")};
static const Text TASKS[] = {TEXT("proc_run"), TEXT("proc_total"), TEXT("num_cpus")};
static const Text BY_SOCKET[] = {TEXT("mem_bw"), TEXT("cpu_power")};
static const Text RATES[] = {
    TEXT("ib_recv_bw"), TEXT("ib_xmit_bw"), TEXT("lustre_read_bw"), TEXT("lustre_write_bw")};
// Each with its usual size in kB, and by what fraction of that it varies.
static const struct { Text name; double size, spread; } MEMORY[] = {
    {TEXT("mem_used"), 9e7, .02}, {TEXT("mem_free"), 1.2e8, .02}, {TEXT("mem_available"), 1.5e8, .02},
    {TEXT("mem_cached"), 3e7, .01}, {TEXT("mem_buffers"), 3e4, .01}, {TEXT("mem_active"), 8e7, .02},
    {TEXT("mem_inactive"), 3e7, .01}, {TEXT("mem_anon_pages"), 8e7, .02}, {TEXT("mem_dirty"), 5e4, 1},
    {TEXT("mem_mapped"), 8e5, .01}, {TEXT("mem_shared"), 2e5, .01}, {TEXT("mem_slab"), 2e6, .01},
    {TEXT("mem_sreclaimable"), 1e6, .01}, {TEXT("mem_kernelstack"), 2e4, .01},
    {TEXT("mem_pagetables"), 2e5, .01}, {TEXT("mem_anon_hugepages"), 6e7, .02},
    {TEXT("mem_writeback"), 100, 1}, {TEXT("mem_locked"), 2e4, 0}, {TEXT("mem_total"), 2.6e8, 0},
    {TEXT("mem_vmalloc_total"), 34359738367, 0}, {TEXT("mem_direct_mapped_4k"), 2e5, 0},
    {TEXT("mem_direct_mapped_2m"), 2e7, 0}, {TEXT("mem_direct_mapped_1g"), 2.4e8, 0},
    {TEXT("mem_hugepages_size"), 2048, 0}, {TEXT("mem_shared_hugepages"), 0, 0},
    {TEXT("swap_total"), 0, 0}, {TEXT("swap_free"), 0, 0}};
static const Text PERCENT = TEXT(",unit=Percent"), KB = TEXT(",unit=kB"), NO_UNIT = TEXT("");
static const Text NODE = TEXT(",type=node");

static Text hwthreads[HWTHREADS], sockets[SOCKETS], host, timestamp;
static char body[1 << 17], *end;

static void fail(const char *cause) {
    fprintf(stderr, "collectors: %s\n", cause);
    exit(1);
}

static Text text(const char *format, long number) {
    Text made;
    made.length = snprintf(made.bytes, sizeof made.bytes, format, number);
    return made;
}

// From 0 to 1, by SplitMix64.
static double uniform(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (double)((z ^ z >> 31) >> 11) / (1ull << 53);
}

static double around(uint64_t *state, double usual, double spread) {
    return usual * (1 + spread * (uniform(state) - uniform(state)));
}

static void put(const char *bytes, size_t length) {
    memcpy(end, bytes, length);
    end += length;
}

static void put_text(const Text *text) {
    memcpy(end, text->bytes, sizeof text->bytes);
    end += text->length;
}

// Go prints as many digits as a double has. With `decimals` below 0, so does this.
static void put_number(double value, int decimals) {
    static const double TENS[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7, 1e8,
                                  1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16};
    if (decimals < 0 && value == (int64_t)value) decimals = 0;
    if (decimals < 0) for (decimals = 16; decimals > 0 && value >= TENS[17 - decimals];) decimals--;
    char digits[24], *first = digits + sizeof digits;
    for (uint64_t rest = value * TENS[decimals] + .5; rest || decimals >= 0; rest /= 10) {
        *--first = '0' + rest % 10;
        if (--decimals == 0) *--first = '.';
    }
    put(first, digits + sizeof digits - first);
}

static void begin_line(const Text *name, const Text *scope, const Text *unit) {
    put_text(name), put_text(&host), put_text(scope), put_text(unit), PUT(" value=");
}

static void line(const Text *name, const Text *scope, const Text *unit, double value, int decimals) {
    begin_line(name, scope, unit), put_number(value, decimals), put_text(&timestamp);
}

// They come out of a Go map, so their order changes.
static void cpu_lines(uint64_t *random, const Text *scope, const int *ticks, double seconds) {
    int first = uniform(random) * COUNT(CPU), stride = 1 + uniform(random) * (COUNT(CPU) - 1);
    for (int i = 0; i < COUNT(CPU); i++) {
        int which = (first + i * stride) % COUNT(CPU);
        line(&CPU[which], scope, &PERCENT, ticks[which] / seconds, -1);
    }
}

static void make_body(int node, long time) {
    uint64_t random = time * MOST_NODES + node, work = time / 2700 * MOST_NODES + node / 4;
    // Neighbours do alike for three quarters of an hour, and a fifth leave most cores idle.
    int busy = uniform(&work) < .8 ? HWTHREADS : uniform(&work) * 8;
    double intensity = .2 + uniform(&work), seconds = around(&random, 60, 1e-4);
    host = text(",hostname=n%05ld", node), timestamp = text(" %ld\n", time), end = body;

    for (int i = 0; i < COUNT(LOADS); i++)
        line(&LOADS[i], &NODE, &NO_UNIT, around(&random, busy + .1, .05), 2);
    double tasks[] = {busy + 1, around(&random, 700, .01), HWTHREADS};
    for (int i = 0; i < COUNT(TASKS); i++) {
        begin_line(&TASKS[i], &NODE, &NO_UNIT), put_number(tasks[i], 0);
        PUT("i"), put_text(&timestamp);
    }
    int all[COUNT(CPU)] = {0};
    for (int id = 0; id < HWTHREADS; id++) {
        int user = id < busy ? around(&random, 5700, .03) : uniform(&random) * 10;
        int system = uniform(&random) * (id < busy ? 100 : 10);
        int wait = uniform(&random) * 3, softirq = uniform(&random) * 5;
        int used = user + system + wait + softirq;
        int ticks[COUNT(CPU)] = {user, system, wait, softirq, 6000 - used, used};
        cpu_lines(&random, &hwthreads[id], ticks, seconds);
        for (int i = 0; i < COUNT(CPU); i++) all[i] += ticks[i];
    }
    cpu_lines(&random, &NODE, all, seconds);
    for (int i = 0; i < COUNT(MEMORY); i++) {
        double size = MEMORY[i].size * (MEMORY[i].spread ? intensity : 1);
        line(&MEMORY[i].name, &NODE, &KB, around(&random, size, MEMORY[i].spread), 0);
    }
    for (int i = 0; i < COUNT(COUNTERS); i++)
        for (int id = 0; id < HWTHREADS; id++) {
            double usual[] = {id < busy ? 8 * intensity : .01, id < busy ? 2 * intensity : .3, 2400};
            line(&COUNTERS[i], &hwthreads[id], &NO_UNIT, around(&random, usual[i], .05), -1);
        }
    for (int i = 0; i < COUNT(BY_SOCKET); i++)
        for (int id = 0; id < SOCKETS; id++)
            line(&BY_SOCKET[i], &sockets[id], &NO_UNIT, around(&random, 40 + busy * 3, .1), -1);
    for (int i = 0; i < COUNT(RATES); i++)
        line(&RATES[i], &NODE, &NO_UNIT, around(&random, 1e8 * intensity, .5), -1);
}

static int connections[MOST_NODES], port;
static const char *path, *authorization;

static int connection_of(int node) {
    char next;
    int *connection = &connections[node], yes = 1;
    if (*connection && recv(*connection, &next, 1, MSG_PEEK | MSG_DONTWAIT) < 0) return *connection;
    if (*connection) close(*connection);
    struct sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    *connection = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(*connection, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    if (connect(*connection, (struct sockaddr *)&server, sizeof server)) fail("cannot connect");
    return *connection;
}

static void post(int node) {
    char head[2048];
    int length = snprintf(head, sizeof head,
                          "POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: Go-http-client/1.1\r\n"
                          "Content-Length: %td\r\nAuthorization: %s\r\nAccept-Encoding: gzip\r\n\r\n",
                          path, end - body, authorization);
    struct iovec parts[] = {{head, length}, {body, end - body}};
    if (writev(connection_of(node), parts, 2) != length + (end - body)) fail("cannot send");
}

static void await_answer(int node) {
    char answer[4096] = "";
    for (size_t length = 0; !strstr(answer, "\r\n\r\n");) {
        ssize_t more = read(connections[node], answer + length, sizeof answer - 1 - length);
        if (more <= 0) fail("no answer");
        length += more;
    }
    if (strncmp(answer, "HTTP/1.1 20", 11)) fail(answer);
}

int main(int count, char **arguments) {
    if (count != 5) fail("usage: collectors PORT PATH AUTHORIZATION UNDER_WAY");
    port = atoi(arguments[1]), path = arguments[2], authorization = arguments[3];
    int under_way = atoi(arguments[4]), first, nodes;
    for (int id = 0; id < HWTHREADS; id++) hwthreads[id] = text(",type=hwthread,type-id=%ld", id);
    for (int id = 0; id < SOCKETS; id++) sockets[id] = text(",type=socket,type-id=%ld", id);
    for (long time; scanf("%d %d %ld", &first, &nodes, &time) == 3;) {
        if (first < 0 || first + nodes > MOST_NODES) fail("there is no such node");
        // In no order of their names, as real nodes come. The factor is a prime.
#define NTH(i) (first + (int)((i) * 100003L % nodes))
        for (int i = 0; i < nodes + under_way; i++) {
            if (i < nodes) make_body(NTH(i), time);
            if (port && i >= under_way) await_answer(NTH(i - under_way));
            if (i < nodes) port ? post(NTH(i)) : (void)fwrite(body, 1, end - body, stdout);
        }
        puts("done");
        fflush(stdout);
    }
}
