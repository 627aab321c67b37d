/* spin SECONDS SLEEPERS: uses that much CPU time beside so many idle children.
 *
 * It prints exactly how much it used, theirs included.
 */
#include "../accuracy/programs/busy.h"
#include <sys/resource.h>
#include <sys/wait.h>

static double seconds(struct timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

int main(int argc, char **argv) {
    int ends[2];
    require(argc == 3 && pipe(ends) == 0, "usage");
    for (int i = 0; i < atoi(argv[2]); i++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            close(ends[1]);
            _exit(read(ends[0], &i, 1));
        }
    }
    work(atof(argv[1]));
    close(ends[1]);
    while (wait(NULL) > 0) {}

    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    double theirs = seconds(children.ru_utime) + seconds(children.ru_stime);
    printf("%.6f\n", read_clock(CLOCK_PROCESS_CPUTIME_ID) + theirs);
}
