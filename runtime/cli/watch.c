/* Polls, which also sees files that an editor replaces, and those on network file systems. */
#include "runtime/cli/watch.h"

#include <string.h>
#include <unistd.h>

#include "runtime/solution/toolchain.h"

enum { POLL_US = 25000 };

void files_await_change(WordList paths, Digest version)
{
    for (Digest last = version;;) {
        usleep(POLL_US);
        Digest now = files_version(paths);
        if (strcmp(now.hex, version.hex) != 0 && strcmp(now.hex, last.hex) == 0)
            return;
        last = now;
    }
}
