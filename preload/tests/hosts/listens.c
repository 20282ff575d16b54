// Asks for a socket of its own, and says whether it came.
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <tilescope.h>
#include <unistd.h>

int main(void) {
    tilescope_options options = {sizeof options, 0, "listen=own.sock"};
    tilescope_start(&options);
    for (int tries = 0; tries < 3000 && access("own.sock", F_OK) != 0; tries++) usleep(10000);
    puts(access("own.sock", F_OK) == 0 ? "listening" : "no socket");
    return 0;
}
