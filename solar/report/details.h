/* The parts of result_print_details, for other forms than the terminal's. */
#pragma once

#include "solar/report/result.h"
#include "solar/report/table.h"

Table result_ops_table(Arena *arena, const Result *result);
Table result_tensors_table(Arena *arena, const Cost *cost);
const char *result_fusion_remark(Arena *arena, const Result *result);
