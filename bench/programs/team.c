/* team THREADS: that many threads, the main one included, until the process is ended.
 *
 * Each wakes once a second, so that the agent can pass over none as asleep. The main one works
 * first, long enough for the agent to list it and to read its libraries.
 */
#include "../accuracy/programs/busy.h"
#include <pthread.h>

static void *stir(void *unused) {
    for (rest(drand48());; rest(1)) {}
    return unused;
}

int main(int argc, char **argv) {
    require(argc == 2, "usage");
    work(0.07);
    pthread_t thread;
    for (int i = 1; i < atoi(argv[1]); i++)
        require(pthread_create(&thread, NULL, stir, NULL) == 0, "pthread_create");
    stir(NULL);
}
