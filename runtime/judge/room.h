/* The two buffers of a stage, kept from workload to workload. */
#pragma once

#include "runtime/judge/remote.h"
#include "runtime/judge/stage.h"

typedef struct Room {
    Device *device;
    Buffer shared, own;
    int nusers;
    Remote **users; /* All that may have one of them mapped. */
} Room;

/* True if a GPU could not hold the judge's own buffer and a reference's inputs besides. */
bool room_is_tight(const Room *room, const Layout *layout);
bool room_make(Room *room, const Layout *layout, bool own_on_host, Verdict *verdict);
/* Gives the memory back if it is much, since the next workload's reference may need it. */
void room_tidy(Room *room);
void room_release(Room *room);
