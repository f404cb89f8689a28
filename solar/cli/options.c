/* Options may stand before, between and after the problems. */
#include "solar/cli/options.h"

#include <string.h>

#include "solar/hardware/roofline.h"
#include "solar/report/dot.h"

static const char introduction[] =
    "usage: solarc [verify] PROBLEM... [OPTION]...\n"
    "Prints the speed-of-light bound of each workload: a time that no kernel can beat.\n"
    "\n"
    "A PROBLEM is a .ein file, a folder with problem.ein or definition.json, a FlashInfer-Bench\n"
    "definition, a KernelBench .py file, or a tree of these. A PyTorch reference is code, and is\n"
    "run. 'verify' checks its lowering against PyTorch on small inputs, and prints no bound.\n";

/* Flags that are no field of Options as they stand. */
typedef struct RawOptions {
    bool verify, list_hardware, version, json, csv, no_ops;
    const char *precision, *emit, *opaque;
    WordList defines, workloads;
} RawOptions;

static Action action_of(const RawOptions *raw, bool dot)
{
    if (raw->version)
        return ACTION_VERSION;
    if (raw->list_hardware)
        return ACTION_LIST_HARDWARE;
    if (raw->emit || dot)
        return ACTION_EMIT;
    return raw->verify ? ACTION_VERIFY : ACTION_BOUND;
}

static void read_raw(Arena *arena, const RawOptions *raw, Options *options, Diag *diag)
{
    options->action = action_of(raw, options->dot);
    options->form = raw->json ? FORM_JSON : raw->csv ? FORM_CSV : FORM_TEXT;
    options->ops = (options->ops || raw->json) && !raw->no_ops;
    options->workloads = raw->workloads.count ? raw->workloads.items[0] : NULL;
    if (raw->json && raw->csv)
        diag_error(diag, NOWHERE, "give only one of --json and --csv");
    if (raw->workloads.count > 1)
        diag_error(diag, NOWHERE, "give --workload only once");
    if (raw->emit && strcmp(raw->emit, "ein") != 0)
        diag_error(diag, NOWHERE, "cannot emit '%s'; give --emit ein", raw->emit);
    if (raw->precision)
        precision_parse(raw->precision, &options->precision, diag);
    options->opaque = raw->opaque && strcmp(raw->opaque, "bytes") == 0;
    if (raw->opaque && !options->opaque && strcmp(raw->opaque, "refuse") != 0)
        diag_error(diag, NOWHERE, "--opaque takes 'refuse' or 'bytes', not '%s'", raw->opaque);
    options->ndefines = raw->defines.count;
    options->defines = ARENA_ARRAY(arena, Define, options->ndefines);
    for (int i = 0; i < options->ndefines; i++)
        define_parse(arena, raw->defines.items[i], &options->defines[i], diag);
}

static void check_combination(const Options *options, Diag *diag)
{
    if (options->action <= ACTION_EMIT && options->npaths == 0)
        diag_error(diag, NOWHERE, "no problem given");
    if (options->action == ACTION_VERIFY && options->form == FORM_CSV)
        diag_error(diag, NOWHERE, "verify prints text or JSON, not CSV");
    if (options->action == ACTION_EMIT && options->form != FORM_TEXT)
        diag_error(diag, NOWHERE, "%s, not JSON or CSV",
                   options->dot ? "--dot prints a graph" : "--emit prints einsum text");
    if (options->html && options->action != ACTION_BOUND && options->action != ACTION_VERSION)
        diag_error(diag, NOWHERE, "--html shows bounds, so it takes no other action");
    if (options->picture && !options->dot)
        diag_error(diag, NOWHERE, "-o names the picture of --dot; redirect other output");
    else if (options->picture && !dot_format(options->picture))
        diag_error(diag, NOWHERE, "-o takes a name that ends in .svg, .png, .pdf or .dot");
    if (options->action == ACTION_LIST_HARDWARE && (options->npaths || options->form == FORM_CSV))
        diag_error(diag, NOWHERE, "--list-hw takes no problem and prints no CSV");
    if (options->action == ACTION_LIST_HARDWARE && options->clock && !options->hardware)
        diag_error(diag, NOWHERE, "with --list-hw, --clock needs --hw");
}

int options_parse(Arena *arena, int argc, char **argv, Options *o, Diag *diag)
{
    *o = (Options){0};
    RawOptions raw = {.verify = argc > 1 && strcmp(argv[1], "verify") == 0};
    const FlagSpec flags[] = {
        {.help = "Workloads:"},
        {"workload", 0, TAKES_TEXTS, &raw.workloads, "FILE",
         "read these in place of the problem's own workload.jsonl"},
        {NULL, 'D', TAKES_TEXTS, &raw.defines, "DIM=N[,N...]",
         "set a dim in every workload; several values make a sweep"},
        {"backward", 0, TAKES_NOTHING, &o->backward, NULL,
         "bound the gradient of a PyTorch reference"},
        {"opaque", 0, TAKES_TEXT, &raw.opaque, "MODE",
         "at an operator that cannot be traced: refuse (default), or count the bytes proved "
         "(bytes)"},
        {.help = "Hardware:"},
        {"hw", 0, TAKES_TEXT, &o->hardware, "NAME|FILE",
         "a built-in spec or your own (default: " DEFAULT_HARDWARE ")"},
        {"clock", 0, TAKES_TEXT, &o->clock, "NAME|MHZ",
         "one of the spec's named clocks, or a frequency"},
        {"precision", 0, TAKES_TEXT, &raw.precision, "P",
         "price fp32 products at the 16-bit (default), TF32 (tf32) or vector rate (strict)"},
        {"list-hw", 0, TAKES_NOTHING, &raw.list_hardware, NULL,
         "list the built-in specs; with --hw, show one with its sources"},
        {.help = "Output:"},
        {"ops", 0, TAKES_NOTHING, &o->ops, NULL, "add a row for each operation and tensor"},
        {"json", 0, TAKES_NOTHING, &raw.json, NULL, "print a line of JSON for each workload"},
        {"no-ops", 0, TAKES_NOTHING, &raw.no_ops, NULL, "leave the operations out of the JSON"},
        {"csv", 0, TAKES_NOTHING, &raw.csv, NULL,
         "print a row for each workload, or with --ops each operation"},
        {"emit", 0, TAKES_TEXT, &raw.emit, "ein",
         "print the checked problem as einsum text, and no bound"},
        {"html", 0, TAKES_TEXT, &o->html, "FILE",
         "also write a page with the roofline chart and all tables"},
        {"dot", 0, TAKES_NOTHING, &o->dot, NULL,
         "print the einsum graph for Graphviz, and no bound"},
        {NULL, 'o', TAKES_TEXT, &o->picture, "FILE",
         "with --dot: draw it as .svg, .png or .pdf, or save it as .dot"},
        {"version", 0, TAKES_NOTHING, &raw.version, NULL, "print the version"},
    };
    Usage usage = {
        introduction,
        "Exit status: 0 all bounded, 1 wrong input, 2 wrong usage, 3 valid but not countable.\n",
        flags, COUNT_OF(flags)};
    WordList paths;
    int status = flags_read(arena, &usage, argc - raw.verify, argv + raw.verify, &paths, diag);
    if (status != FLAGS_READ)
        return status;
    o->npaths = paths.count;
    o->paths = paths.items;
    int failures = diag_failures(diag);
    read_raw(arena, &raw, o, diag);
    if (diag_failures(diag) == failures)
        check_combination(o, diag);
    return diag_failures(diag) == failures ? FLAGS_READ : EXIT_USAGE;
}
