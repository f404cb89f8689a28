/* prelude.cmake makes the included files. */
#include "einsum/emit/prelude.h"

const char prelude_common[] = {
#include "prelude/common.inc"
};
const char prelude_cpu[] = {
#include "prelude/cpu.inc"
};
const char prelude_cuda[] = {
#include "prelude/cuda.inc"
};
const char prelude_numbers[] = {
#include "prelude/numbers.inc"
};
const char prelude_scratch[] = {
#include "prelude/scratch.inc"
};
const char prelude_driver[] = {
#include "prelude/driver.inc"
};
const char prelude_passes[] = {
#include "prelude/passes.inc"
};
const char prelude_sort[] = {
#include "prelude/sort.inc"
};
const char prelude_fft[] = {
#include "prelude/fft.inc"
};
