/* One row of output, put field by field, as a line of JSON or of CSV. */
#pragma once

#include "einsum/support/text.h"

typedef enum Notation { NOTATION_JSON, NOTATION_CSV, NOTATION_CSV_HEADER } Notation;

typedef struct Record {
    Text *out;
    Notation notation;
} Record;

/* JSON names its format and the kind of row; CSV has only one kind. */
Record record_start(Text *out, Notation notation, const char *kind);
/* NULL and NAN are null, or an empty field. */
void record_text(Record record, const char *key, const char *value);
void record_real(Record record, const char *key, double value);
void record_count(Record record, const char *key, int value);
void record_end(Record record);
