/* The runs on which emitted code must agree with the interpreter. */
#pragma once

typedef struct Case {
    const char
        *kernel;       /* In tests/emit/cases.ein, or else in a file of its own in tests/kernels. */
    const char *given; /* NAME=N for each dim, and NAME=N,N,... for integer inputs. */
    const char *fault; /* A part of the error that the run must end in, or NULL. */
} Case;

/* Those of one kernel stand together. */
extern const Case cases[];
extern const int ncases;
