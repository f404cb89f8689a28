/* The verdict is the first word of what the command prints, or the member of a JSON object. Words
 * further on never count, since the command may be quoting the solution. */
#include "runtime/solution/review.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "einsum/support/json.h"
#include "einsum/support/process.h"
#include "runtime/solution/screen.h"

enum { TIMEOUT_S = 600, REASON_BYTES = 2000 };

static const char *const verdict_names[] = {"accept", "reject", "error"};

static const char *request_of(Arena *arena, const char *problem, const Solution *solution)
{
    Text out = {0};
    json_open_object(&out, NULL);
    json_put_integer(&out, "format", 1);
    json_put_string(&out, "problem", problem);
    json_put_string(&out, "solution", solution->name);
    json_put_string(&out, "entry_point",
                    arena_printf(arena, "%s::%s", solution->entry_file, solution->function));
    json_open_array(&out, "flags");
    const WordList flags[] = {solution->host_flags, solution->cuda_flags, solution->link_flags};
    for (int i = 0; i < COUNT_OF(flags); i++)
        for (int j = 0; j < flags[i].count; j++)
            json_put_string(&out, NULL, flags[i].items[j]);
    json_close_array(&out);
    findings_put_json(&out, "findings", screen_warn(arena, solution, NULL));
    json_open_array(&out, "sources");
    for (int i = 0; i < solution->nfiles; i++) {
        json_open_object(&out, NULL);
        json_put_string(&out, "path", solution->files[i].path);
        json_put_string(&out, "content", solution->files[i].text);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_close_object(&out);
    text_putc(&out, '\n');
    return text_finish(&out, arena);
}

static const char *trimmed(Arena *arena, const char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strnlen(text, REASON_BYTES);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

static void read_verdict(Arena *arena, const char *output, Review *review)
{
    const Json *json =
        json_parse(arena, source_from_text(arena, "reviewer", output, strlen(output)), NULL);
    const char *word = trimmed(arena, json_get_string(json, "verdict", output));
    size_t length = strcspn(word, " \t\r\n:.,");
    review->reason = arena_printf(arena, "it said neither accept nor reject: %s", word);
    for (ReviewVerdict verdict = REVIEW_ACCEPT; verdict < REVIEW_ERROR; verdict++) {
        if (length != strlen(verdict_names[verdict]) ||
            strncasecmp(word, verdict_names[verdict], length) != 0)
            continue;
        const char *rest = word + length + strspn(word + length, ":.,");
        review->verdict = verdict;
        review->reason = trimmed(arena, json_get_string(json, "reason", rest));
    }
}

static void ask(Arena *arena, int input, Review *review)
{
    WordList argv = {0};
    words_split(arena, &argv, review->command);
    words_add(arena, &argv, argv.count ? NULL : "");
    words_add(arena, &argv, NULL);
    ProcessResult run =
        process_run(arena, &(Command){.argv = argv.items, .fds = {input}, .timeout_s = TIMEOUT_S});
    if (run.ok)
        read_verdict(arena, run.output, review);
    else
        review->reason = trimmed(arena, arena_printf(arena, "it %s\n%s", run.summary, run.errors));
}

const Review *review_run(Arena *arena, const char *command, const char *problem,
                         const Solution *solution, Diag *diag)
{
    Review *review = ARENA_NEW(arena, Review);
    *review = (Review){command, REVIEW_ERROR, "its input could not be written"};
    const char *request = request_of(arena, problem, solution);
    int input = memfd_create("request", MFD_CLOEXEC);
    if (pwrite(input, request, strlen(request), 0) == (ssize_t)strlen(request))
        ask(arena, input, review);
    close(input);
    if (review->verdict != REVIEW_ACCEPT)
        diag_warning(diag, NOWHERE, "the reviewer %s '%s': %s",
                     review->verdict == REVIEW_REJECT ? "rejects" : "gave no verdict on",
                     solution->name, review->reason);
    return review;
}

void review_put_json(Text *out, const char *key, const Review *review)
{
    if (!review) {
        json_put_null(out, key);
        return;
    }
    json_open_object(out, key);
    json_put_string(out, "command", review->command);
    json_put_string(out, "verdict", verdict_names[review->verdict]);
    json_put_string(out, "reason", review->reason);
    json_close_object(out);
}
