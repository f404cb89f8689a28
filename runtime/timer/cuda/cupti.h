/* Records every kernel, copy and memset of this process through CUPTI's activity interface. */
#pragma once

#include "runtime/timer/sample.h"

/* Call once, before the context is made. Returns NULL, or why CUPTI cannot be used. */
const char *cupti_start(void);
/* Takes all records since the last time. The device must have drained. Returns NULL, or what is
 * wrong with the records. The timeline may be NULL, and so may the lead, which is left out. */
const char *cupti_collect(Sample *sample, Timeline *timeline, Lead *lead);
/* Whether the process has loaded code that can launch work from the device, which has no records.
 */
bool cupti_saw_device_launcher(void);
