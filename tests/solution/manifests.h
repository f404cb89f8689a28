/* Writing solution.json files in tests. JSON is given with ' for ". */
#pragma once

#include "tests/runtime/solrun.h"

/* Returns the file's path. */
const char *write_json(const Scratch *scratch, const char *name, const char *json);
/* A solution.json with the members of spec and the items of sources. */
const char *write_manifest(const Scratch *scratch, const char *spec, const char *sources);
const char *write_program(const Scratch *scratch, const char *name, const char *text);
