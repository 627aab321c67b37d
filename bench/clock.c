// Preloaded into one process, it gives it the time of day that stands in the file $CLOCK_FILE, as
// 8 bytes of Unix seconds. The machine's clock stays as it is.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static int (*real_gettime)(clockid_t, struct timespec *);
static const volatile int64_t *seconds;

__attribute__((constructor)) static void open_clock(void) {
    real_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    int file = open(getenv("CLOCK_FILE"), O_RDONLY | O_CLOEXEC);
    seconds = mmap(NULL, sizeof *seconds, PROT_READ, MAP_SHARED, file, 0);
    if (seconds == MAP_FAILED) abort();
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_REALTIME) return real_gettime(clock, time);
    *time = (struct timespec){.tv_sec = *seconds};
    return 0;
}
