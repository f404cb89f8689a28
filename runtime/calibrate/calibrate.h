/* Measures what a device really reaches, and makes a spec of it. */
#pragma once

#include "runtime/calibrate/prober.h"
#include "solar/hardware/roofline.h"

/* The roof's spec with the prober's measurements in place of its own. Its peaks stay, so that T_SOL
 * stays a bound, unless the device passed them. Reports and returns NULL on failure. */
Hardware *calibrate_with(Arena *arena, Prober *prober, const Roof *roof, Diag *diag);

/* The same with the device's own prober. The spec then names only this device. */
Hardware *calibrate(Arena *arena, Device *device, const Roof *roof, Diag *diag);
