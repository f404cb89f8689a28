/* What the worker shares with the kernel that holds a stream. It lies in pinned host memory. */
#pragma once

typedef struct Hold {
    int released; /* By the host. */
    int expired;  /* The kernel gave up waiting. */
} Hold;
