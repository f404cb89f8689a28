/* Passes a solution's sources to a command of the user's, and reads its verdict. */
#pragma once

#include "runtime/solution/solution.h"

typedef enum ReviewVerdict { REVIEW_ACCEPT, REVIEW_REJECT, REVIEW_ERROR } ReviewVerdict;

typedef struct Review {
    const char *command;
    ReviewVerdict verdict; /* An error if the command failed or gave none. */
    const char *reason;
} Review;

/* The command is split into words, and no shell runs. It reads one JSON object on its stdin.
 * Anything but an acceptance is also reported as a warning. */
const Review *review_run(Arena *arena, const char *command, const char *problem,
                         const Solution *solution, Diag *diag);
/* {"command", "verdict", "reason"}, or null for NULL. */
void review_put_json(Text *out, const char *key, const Review *review);
