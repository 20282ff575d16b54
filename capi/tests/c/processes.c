// Prints the processes on the GPU, through an array of a later release's longer struct.
#define _DEFAULT_SOURCE
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <tilescope.h>
#include <unistd.h>

int main(void) {
    static struct {
        tilescope_process known;
        double later;
    } list[3];
    list[0].known.size = sizeof *list;
    assert(tilescope_get_processes(NULL, 9) == 0 && tilescope_start(NULL));
    alarm(60);
    while (tilescope_get_processes(&list[0].known, 3) < 2 || !*list[0].known.name || !*list[1].known.name ||
           isnan(list[0].known.tiler_pct + list[1].known.tiler_pct))
        usleep(10000);
    for (int index = 0; index < 2; index++) {
        assert(list[index].later == 0 && isnan(list[index].known.fps));
        printf("%u %s %g\n", list[index].known.pid, list[index].known.name, list[index].known.tiler_pct);
    }
    list[1].known.pid = 0;
    assert(tilescope_get_processes(&list[0].known, 1) == 2 && list[1].known.pid == 0);
}
