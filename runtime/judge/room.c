#include "runtime/judge/room.h"

enum { LEAST_BUFFER_BYTES = 16 << 20 };

static void release(Room *room, Buffer *buffer)
{
    for (int i = 0; buffer->data && i < room->nusers; i++) {
        bool is_helper = !room->users[i]->home;
        if (is_helper == (buffer == &room->own))
            remote_unmap(room->users[i]);
    }
    room->device->ops->release(room->device, buffer);
}

void room_release(Room *room)
{
    release(room, &room->shared);
    release(room, &room->own);
}

void room_tidy(Room *room)
{
    int64_t total = room->device->memory_bytes;
    if (total && room->shared.share.bytes + room->own.share.bytes > total / 8)
        room_release(room);
}

bool room_is_tight(const Room *room, const Layout *layout)
{
    int64_t needed = stage_shared_bytes(layout) + stage_own_bytes(layout) + layout->bytes;
    return room->device->memory_bytes && needed > room->device->memory_bytes / 10 * 9;
}

static bool grow(Room *room, Buffer *buffer, int64_t bytes, bool on_host)
{
    Device *device = room->device;
    on_host |= device->id.kind == DEVICE_CPU;
    if (buffer->share.bytes >= bytes && on_host == (buffer->share.fd != 0))
        return true;
    release(room, buffer);
    bytes = bytes > LEAST_BUFFER_BYTES ? bytes : LEAST_BUFFER_BYTES;
    return (on_host ? device->ops->allocate_on_host : device->ops->allocate)(device, buffer, bytes);
}

bool room_make(Room *room, const Layout *layout, bool own_on_host, Verdict *verdict)
{
    int64_t own = stage_own_bytes(layout), shared = stage_shared_bytes(layout);
    if (grow(room, &room->own, own, own_on_host) && grow(room, &room->shared, shared, false))
        return true;
    Device *device = room->device;
    room_release(room);
    if (!device->ops->finish(device))
        return verdict_harness_fault(verdict, "%s", device->error);
    verdict->out_of_memory = true;
    return verdict_harness_fault(verdict, "%s has no room for the %.3g GB that the workload needs",
                                 device->name, (double)(own + shared) / 1e9);
}
