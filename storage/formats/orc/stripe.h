/* One reader's view of a stripe: where each column's streams lie, and their indexes. */
#pragma once

#include "storage/formats/orc/tail.h"
#include "storage/formats/orc/times.h"

typedef struct {
    SkepOrcExtent extents[SKEP_ORC_N_ROLES]; /* by role; empty for a stream that is not there */
    void *indexes[SKEP_ORC_N_ROLES];         /* those that have been unpacked */
} SkepOrcStreams;

typedef struct {
    const SkepReadSpec *spec;
    const SkepOrcIndex *index;
    uint64_t n_rows;
    SkepOrcSource source;
    SkepHeap heap;
    const Orc__StripeFooter *footer; /* with an encoding for every column */
    SkepOrcStreams *columns;
    SkepClock clock; /* the writer's */
    bool is_zone_unknown;
    size_t charged_bytes; /* for the elements of lists in the current window */
} SkepOrcStripe;

/* Only the stripe's footer, which says where all else is. */
void skep_orc_block_ranges(const SkepReadSpec *spec, GArray *ranges);
/* That of the spec's block. */
SkepOrcStripe *skep_orc_stripe_open(const SkepReadSpec *spec, GError **error);
void skep_orc_stripe_close(SkepOrcStripe *stripe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepOrcStripe, skep_orc_stripe_close)

/* Either may have fewer groups than the stripe, or none. */
const Orc__RowIndex *skep_orc_row_index(SkepOrcStripe *stripe, uint32_t column, GError **error);
const Orc__BloomIndex *skep_orc_bloom_index(SkepOrcStripe *stripe, uint32_t column, Orc__Role role,
                                            GError **error);

/* Vectors come from an arena, so those that a window's rows do not bound are charged apart. */
bool skep_orc_stripe_charge(SkepOrcStripe *stripe, size_t n_bytes, GError **error);
void skep_orc_stripe_refund(SkepOrcStripe *stripe, size_t n_kept_bytes);
