/* The roofline of the device that a run is on. */
#pragma once

#include "runtime/device/device.h"
#include "solar/hardware/roofline.h"

bool gpu_exists(int ordinal);
/* Whether the spec names the device, or names none. */
bool hardware_is_for(const Hardware *hardware, const char *device);
/* From the spec file if one is given, else from the GPU's built-in spec, else estimated. It is
 * taken at the highest clock that the device may reach. Reports and returns NULL on failure. */
Roof *device_roof(Arena *arena, const Device *device, const char *spec, Precision precision,
                  Diag *diag);
/* Calibrates the CPU once more, unless it was lately while idle. Hold the device's lock. */
Roof *cpu_roof_again(Arena *arena, const Device *device, const Roof *old);
