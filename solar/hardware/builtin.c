/* Finds a spec among the built-in ones, or estimates one from them. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "einsum/support/files.h"
#include "solar/hardware/builtin.h"
#include "solar/hardware/spec.h"

static Hardware *parse_builtin(Arena *arena, const BuiltinSpec *spec)
{
    const char *path = arena_printf(arena, "hwspecs/%s.json", spec->name);
    Diag diag = diag_to_stderr();
    Hardware *hardware =
        hardware_parse(arena, source_from_text(arena, path, spec->text, strlen(spec->text)), &diag);
    INVARIANT(hardware);
    return hardware;
}

Hardware **hardware_all(Arena *arena)
{
    Hardware **all = NULL;
    int count = 0;
    for (const BuiltinSpec *spec = builtin_specs; spec->name; spec++)
        ARENA_PUSH(arena, all, count, parse_builtin(arena, spec));
    ARENA_PUSH(arena, all, count, NULL);
    return all;
}

/* Ignores case, spaces, hyphens and underscores. */
static bool same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " -_");
        b += strspn(b, " -_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

static bool among(WordList names, const char *name)
{
    for (int i = 0; i < names.count; i++)
        if (same_name(names.items[i], name))
            return true;
    return false;
}

static void report_unknown(const char *name, Diag *diag)
{
    Text known = {0};
    NearMiss miss = {.word = name};
    for (const BuiltinSpec *spec = builtin_specs; spec->name; spec++) {
        text_printf(&known, "%s%s", known.length ? ", " : "", spec->name);
        near_miss_offer(&miss, spec->name);
    }
    diag_error(diag, NOWHERE, "unknown GPU '%s'; give a spec file or one of: %s", name,
               text_string(&known));
    diag_near_miss(diag, &miss);
    text_free(&known);
}

Hardware *hardware_load(Arena *arena, const char *name, Diag *diag)
{
    for (const BuiltinSpec *spec = builtin_specs; spec->name; spec++)
        if (same_name(spec->name, name))
            return parse_builtin(arena, spec);
    if (strchr(name, '/') || path_has_suffix(name, ".json") || path_is_file(name)) {
        const Source *source = source_read(arena, name, diag);
        return source ? hardware_parse(arena, source, diag) : NULL;
    }
    for (Hardware **hardware = hardware_all(arena); *hardware; hardware++)
        if (among((*hardware)->aliases, name) || among((*hardware)->device_names, name))
            return *hardware;
    report_unknown(name, diag);
    return NULL;
}

Hardware *hardware_for_device(Arena *arena, const char *device_name)
{
    for (Hardware **hardware = hardware_all(arena); *hardware; hardware++)
        if (words_have((*hardware)->device_names, device_name))
            return *hardware;
    return NULL;
}

/* Raises each rate to that of the specs whose compute capability starts with prefix. Returns
 * whether there was one. */
static bool take_rates(Hardware *estimate, Hardware **all, const char *prefix)
{
    bool found = false;
    for (; *all; all++) {
        const char *capability = (*all)->compute_capability;
        if (!capability || strncmp(capability, prefix, strlen(prefix)) != 0)
            continue;
        found = true;
        for (MathUnit unit = 0; unit < UNIT_COUNT; unit++)
            estimate->per_clock[unit] = fmax(estimate->per_clock[unit], (*all)->per_clock[unit]);
    }
    return found;
}

Hardware *hardware_estimate(Arena *arena, const char *device_name, int major, int minor,
                            int64_t sms, double clock_mhz, double dram_gb_per_s, int64_t l2_bytes)
{
    Hardware *estimate = ARENA_NEW(arena, Hardware);
    *estimate = (Hardware){.name = arena_printf(arena, "%s (estimate)", device_name),
                           .title = arena_strdup(arena, device_name),
                           .estimate = true,
                           .sms = sms,
                           .dram_gb_per_s = dram_gb_per_s,
                           .l2_bytes = l2_bytes,
                           .clock_mhz = clock_mhz,
                           .compute_capability = arena_printf(arena, "%d.%d", major, minor)};
    Hardware **all = hardware_all(arena);
    if (take_rates(estimate, all, estimate->compute_capability))
        return estimate;
    /* No older SM passes those of 8.x, and a new one may double the rates of the last. */
    take_rates(estimate, all, major <= 8 ? "8." : "");
    for (MathUnit unit = 0; major > 8 && unit < UNIT_COUNT; unit++)
        estimate->per_clock[unit] *= 2;
    return estimate;
}
