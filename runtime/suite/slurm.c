/* Users' text goes into the scripts only between single quotes, and never on an #SBATCH line: the
 * options are arguments of sbatch. */
#include "runtime/suite/slurm.h"

#include <stdlib.h>
#include <strings.h>

#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "runtime/suite/ledger.h"

/* A line end is spelt so that what follows it cannot start a line, as #SBATCH must. */
static void put_word(Text *out, const char *word)
{
    text_puts(out, " '");
    for (; *word; word++) {
        if (*word == '\'')
            text_puts(out, "'\\''");
        else if (*word == '\n' || *word == '\r')
            text_puts(out, *word == '\n' ? "'$'\\n''" : "'$'\\r''");
        else
            text_putc(out, *word);
    }
    text_putc(out, '\'');
}

static const FileKind script_kind = {"a job script of solrun", "^#!/bin/bash\ncd '.*\nexec '"};

static void start_script(Arena *arena, Text *out, const char *command)
{
    text_puts(out, "#!/bin/bash\ncd");
    put_word(out, path_absolute(arena, "."));
    text_puts(out, " || exit\nexec");
    put_word(out, path_absolute(arena, "/proc/self/exe"));
    text_printf(out, " %s", command);
}

static const char *array_script(Arena *arena, const SlurmJob *submission, const char *output)
{
    Text text = {0};
    start_script(arena, &text, "suite");
    text_printf(&text, " --shard \"$SLURM_ARRAY_TASK_ID/%d\" -o", submission->nshards);
    put_word(&text, path_join(arena, output, "shards/"));
    text_printf(&text, "\"$SLURM_ARRAY_TASK_ID-of-%d\"", submission->nshards);
    for (int i = 0; i < submission->arguments.count; i++)
        put_word(&text, submission->arguments.items[i]);
    text_putc(&text, '\n');
    return text_finish(&text, arena);
}

static const char *merge_script(Arena *arena, const SlurmJob *submission, const char *output)
{
    Text text = {0};
    start_script(arena, &text, "merge -o");
    put_word(&text, output);
    put_word(&text, arena_printf(arena, "--name=%s", submission->name));
    put_word(&text, path_join(arena, output, "shards/"));
    text_printf(&text, "*-of-%d\n", submission->nshards);
    return text_finish(&text, arena);
}

/* Slurm expands % in the name of a log, and cannot be told to leave a backslash alone. */
static const char *log_flag(Arena *arena, const char *folder, const char *pattern)
{
    if (strchr(folder, '\\'))
        return "--output=/dev/null";
    Text text = {0};
    text_puts(&text, "--output=");
    for (; *folder; folder++)
        text_append(&text, *folder == '%' ? "%%" : folder, *folder == '%' ? 2 : 1);
    text_printf(&text, "/%s", pattern);
    return text_finish(&text, arena);
}

/* Whether a list such as "lscratch:10,gpu:a100:2" or "cpu=4,gres/gpu=1" has a GPU, or a share of
 * one. */
static bool lists_gpu(Arena *arena, const char *list)
{
    for (char *rest = arena_strdup(arena, list); rest;) {
        char *item = strsep(&rest, ",");
        item += strncmp(item, "gres/", 5) == 0 || strncmp(item, "gres:", 5) == 0 ? 5 : 0;
        if (words_have(WORDS("gpu", "mps", "shard"), strsep(&item, ":=")))
            return true;
    }
    return false;
}

/* The user's options, for the merge without those about GPUs and other generic resources. Slurm
 * heeds only the last --gres, so a shard's GPU is added to the user's. */
static void add_options(Arena *arena, WordList *argv, const SlurmJob *submission, bool array)
{
    WordList flags = submission->sbatch_flags;
    const char *gres = getenv("SBATCH_GRES");
    bool has_gpu =
        getenv("SBATCH_GPUS") || getenv("SBATCH_GPUS_PER_NODE") || getenv("SBATCH_GPUS_PER_TASK");
    for (int i = 0; i < flags.count; i++) {
        const char *flag = flags.items[i];
        bool letter = strncmp(flag, "-G", 2) == 0;
        const char *name = letter ? "--gpus" : arena_strndup(arena, flag, strcspn(flag, "="));
        const char *value = letter ? flag + 2 : flag + strlen(name) + (flag[strlen(name)] == '=');
        bool tres = strcmp(name, "--tres-per-task") == 0;
        bool about_gpus =
            strncmp(name, "--gres", 6) == 0 || (strncmp(name, "--", 2) == 0 && strstr(name, "gpu"));
        /* The value may be the next word. */
        bool split = (about_gpus || tres) && !*value && !strchr(flag, '=') && i + 1 < flags.count;
        value = split ? flags.items[++i] : value;
        bool asks = strncmp(name, "--gpus", 6) == 0 || (tres && lists_gpu(arena, value));
        has_gpu |= asks;
        if (strcmp(name, "--gres") == 0)
            gres = value;
        else if (array || !(about_gpus || asks))
            words_add_all(arena, argv, (WordList){1 + split, &flags.items[i - split]});
    }
    bool given = gres && *gres && strcasecmp(gres, "none") != 0;
    if (array && submission->gpu && !has_gpu && !(given && lists_gpu(arena, gres)))
        gres = given ? arena_printf(arena, "%s,gpu:1", gres) : "gpu:1";
    if (array && gres && *gres)
        words_add(arena, argv, arena_printf(arena, "--gres=%s", gres));
}

static void explain(const SlurmJob *submission, const ProcessResult *result, Diag *diag)
{
    if (result->end == PROCESS_NOT_STARTED)
        diag_note(diag, NOWHERE, "Debian's package slurm-client has it");
    else if (strcasestr(result->errors, "job array"))
        diag_note(
            diag, NOWHERE,
            "an array of %d shards needs Slurm's MaxArraySize to be above that (see `scontrol "
            "show config`): give --slurm a smaller number",
            submission->nshards);
    else if (strstr(result->errors, "MaxSubmitJob") || strstr(result->errors, "GrpSubmitJob"))
        diag_note(diag, NOWHERE,
                  "each of the %d shards, and the merge, counts toward your limit of queued jobs: "
                  "give --slurm a smaller number",
                  submission->nshards);
}

/* own is ended by NULL. Returns the job's id, or NULL after reporting. */
static const char *submit(Arena *arena, const SlurmJob *submission, const char *const *own,
                          bool array, const char *script, Diag *diag)
{
    WordList argv = {0};
    words_add_all(arena, &argv, WORDS("sbatch", "--parsable"));
    for (; *own; own++)
        words_add(arena, &argv, *own);
    add_options(arena, &argv, submission, array);
    words_add_all(arena, &argv, WORDS(script, NULL));
    ProcessResult result = process_run(arena, &(Command){.argv = argv.items});
    /* With --wait, sbatch exits as the job does. The id shows that it was taken. */
    size_t digits = strspn(result.output, "0123456789");
    if (digits)
        return arena_strndup(arena, result.output, digits);
    diag_error(diag, NOWHERE, "sbatch %s%s%s", result.summary, *result.errors ? ": " : "",
               arena_strndup(arena, result.errors, strcspn(result.errors, "\n")));
    explain(submission, &result, diag);
    return NULL;
}

bool slurm_submit(Arena *arena, const SlurmJob *submission, Diag *diag)
{
    if (!ledger_may_replace(arena, submission->output, SUMMARY_FILE, diag) ||
        !folder_make(path_join(arena, submission->output, "slurm"), diag))
        return false;
    const char *output = path_absolute(arena, submission->output);
    const char *folder = path_join(arena, output, "slurm");
    const char *paths[] = {path_join(arena, folder, "shard.sh"),
                           path_join(arena, folder, "merge.sh")};
    const char *scripts[] = {array_script(arena, submission, output),
                             merge_script(arena, submission, output)};
    for (int i = 0; i < COUNT_OF(paths); i++)
        if (!destination_check(paths[i], script_kind, diag) ||
            !destination_write(paths[i], scripts[i], strlen(scripts[i]), diag))
            return false;
    if (submission->dry_run) {
        diag_note(diag, NOWHERE, "the job scripts are in %s; nothing was submitted", folder);
        return true;
    }
    ledger_remove_summary(arena, output);
    const char *array_flags[] = {"--job-name=solrun-suite",
                                 arena_printf(arena, "--array=1-%d", submission->nshards),
                                 log_flag(arena, folder, "shard-%a.log"), NULL};
    const char *array = submit(arena, submission, array_flags, true, paths[0], diag);
    if (!array)
        return false;
    diag_note(diag, NOWHERE, "submitted %d shards as job %s", submission->nshards, array);
    /* After any end, so that a lost shard shows as missing results. */
    const char *merge_flags[] = {
        "--job-name=solrun-merge", arena_printf(arena, "--dependency=afterany:%s", array),
        log_flag(arena, folder, "merge.log"), submission->wait ? "--wait" : NULL, NULL};
    const char *merge = submit(arena, submission, merge_flags, false, paths[1], diag);
    if (!merge)
        diag_note(diag, NOWHERE, "the shards still run; when they end, run: bash %s", paths[1]);
    else if (!submission->wait)
        diag_note(diag, NOWHERE, "job %s will merge them into %s", merge, submission->output);
    return merge != NULL;
}

Results *slurm_results(Arena *arena, const SlurmJob *submission, Diag *diag)
{
    if (path_is_file(path_join(arena, submission->output, SUMMARY_FILE)))
        return results_read(arena, submission->output, diag);
    return diag_fail_null(diag, NOWHERE,
                          "the shards were not merged; the jobs' logs are in %s/slurm",
                          submission->output);
}
