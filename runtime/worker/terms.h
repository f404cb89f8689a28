/* How the judge tells a new worker to confine itself: a list of words, each of which opens with one
 * of these, ended by NULL. */
#pragma once

#include "runtime/host/confine.h"

#define TERM_MECHANISMS "mechanisms=" /* A number. */
#define TERM_READ "read="
#define TERM_HIDE "hide="
#define TERM_EPHEMERAL "ephemeral"

/* Returns, as confine_self does, in a descendant: with the mechanisms that failed. */
Mechanisms terms_accept(const char *const *terms, const char *home, bool gpu);
