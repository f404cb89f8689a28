/* Shows hardware specs. */
#pragma once

#include "solar/hardware/roofline.h"

/* A row for each, with its peak rates. The list ends with NULL. */
void specs_print_table(Text *out, const Roof *const *roofs, bool colour);
/* Every figure of one spec, with its source. */
void spec_print_figures(Text *out, const Hardware *hardware, bool colour);
/* One line. */
void spec_print_json(Text *out, const Roof *roof);
/* The measured bandwidth and rates, against the peaks. Nothing if the spec has none. */
void spec_print_ceilings(Text *out, const Hardware *hardware, bool colour);
