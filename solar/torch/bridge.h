/* The Python process that traces (einsum/bridge/server.py), and the folder shared with it. */
#pragma once

#include "einsum/support/json.h"

typedef struct Bridge Bridge;

/* $SOL_PYTHON, else python3 or python on PATH; NULL if there is none. */
const char *bridge_python(Arena *arena);
/* For einsum/bridge/bytecode.py; empty if there is no cache. */
const char *bridge_bytecode_folder(Arena *arena);
/* How many jobs run side by side. */
int bridge_processes(void);

/* Starts Python without waiting for it. If that fails, each bridge_answer says why. */
Bridge *bridge_open(bool many_problems);
void bridge_close(Bridge *bridge);

/* Queues a request_job and returns its number. */
int bridge_submit(Bridge *bridge, const char *request);
/* Waits at most so long for bridge_answer to have no need to. */
bool bridge_is_ready(Bridge *bridge, int job, int workload, int wait_ms);
/* The graph of a job's workload, which can be taken once. Reports a fault at its line of the
 * reference and returns NULL. */
const Json *bridge_answer(Arena *arena, Bridge *bridge, int job, int workload,
                          const Source *reference, Diag *diag);
/* The files that come with an answer have this path and a suffix. */
const char *bridge_answer_path(Arena *arena, const Bridge *bridge, int job, int workload);
