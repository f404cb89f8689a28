/* Merge sort by key, then position. An item finds its place by a search in the span beside it. */
STEP(merge_spans)
{
    const Pass pass = PASS_OF(args);
    const int64_t n = pass.n, span = pass.detail;
    EACH_POINT(n)
    {
        const StagedPair *line = pass.from + run.line * n, item = line[column];
        int64_t other = (column & -span) ^ span;
        int64_t lo = other, hi = other + span < n ? other + span : n;
        while (lo < hi) {
            int64_t middle = lo + (hi - lo) / 2;
            const int64_t *a = line[middle].integer, *b = item.integer;
            if (a[0] < b[0] || (a[0] == b[0] && a[1] < b[1]))
                lo = middle + 1;
            else
                hi = middle;
        }
        pass.to[run.line * n + (column & ~span) + (lo - other)] = item;
    }
}

static StagedPair *sort_lines(StagedPair *pairs, int64_t lines, int64_t n, int owner)
{
    StagedPair *spare = take_pairs(lines, n, owner);
    run_doubling(merge_spans, &pairs, &spare, lines, n);
    return pairs;
}
