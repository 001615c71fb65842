/* The server's side of the column cache: which segments exist, who has them mapped, and which to evict. It
 * holds their descriptors, so they outlive any worker, and never looks inside. Safe from any thread.
 *
 * Invariant: a segment's bytes count against the capacity until the last worker has been told to drop it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct SkepLedger SkepLedger;

typedef struct {
    uint64_t id;
    int fd;
} SkepSegmentHandle;

/* The segments that one worker has mapped, and so pins. Starts as all zeros. */
typedef struct {
    GPtrArray *segments;
    uint64_t n_published, n_evicted; /* the ledger's counts when it last caught up */
} SkepPins;

SkepLedger *skep_ledger_new(size_t capacity_bytes);
/* Every worker must have left. */
void skep_ledger_free(SkepLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepLedger, skep_ledger_free)

size_t skep_ledger_room(SkepLedger *ledger);
/* Takes a segment from the worker that made it, and its descriptor (-1 if that was lost). Returns false, and
 * evicts it at once, if there is no room. */
bool skep_ledger_publish(SkepLedger *ledger, SkepPins *pins, SkepSegmentHandle handle, size_t n_bytes);
/* What a task used, and how much it would have added given room. Returns whether anything was evicted. */
bool skep_ledger_record_use(SkepLedger *ledger, const GArray *used_ids, size_t refused_bytes,
                            int64_t now_micros);

/* For a worker between tasks: unpins evicted segments, appending their ids; and pins those that it has not
 * seen, appending handles that stay open while they are pinned. */
void skep_ledger_unpin_evicted(SkepLedger *ledger, SkepPins *pins, GArray *ids);
void skep_ledger_pin_new(SkepLedger *ledger, SkepPins *pins, GArray *handles);
/* For a worker that has ended. */
void skep_ledger_leave(SkepLedger *ledger, SkepPins *pins);
