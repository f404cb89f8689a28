/* What /proc says of processes. */
#pragma once

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

/* The next process, or 0 after the last. Start with *walk NULL, and go on to the end. */
static inline pid_t proc_next(DIR **walk)
{
    if (!*walk && !(*walk = opendir("/proc")))
        return 0;
    for (const struct dirent *entry; (entry = readdir(*walk));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(*walk);
    return 0;
}

/* The number after the key that opens a line of /proc/PID/FILE, or 0. A pid of 0 is ours. */
static inline int64_t proc_number(pid_t pid, const char *file, const char *key)
{
    char line[300];
    snprintf(line, sizeof line, "/proc/%s%.0d/%s", pid ? "" : "self", pid, file);
    FILE *stream = fopen(line, "re");
    int64_t number = 0;
    while (stream && !number && fgets(line, sizeof line, stream))
        if (strncmp(line, key, strlen(key)) == 0)
            number = strtoll(line + strlen(key), NULL, 0);
    if (stream)
        fclose(stream);
    return number;
}
