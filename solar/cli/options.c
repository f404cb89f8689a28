/* Options may stand before, between and after the problems. */
#include "solar/cli/options.h"

#include <getopt.h>
#include <string.h>

#include "solar/hardware/roofline.h"
#include "solar/report/dot.h"

const char solarc_help[] =
    "usage: solarc [verify] PROBLEM... [OPTION]...\n"
    "Prints the speed-of-light bound of each workload: a time that no kernel can beat.\n"
    "\n"
    "A PROBLEM is a .ein file, a folder with problem.ein or definition.json, a FlashInfer-Bench\n"
    "definition, a KernelBench .py file, or a tree of these. A PyTorch reference is code, and is\n"
    "run. 'verify' checks its lowering against PyTorch on small inputs, and prints no bound.\n"
    "\n"
    "Workloads:\n"
    "  --workload FILE    read these in place of the problem's own workload.jsonl\n"
    "  -D DIM=N[,N...]    set a dim in every workload; several values make a sweep\n"
    "  --backward         bound the gradient of a PyTorch reference\n"
    "Hardware:\n"
    "  --hw NAME|FILE     a built-in spec or your own (default: " DEFAULT_HARDWARE ")\n"
    "  --clock NAME|MHZ   one of the spec's named clocks, or a frequency\n"
    "  --precision P      price fp32 products at the 16-bit tensor rate (default),\n"
    "                     the TF32 rate (tf32) or the vector rate (strict)\n"
    "  --list-hw          list the built-in specs; with --hw, show one with its sources\n"
    "Output:\n"
    "  --ops              add a row for each operation and tensor\n"
    "  --json             print a line of JSON for each workload\n"
    "  --no-ops           leave the operations out of the JSON\n"
    "  --csv              print a row for each workload, or with --ops each operation\n"
    "  --emit ein         print the checked problem as einsum text, and no bound\n"
    "  --html FILE        also write a page with the roofline chart and all tables\n"
    "  --dot              print the einsum graph for Graphviz, and no bound\n"
    "  -o FILE            with --dot: draw it as .svg, .png or .pdf, or save it as .dot\n"
    "  -h, --help         print this help\n"
    "  --version          print the version\n"
    "\n"
    "Exit status: 0 all bounded, 1 wrong input, 2 wrong usage, 3 valid but not countable.\n";

enum {
    HW = 256,
    CLOCK,
    PRECISION,
    WORKLOAD,
    BACKWARD,
    LIST_HW,
    OPS,
    NO_OPS,
    JSON,
    CSV,
    EMIT,
    HTML,
    DOT,
    VERSION
};

static const struct option long_options[] = {
    {"hw", required_argument, NULL, HW},
    {"clock", required_argument, NULL, CLOCK},
    {"precision", required_argument, NULL, PRECISION},
    {"workload", required_argument, NULL, WORKLOAD},
    {"backward", no_argument, NULL, BACKWARD},
    {"list-hw", no_argument, NULL, LIST_HW},
    {"ops", no_argument, NULL, OPS},
    {"no-ops", no_argument, NULL, NO_OPS},
    {"json", no_argument, NULL, JSON},
    {"csv", no_argument, NULL, CSV},
    {"emit", required_argument, NULL, EMIT},
    {"html", required_argument, NULL, HTML},
    {"dot", no_argument, NULL, DOT},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

static void report_unknown(Arena *arena, const char *argument, Diag *diag)
{
    const char *name = arena_strndup(arena, argument, strcspn(argument, "="));
    if (optopt >= HW) {
        diag_error(diag, NOWHERE, "%s takes no value", name);
    } else if (optopt) {
        diag_error(diag, NOWHERE, "unknown option '-%c'", optopt);
    } else {
        diag_error(diag, NOWHERE, "unknown option '%s'", name);
        NearMiss miss = {.word = name};
        for (const struct option *option = long_options; option->name; option++)
            near_miss_offer(&miss, arena_printf(arena, "--%s", option->name));
        diag_near_miss(diag, &miss);
    }
}

static void choose_form(Options *options, Form form, Diag *diag)
{
    if (options->form != FORM_TEXT && options->form != form)
        diag_error(diag, NOWHERE, "give only one of --json and --csv");
    options->form = form;
}

/* Help and the version win over the other actions. */
static void choose_action(Options *options, Action action)
{
    options->action = action > options->action ? action : options->action;
}

static void take_value(Arena *arena, int option, Options *options, Diag *diag)
{
    Define define;
    switch (option) {
    case 'D':
        if (define_parse(arena, optarg, &define, diag))
            ARENA_PUSH(arena, options->defines, options->ndefines, define);
        break;
    case HW:
        options->hardware = optarg;
        break;
    case CLOCK:
        options->clock = optarg;
        break;
    case PRECISION:
        precision_parse(optarg, &options->precision, diag);
        break;
    case WORKLOAD:
        if (options->workloads)
            diag_error(diag, NOWHERE, "give --workload only once");
        options->workloads = optarg;
        break;
    case HTML:
        options->html = optarg;
        break;
    case 'o':
        options->picture = optarg;
        break;
    case DOT:
        options->dot = true;
        choose_action(options, ACTION_EMIT);
        break;
    case EMIT:
        if (strcmp(optarg, "ein") != 0)
            diag_error(diag, NOWHERE, "cannot emit '%s'; give --emit ein", optarg);
        choose_action(options, ACTION_EMIT);
        break;
    default:
        ARENA_PUSH(arena, options->paths, options->npaths, optarg);
    }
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
    if (options->html && options->action != ACTION_BOUND && options->action < ACTION_HELP)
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

bool options_parse(Arena *arena, int argc, char **argv, Options *options, Diag *diag)
{
    *options = (Options){0};
    int failures = diag_failures(diag), ops = 0;
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, "-:hD:o:", long_options, NULL)) != -1;) {
        if (option == '?')
            report_unknown(arena, argv[optind - 1], diag);
        else if (option == ':')
            diag_error(diag, NOWHERE, "%s needs a value", argv[optind - 1]);
        else if (option == OPS || option == NO_OPS)
            ops = option;
        else if (option == JSON || option == CSV)
            choose_form(options, option == JSON ? FORM_JSON : FORM_CSV, diag);
        else if (option == 'h' || option == VERSION)
            choose_action(options, option == 'h' ? ACTION_HELP : ACTION_VERSION);
        else if (option == BACKWARD)
            options->backward = true;
        else if (option == 1 && optind == 2 && strcmp(optarg, "verify") == 0)
            choose_action(options, ACTION_VERIFY);
        else if (option == LIST_HW)
            choose_action(options, ACTION_LIST_HARDWARE);
        else
            take_value(arena, option, options, diag);
    }
    for (int i = optind; i < argc; i++)
        ARENA_PUSH(arena, options->paths, options->npaths, argv[i]);
    options->ops = ops ? ops == OPS : options->form == FORM_JSON;
    if (diag_failures(diag) == failures)
        check_combination(options, diag);
    return diag_failures(diag) == failures;
}
