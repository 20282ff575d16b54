// Does nothing for longer than `tilescope run` waits for a frame.
#include <unistd.h>

int main(void) { return sleep(4); }
