/* The fields of a row of CSV. */
#pragma once

#include "einsum/support/text.h"

/* NULL and NAN give an empty field. */
void csv_put_text(Text *out, const char *text);
void csv_put_real(Text *out, double value);
/* After at least one field. */
void csv_end_row(Text *out);
