/* Finds the solutions that a submission has for a problem. */
#pragma once

#include "runtime/device/device.h"
#include "runtime/suite/survey.h"

typedef struct Catalogue Catalogue;

/* folder holds the solutions, and name is what each one's file is called; with neither, every
 * problem's solution is "reference". author, if given, chooses among solution.json files. */
Catalogue *catalogue_new(Arena *arena, const char *folder, const char *name, const char *author,
                         DeviceKind device);
/* The paths of the solutions, perhaps none. */
WordList catalogue_find(Catalogue *catalogue, const Subject *subject);
