/* The FFT in double precision: Stockham's for a power of two, and Bluestein's convolution of such a
 * length for any other. */
ON_DEVICE StagedPair complex_product(StagedPair a, StagedPair b)
{
    StagedPair product;
    product.real[0] = a.real[0] * b.real[0] - a.real[1] * b.real[1];
    product.real[1] = a.real[0] * b.real[1] + a.real[1] * b.real[0];
    return product;
}

/* exp(pi i k / n) */
ON_DEVICE StagedPair rotation(int64_t k, int64_t n)
{
    StagedPair unit;
    half_turns((double)(k % (2 * n)) / (double)n, &unit.real[0], &unit.real[1]);
    return unit;
}

STEP(butterflies)
{
    const Pass pass = PASS_OF(args);
    const int64_t n = pass.n, span = pass.detail;
    EACH_POINT(n)
    {
        const StagedPair *even =
            pass.from + run.line * n + column / (2 * span) * span + column % span;
        StagedPair result = complex_product(even[n / 2], rotation(-column, span));
        result.real[0] += even->real[0];
        result.real[1] += even->real[1];
        pass.to[run.line * n + column] = result;
    }
}

/* Multiplies lines of the length in detail by the chirp, and pads them with zeros. */
STEP(chirp_in)
{
    const Pass pass = PASS_OF(args);
    const int64_t n = pass.detail;
    EACH_POINT(pass.n)
    {
        StagedPair result = {{0, 0}};
        if (column < n)
            result =
                complex_product(pass.from[run.line * n + column], rotation(-column * column, n));
        pass.to[run.line * pass.n + column] = result;
    }
}

STEP(chirp_filter)
{
    const Pass pass = PASS_OF(args);
    EACH_POINT(pass.n)
    {
        int64_t k = column < pass.n - column ? column : pass.n - column;
        StagedPair zero = {{0, 0}};
        pass.to[column] = k < pass.detail ? rotation(k * k, pass.detail) : zero;
    }
}

/* Multiplies by the line numbered detail. The conjugate makes the next FFT an inverse one. */
STEP(apply_filter)
{
    const Pass pass = PASS_OF(args);
    EACH_POINT(pass.n)
    {
        int64_t at = run.line * pass.n + column;
        StagedPair result =
            complex_product(pass.from[at], pass.from[pass.detail * pass.n + column]);
        result.real[1] = -result.real[1];
        pass.to[at] = result;
    }
}

STEP(chirp_out)
{
    const Pass pass = PASS_OF(args);
    const int64_t padded = pass.detail;
    EACH_POINT(pass.n)
    {
        StagedPair value = pass.from[run.line * padded + column];
        value.real[0] /= (double)padded;
        value.real[1] /= -(double)padded;
        pass.to[run.line * pass.n + column] =
            complex_product(value, rotation(-column * column, pass.n));
    }
}

static StagedPair *fft_lines(StagedPair *pairs, int64_t lines, int64_t n, int owner)
{
    if ((n & (n - 1)) == 0) {
        StagedPair *spare = take_pairs(lines, n, owner);
        run_doubling(butterflies, &pairs, &spare, lines, n);
        return pairs;
    }
    int64_t padded = 1;
    while (padded < 2 * n - 1)
        padded *= 2;
    StagedPair *a = take_pairs(lines + 1, padded, owner), *b = take_pairs(lines + 1, padded, owner);
    if (host_error)
        return pairs;
    run_pass(chirp_in, pairs, a, lines, padded, n);
    run_pass(chirp_filter, NULL, a + lines * padded, 1, padded, n);
    run_doubling(butterflies, &a, &b, lines + 1, padded);
    run_pass(apply_filter, a, b, lines, padded, lines);
    run_doubling(butterflies, &b, &a, lines, padded);
    run_pass(chirp_out, b, pairs, lines, n, padded);
    return pairs;
}
