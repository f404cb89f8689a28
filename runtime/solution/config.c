/* Unlike the benchmark's other files, this one admits no unknown key and converts no value. */
#include "runtime/solution/config.h"

#include <string.h>

#include "einsum/support/json.h"

enum { MOST_CALLS = 1000000 };

static void refuse_unknown_keys(const Json *json, Diag *diag)
{
    static const char *const keys[] = {"warmup_runs", "iterations", "seed", "lock_clocks",
                                       "benchmark_reference"};
    JSON_EACH (item, json) {
        NearMiss miss = {.word = item->key};
        bool known = false;
        for (int i = 0; i < COUNT_OF(keys); i++) {
            known |= strcmp(item->key, keys[i]) == 0;
            near_miss_offer(&miss, keys[i]);
        }
        if (!known) {
            diag_error(diag, item->span, "unknown setting '%s'", item->key);
            diag_near_miss(diag, &miss);
        }
    }
}

static void read_count(const Json *json, const char *key, int least, int *count, Diag *diag)
{
    const Json *item = json_optional(json, key, JSON_INTEGER, diag);
    if (item && (item->integer < least || item->integer > MOST_CALLS))
        diag_error(diag, item->span, "'%s' must be from %d to %d", key, least, MOST_CALLS);
    else if (item)
        *count = (int)item->integer;
}

bool config_read(Arena *arena, const char *path, Config *config, Diag *diag)
{
    int failures = diag_failures(diag);
    const Json *json = json_read(arena, path, diag);
    if (!json || !json_expect(json, JSON_OBJECT, diag))
        return false;
    refuse_unknown_keys(json, diag);
    read_count(json, "warmup_runs", 0, &config->warmup_runs, diag);
    read_count(json, "iterations", 1, &config->iterations, diag);
    const Json *lock = json_optional(json, "lock_clocks", JSON_BOOL, diag);
    const Json *reference = json_optional(json, "benchmark_reference", JSON_BOOL, diag);
    config->lock_clocks = lock && lock->integer;
    config->no_baseline = reference && !reference->integer;
    json_optional(json, "seed", JSON_INTEGER, diag); /* Not used: it would make inputs known. */
    return diag_failures(diag) == failures;
}
