/* A workload is counted and priced once, however many traces it has. */
#include "runtime/suite/bounds.h"

#include "einsum/support/table.h"
#include "runtime/judge/hardware.h"
#include "runtime/report/trace.h"
#include "solar/bounder/bounder.h"

/* A device at a clock, and under a protocol. */
typedef struct DeviceRoof {
    const Roof *roof;
    const char *fault; /* Why there is no roof. */
} DeviceRoof;

typedef struct Priced {
    bool expected;
    const WorkloadBound *bound; /* NULL until it is priced. */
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

/* Clocks that were not locked may have gone as high as the spec knows. */
static double highest_clock(const Hardware *hardware)
{
    double mhz = hardware->clock_mhz;
    for (int i = 0; i < hardware->nclocks; i++)
        mhz = fmax(mhz, hardware->clocks[i].mhz);
    return mhz;
}

static DeviceRoof find_roof(const TraceBounds *bounds, const char *device, double mhz, bool locked,
                            const char *protocol)
{
    Arena *arena = bounds->arena;
    const Hardware *hardware = bounds->given ? bounds->given : hardware_for_device(arena, device);
    if (!hardware)
        return (DeviceRoof){
            .fault = arena_printf(arena, "there is no spec for '%s': give --hw", device)};
    if (!hardware_is_for(hardware, device))
        return (DeviceRoof){
            .fault = arena_printf(arena, "the spec '%s' is not for '%s'", hardware->name, device)};
    Diag collected = {0};
    if (bounds->clock)
        mhz = hardware_clock(hardware, bounds->clock, &collected);
    else if (mhz == 0)
        mhz = locked ? hardware->clock_mhz : highest_clock(hardware);
    const char *fault = diag_gist(arena, &collected);
    if (mhz == 0)
        return (DeviceRoof){.fault = fault};
    Roof *roof = roof_new(arena, hardware, mhz, bounds->precision);
    roof->writes_stay_in_l2 = protocol_switches(arena, protocol).clean_flush;
    return (DeviceRoof){.roof = roof};
}

static const DeviceRoof *roof_of(TraceBounds *bounds, const Trace *trace)
{
    const char *device = trace->device ? trace->device : "an unnamed device";
    double mhz = trace->clock_mhz >= 1 && trace->clock_mhz < 1e5 ? trace->clock_mhz : 0;
    const char *protocol = trace->protocol ? trace->protocol : "";
    char key[512];
    snprintf(key, sizeof key, "%g %d %s\n%s", mhz, trace->clocks_locked, device, protocol);
    DeviceRoof *device_roof = table_get(&bounds->roofs, key);
    if (!device_roof) {
        device_roof = ARENA_NEW(bounds->arena, DeviceRoof);
        *device_roof = find_roof(bounds, device, mhz, trace->clocks_locked, protocol);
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
    if (!priced->bound || priced->bound->roof != device_roof->roof) {
        Arena *scratch = arena_new();
        Diag collected = {0};
        const Cost *cost = bounder_cost(scratch, bounds->bounder, own->problem,
                                        &own->workloads.items[workload], &collected);
        priced->bound = workload_bound(bounds->arena, device_roof->roof, cost, &collected);
        arena_free(scratch);
    }
    if (priced->bound->counted) {
        trace_set_bound(trace, priced->bound);
        return NULL;
    }
    const char *gist = log_gist(bounds->arena, priced->bound->why_not);
    return arena_printf(bounds->arena, "no bound: %s", gist ? gist : "it cannot be counted");
}
