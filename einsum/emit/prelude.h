/* The fixed parts of an emitted file: the text of the files in prelude/. */
#pragma once

extern const char prelude_common[], prelude_cpu[], prelude_cuda[], prelude_numbers[];
extern const char prelude_scratch[], prelude_driver[];
extern const char prelude_passes[], prelude_sort[], prelude_fft[];
