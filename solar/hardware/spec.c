/* Reads a spec file. An unknown key is an error: a misspelt unit would otherwise be a missing unit,
 * and give a false bound. */
#include "solar/hardware/spec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/json.h"

const char *const unit_names[UNIT_COUNT] = {
    [UNIT_FP64] = "fp64", [UNIT_FP64_MATRIX] = "fp64_matrix",
    [UNIT_FP32] = "fp32", [UNIT_TF32] = "tf32",
    [UNIT_BF16] = "bf16", [UNIT_FP16] = "fp16",
    [UNIT_FP8] = "fp8",   [UNIT_INT8] = "int8",
    [UNIT_FP4] = "fp4",   [UNIT_SFU] = "sfu",
};

const char *const flow_names[FLOW_COUNT] = {"read", "copy", "write"};

/* Far beyond any device, and near enough that no product of figures overflows. */
static const double least_figure = 1e-6, largest_figure = 1e9;

typedef struct SpecReader {
    Arena *arena;
    Diag *diag;
    const Json *sources;
    Hardware *hardware;
} SpecReader;

static void check_keys(const Json *object, const char *const *known, int nknown, Diag *diag)
{
    JSON_EACH (member, object) {
        int i = 0;
        while (i < nknown && strcmp(member->key, known[i]) != 0)
            i++;
        if (i < nknown)
            continue;
        Text list = {0};
        NearMiss miss = {.word = member->key};
        for (i = 0; i < nknown; i++) {
            text_printf(&list, "%s%s", i ? ", " : "", known[i]);
            near_miss_offer(&miss, known[i]);
        }
        diag_error(diag, member->span, "unknown key '%s'; known here: %s", member->key,
                   text_string(&list));
        diag_near_miss(diag, &miss);
        text_free(&list);
    }
}

/* A bare number, or an object with its value and source. Returns 0 if json is NULL or wrong. */
static double read_figure(SpecReader *reader, const char *section, const Json *json)
{
    static const char *const keys[] = {"value", "source", "note", "doubtful"};
    if (!json)
        return 0;
    Figure figure = {.section = section, .name = json->key};
    const Json *value = json;
    if (json->kind == JSON_OBJECT) {
        check_keys(json, keys, COUNT_OF(keys), reader->diag);
        value = json_require(json, "value", JSON_REAL, reader->diag);
        const char *source = json_optional_text(json, "source", reader->diag);
        figure.source = source ? json_get_string(reader->sources, source, source) : NULL;
        figure.note = json_optional_text(json, "note", reader->diag);
        figure.doubtful = json_optional_text(json, "doubtful", reader->diag);
    }
    if (!value || !json_expect(value, JSON_REAL, reader->diag))
        return 0;
    if (!(value->real >= least_figure && value->real <= largest_figure)) {
        diag_error(reader->diag, value->span, "'%s' must lie between %g and %g", json->key,
                   least_figure, largest_figure);
        return 0;
    }
    figure.value = value->real;
    ARENA_PUSH(reader->arena, reader->hardware->figures, reader->hardware->nfigures, figure);
    return figure.value;
}

static const Json *needed(const SpecReader *reader, const Json *object, const char *key)
{
    const Json *member = json_get(object, key);
    return member ? member : json_require(object, key, JSON_REAL, reader->diag);
}

/* Reads the figures of an object whose keys are all among names. The one at required must be there,
 * unless that is -1. */
static void read_section(SpecReader *reader, const Json *section, const char *const *names,
                         int count, int required, double *values)
{
    if (!section)
        return;
    check_keys(section, names, count, reader->diag);
    for (int i = 0; i < count; i++)
        values[i] = read_figure(reader, section->key,
                                i == required ? needed(reader, section, names[i])
                                              : json_get(section, names[i]));
}

static void read_memory(SpecReader *reader, const Json *root)
{
    enum { BANDWIDTH, CAPACITY, L2, L3, SHARED, COUNT };
    static const char *const names[COUNT] = {"dram_gb_per_s", "dram_gb", "l2_mib", "l3_mib",
                                             "shared_kib_per_sm"};
    double values[COUNT] = {0};
    read_section(reader, json_require(root, "memory", JSON_OBJECT, reader->diag), names, COUNT,
                 BANDWIDTH, values);
    reader->hardware->dram_gb_per_s = values[BANDWIDTH];
    reader->hardware->l2_bytes = (int64_t)((values[L2] + values[L3]) * (1 << 20));
}

static bool is_reading(const Json *pair)
{
    if (pair->kind != JSON_ARRAY || pair->count != 2)
        return false;
    JSON_EACH (item, pair)
        if (!json_is(item, JSON_REAL) || !(item->real >= least_figure && item->real <= 1e18))
            return false;
    return true;
}

/* Pairs of an amount and a rate. At a rate of 1, per_us of the amount take a microsecond. */
static Curve read_curve(const SpecReader *reader, const Json *pairs, double per_us)
{
    Curve curve = {0};
    JSON_EACH (pair, pairs) {
        if (!is_reading(pair)) {
            diag_error(reader->diag, pair->span, "expected [size, rate], both above 0");
            break;
        }
        double amount = pair->items[0].real, rate = pair->items[1].real;
        if (curve.count && amount <= curve.readings[curve.count - 1].amount) {
            diag_error(reader->diag, pair->span, "the sizes of '%s' must rise", pairs->key);
            break;
        }
        ARENA_PUSH(reader->arena, curve.readings, curve.count, {amount, amount / (rate * per_us)});
    }
    return curve;
}

static void read_curves(const SpecReader *reader, const Json *section, const char *const *names,
                        int count, double per_us, Curve *curves)
{
    if (!section)
        return;
    check_keys(section, names, count, reader->diag);
    for (int i = 0; i < count; i++)
        curves[i] =
            read_curve(reader, json_optional(section, names[i], JSON_ARRAY, reader->diag), per_us);
}

static void read_attained(SpecReader *reader, const Json *root)
{
    static const char *const names[] = {"launch_us",     "gather_us",    "reduction_us",
                                        "exchange_us",   "dram_share",   "compute_share",
                                        "vector_tflops", "special_tops", "at_mhz",
                                        "gb_per_s",      "tflops",       "note"};
    Attained *a = &reader->hardware->attained;
    double *const figures[] = {&a->launch_us,     &a->gather_us,    &a->reduction_us,
                               &a->exchange_us,   &a->dram_share,   &a->compute_share,
                               &a->vector_tflops, &a->special_tops, &a->clock_mhz};
    const Json *section = json_optional(root, "attained", JSON_OBJECT, reader->diag);
    if (!section)
        return;
    check_keys(section, names, COUNT_OF(names), reader->diag);
    for (int i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = read_figure(reader, section->key, json_get(section, names[i]));
    if (a->dram_share > 1 || a->compute_share > 1)
        diag_error(reader->diag, section->span, "a share of the peak cannot pass 1");
    read_curves(reader, json_optional(section, "gb_per_s", JSON_OBJECT, reader->diag), flow_names,
                FLOW_COUNT, 1e3, a->flows);
    read_curves(reader, json_optional(section, "tflops", JSON_OBJECT, reader->diag), unit_names,
                UNIT_COUNT, 1e6, a->products);
}

static void read_clocks(SpecReader *reader, const Json *root)
{
    Hardware *hardware = reader->hardware;
    const Json *clocks = json_require(root, "clocks_mhz", JSON_OBJECT, reader->diag);
    const Json *chosen = json_optional(root, "default_clock", JSON_STRING, reader->diag);
    if (!clocks)
        return;
    JSON_EACH (clock, clocks) {
        double mhz = read_figure(reader, clocks->key, clock);
        ARENA_PUSH(reader->arena, hardware->clocks, hardware->nclocks, {clock->key, mhz});
        if (!chosen || strcmp(chosen->string, clock->key) == 0)
            hardware->clock_mhz = fmax(hardware->clock_mhz, mhz);
    }
    if (clocks->count == 0)
        diag_error(reader->diag, clocks->span, "'clocks_mhz' names no clock");
    else if (chosen && !json_get(clocks, chosen->string))
        diag_error(reader->diag, chosen->span, "'clocks_mhz' has no clock '%s'", chosen->string);
}

static WordList read_names(const SpecReader *reader, const Json *root, const char *key)
{
    WordList names = {0};
    const Json *list = json_optional(root, key, JSON_ARRAY, reader->diag);
    JSON_EACH (name, list)
        if (json_expect(name, JSON_STRING, reader->diag))
            words_add(reader->arena, &names, name->string);
    return names;
}

static void read_identity(const SpecReader *reader, const Json *root)
{
    Hardware *hardware = reader->hardware;
    hardware->name = json_optional_text(root, "name", reader->diag);
    if (!hardware->name)
        hardware->name = path_name(reader->arena, root->span.source->path);
    hardware->title = json_optional_text(root, "title", reader->diag);
    hardware->compute_capability = json_optional_text(root, "compute_capability", reader->diag);
    hardware->aliases = read_names(reader, root, "aliases");
    hardware->device_names = read_names(reader, root, "device_names");
    const Json *estimate = json_optional(root, "estimate", JSON_BOOL, reader->diag);
    hardware->estimate = estimate && estimate->integer;
}

Hardware *hardware_parse(Arena *arena, const Source *source, Diag *diag)
{
    int failures = diag_failures(diag);
    const Json *root = json_parse(arena, source, diag);
    if (!root || !json_expect(root, JSON_OBJECT, diag))
        return NULL;
    WordList keys = WORDS("name", "title", "aliases", "device_names", "compute_capability",
                          "estimate", "note", "sms", "flops_per_sm_clock", "memory", "clocks_mhz",
                          "default_clock", "attained", "sources");
    check_keys(root, keys.items, keys.count, diag);
    Hardware *hardware = ARENA_NEW(arena, Hardware);
    SpecReader reader = {arena, diag, json_optional(root, "sources", JSON_OBJECT, diag), hardware};
    read_identity(&reader, root);
    const Json *sms = needed(&reader, root, "sms");
    double count = read_figure(&reader, NULL, sms);
    hardware->sms = (int64_t)count;
    if (sms && count != floor(count))
        diag_error(diag, sms->span, "'sms' must be a whole number");
    read_section(&reader, json_require(root, "flops_per_sm_clock", JSON_OBJECT, diag), unit_names,
                 UNIT_COUNT, UNIT_FP32, hardware->per_clock);
    read_memory(&reader, root);
    read_clocks(&reader, root);
    read_attained(&reader, root);
    return diag_failures(diag) == failures ? hardware : NULL;
}

double hardware_clock(const Hardware *hardware, const char *clock, Diag *diag)
{
    if (!clock)
        return hardware->clock_mhz;
    for (int i = 0; i < hardware->nclocks; i++)
        if (strcasecmp(clock, hardware->clocks[i].name) == 0)
            return hardware->clocks[i].mhz;
    char *unit;
    double mhz = strtod(clock, &unit);
    unit += *unit == ' ';
    bool giga = strcasecmp(unit, "GHz") == 0;
    mhz *= giga ? 1000 : 1;
    /* A bare 1.5 is meant as GHz. Taking it as MHz would give a bound a thousand times too high. */
    if ((giga || !*unit || strcasecmp(unit, "MHz") == 0) && mhz >= 10 && mhz <= 1e6)
        return mhz;
    Text names = {0};
    for (int i = 0; i < hardware->nclocks; i++)
        text_printf(&names, "%s (%g), ", hardware->clocks[i].name, hardware->clocks[i].mhz);
    diag_error(diag, NOWHERE, "'%s' is no clock of %s; give %s%sa number of MHz from 10 to 1000000",
               clock, hardware->name, text_string(&names), names.length ? "or " : "");
    text_free(&names);
    return 0;
}

const Figure *hardware_figure(const Hardware *hardware, const char *name)
{
    for (int i = 0; i < hardware->nfigures; i++)
        if (strcmp(hardware->figures[i].name, name) == 0)
            return &hardware->figures[i];
    return NULL;
}
