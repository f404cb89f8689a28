/* A cost as JSON, for the cache. */
#pragma once

#include "einsum/support/json.h"
#include "solar/count/cost.h"

void cost_put_json(Text *out, const Cost *cost);
/* Its operations are placed in file. It borrows from both. */
Cost *cost_from_json(Arena *arena, const Json *json, const char *file);
