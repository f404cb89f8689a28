/* Reads a sequence's rows one after another, and stops at the first mismatch. */
#include <stdint.h>

static int32_t best_of(const float *row, int64_t V)
{
    int32_t best = 0;
    for (int32_t v = 1; v < V; v++)
        if (row[v] > row[best])
            best = v;
    return best;
}

void run(const float *Logits, const int32_t *drafted, int32_t *accepted, int32_t *next, int64_t B,
         int64_t K, int64_t V)
{
    for (int64_t b = 0; b < B; b++) {
        const float *rows = Logits + b * (K + 1) * V;
        int32_t kept = 0, choice = best_of(rows, V);
        while (kept < K && choice == drafted[b * K + kept])
            choice = best_of(rows + ++kept * V, V);
        accepted[b] = kept;
        next[b] = choice;
    }
}
