// Ways in which a program may use the functions' names, whatever the header does to make them fast.
#include <tilescope.h>

#ifndef TILESCOPE_INLINE_BLOCKS
#pragma weak tilescope_block_begin
#pragma weak tilescope_block_end
#endif

static int calls;

static void count(const char *name) { calls += name[0] == 'a'; }

static const struct {
    void (*tilescope_block_begin)(const char *name);
} table = {count};

#ifdef __x86_64__
__attribute__((target("general-regs-only")))
#endif
int main(void) {
    void (*volatile begin)(const char *name) = tilescope_block_begin;
    table.tilescope_block_begin("a");
    if (begin) {
        tilescope_block_begin("b");
        tilescope_block_end();
    }
    return calls != 1;
}
