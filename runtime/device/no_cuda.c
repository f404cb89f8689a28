/* Stands in for the folders named cuda when the project is built without the CUDA Toolkit. */
#include "runtime/device/device.h"

Device *cuda_open(int ordinal, Diag *diag)
{
    return diag_fail_null(diag, NOWHERE, "cannot use cuda:%d: %s", ordinal, NO_CUDA_REASON);
}
