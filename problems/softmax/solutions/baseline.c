/* Three plain passes over each row, with the library's exponential in two of them. */
#include <math.h>
#include <stdint.h>

void run(const float *X, float *Y, int64_t T, int64_t N)
{
    for (int64_t t = 0; t < T; t++) {
        const float *x = X + t * N;
        float top = -INFINITY;
        for (int64_t n = 0; n < N; n++)
            top = fmaxf(top, x[n]);
        double sum = 0;
        for (int64_t n = 0; n < N; n++)
            sum += expf(x[n] - top);
        for (int64_t n = 0; n < N; n++)
            Y[t * N + n] = (float)(expf(x[n] - top) / sum);
    }
}
