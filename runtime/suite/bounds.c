/* A workload is counted and priced once, however many traces it has. */
#include "runtime/suite/bounds.h"

#include "einsum/support/table.h"
#include "solar/bounder/bounder.h"
#include "solar/report/result.h"

/* A device at a clock, and under a kind of flush. */
typedef struct DeviceRoof {
    const Roof *roof;
    const char *fault; /* Why there is no roof. */
} DeviceRoof;

typedef struct Priced {
    const DeviceRoof *device_roof; /* NULL until it is priced. */
    bool expected;
    const char *fault, *basis, *bound_by;
    double sol_ms, compute_ms, memory_ms, attainable_ms, flops, bytes;
} Priced;

struct TraceBounds {
    Arena *arena;
    Survey survey;
    const Hardware *given;
    const char *clock;
    Precision precision;
    HashTable roofs;
    Bounder *bounder;
    Priced **priced; /* By subject and workload. */
};

TraceBounds *trace_bounds_new(Arena *arena, Survey survey, const char *hardware, const char *clock,
                              const char *precision, Diag *diag)
{
    TraceBounds *bounds = ARENA_NEW(arena, TraceBounds);
    *bounds = (TraceBounds){
        .arena = arena, .survey = survey, .clock = clock, .precision = PRECISION_UNSET};
    if ((hardware && !(bounds->given = hardware_load(arena, hardware, diag))) ||
        (precision && !precision_parse(precision, &bounds->precision, diag)))
        return NULL;
    bounds->bounder = bounder_open(arena, (BounderOptions){.progress = diag});
    bounds->priced = ARENA_ARRAY(arena, Priced *, survey.count);
    for (int i = 0; i < survey.count; i++)
        bounds->priced[i] = ARENA_ARRAY(arena, Priced, survey.subjects[i].workloads.count);
    return bounds;
}

static bool is_for(const Hardware *hardware, const char *device)
{
    bool listed = hardware->ndevice_names == 0;
    for (int i = 0; i < hardware->ndevice_names; i++)
        listed |= strcmp(hardware->device_names[i], device) == 0;
    return listed;
}

/* Clocks that were not locked may have gone as high as the spec knows. */
static double highest_clock(const Hardware *hardware)
{
    double mhz = hardware->clock_mhz;
    for (int i = 0; i < hardware->nclocks; i++)
        mhz = fmax(mhz, hardware->clocks[i].mhz);
    return mhz;
}

static DeviceRoof find_roof(const TraceBounds *bounds, const char *device, double mhz, bool locked,
                            bool clean)
{
    Arena *arena = bounds->arena;
    const Hardware *hardware = bounds->given ? bounds->given : hardware_for_device(arena, device);
    if (!hardware)
        return (DeviceRoof){
            .fault = arena_printf(arena, "there is no spec for '%s': give --hw", device)};
    if (!is_for(hardware, device))
        return (DeviceRoof){
            .fault = arena_printf(arena, "the spec '%s' is not for '%s'", hardware->name, device)};
    Diag collected = {0};
    if (bounds->clock)
        mhz = hardware_clock(hardware, bounds->clock, &collected);
    else if (mhz == 0)
        mhz = locked ? hardware->clock_mhz : highest_clock(hardware);
    const char *log = text_finish(&collected.log, arena);
    if (mhz == 0)
        return (DeviceRoof){.fault = log_gist(arena, log)};
    Roof *roof = roof_new(arena, hardware, mhz, bounds->precision);
    roof->writes_stay_in_l2 = clean;
    return (DeviceRoof){.roof = roof};
}

static const DeviceRoof *roof_of(TraceBounds *bounds, const Trace *trace)
{
    const char *device = trace->device ? trace->device : "an unnamed device";
    double mhz = trace->clock_mhz >= 1 && trace->clock_mhz < 1e5 ? trace->clock_mhz : 0;
    bool clean = trace->protocol && strstr(trace->protocol, "clean flush");
    char key[512];
    snprintf(key, sizeof key, "%g %d %d %s", mhz, trace->clocks_locked, clean, device);
    DeviceRoof *device_roof = table_get(&bounds->roofs, key);
    if (!device_roof) {
        device_roof = ARENA_NEW(bounds->arena, DeviceRoof);
        *device_roof = find_roof(bounds, device, mhz, trace->clocks_locked, clean);
        *table_slot(bounds->arena, &bounds->roofs, arena_strdup(bounds->arena, key)) = device_roof;
    }
    return device_roof;
}

void trace_bounds_expect(TraceBounds *bounds, int subject, int workload, const Trace *trace)
{
    const Subject *own = &bounds->survey.subjects[subject];
    Priced *priced = &bounds->priced[subject][workload];
    if (!own->problem->torch || priced->expected || !roof_of(bounds, trace)->roof)
        return;
    priced->expected = true;
    bounder_expect(bounds->bounder, own->problem,
                   &(WorkloadList){1, &own->workloads.items[workload]});
}

static Priced price(const TraceBounds *bounds, const Problem *problem, const Workload *workload,
                    const DeviceRoof *device_roof)
{
    Arena *scratch = arena_new();
    Diag collected = {0};
    const Cost *cost = bounder_cost(scratch, bounds->bounder, problem, workload, &collected);
    const char *log = text_finish(&collected.log, scratch);
    Priced priced = {.device_roof = device_roof};
    if (cost) {
        Result result = {problem->name, workload, cost, device_roof->roof,
                         roof_bound(scratch, device_roof->roof, cost)};
        priced.basis = basis_names[cost->basis];
        priced.bound_by = result_bound_by(&result);
        priced.sol_ms = result.bound.sol_ms;
        priced.compute_ms = result.bound.compute_ms;
        priced.memory_ms = result.bound.memory_ms;
        priced.attainable_ms = result.bound.attainable_ms;
        priced.flops = result_flops(&result);
        priced.bytes = result_bytes(&result);
    } else {
        const char *gist = log_gist(scratch, log);
        priced.fault =
            arena_printf(bounds->arena, "no bound: %s", gist ? gist : "it cannot be counted");
    }
    arena_free(scratch);
    return priced;
}

const char *trace_bounds_give(TraceBounds *bounds, int subject, int workload, Trace *trace)
{
    const Subject *own = &bounds->survey.subjects[subject];
    const DeviceRoof *device_roof = roof_of(bounds, trace);
    /* A run on a device without a spec made an estimate of it, which cannot be made again here. */
    if (!device_roof->roof && !bounds->given && !bounds->clock &&
        bounds->precision == PRECISION_UNSET && !isnan(trace->t_sol_ms))
        return NULL;
    trace->t_sol_ms = NAN;
    if (!device_roof->roof)
        return device_roof->fault;
    Priced *priced = &bounds->priced[subject][workload];
    if (priced->device_roof != device_roof)
        *priced = price(bounds, own->problem, &own->workloads.items[workload], device_roof);
    if (priced->fault)
        return priced->fault;
    trace->hardware = device_roof->roof->hardware->name;
    trace->estimated = device_roof->roof->hardware->estimate;
    trace->clock_mhz = device_roof->roof->clock_mhz;
    trace->basis = priced->basis;
    trace->bound_by = priced->bound_by;
    trace->t_sol_ms = priced->sol_ms;
    trace->t_compute_ms = priced->compute_ms;
    trace->t_memory_ms = priced->memory_ms;
    trace->t_attainable_ms = priced->attainable_ms;
    trace->flops = priced->flops;
    trace->bytes = priced->bytes;
    return NULL;
}
