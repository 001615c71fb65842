/* The properties of an ORC table, and the settings that stand in for them. */
#pragma once

#include "storage/formats/format.h"
#include "storage/formats/orc/spec.h"

extern const char *const skep_orc_property_keys[];

typedef struct {
    int n_positional_levels; /* how deep fields are matched by position; 1 for the table's own */
    bool assumes_hybrid;     /* of a file that names no calendar */
} SkepOrcReadOptions;

SkepOrcReadOptions skep_orc_read_options(const SkepLayout *layout);

typedef struct {
    uint32_t codec;
    size_t chunk_bytes, stripe_bytes, stripe_rows, group_rows;
    bool has_index;
    double dictionary_share; /* strings get a dictionary if at most this share of them are distinct */
    double bloom_fpp;
    const char *bloom_columns, *direct_columns; /* borrowed from the layout */
} SkepOrcWriteOptions;

bool skep_orc_write_options(const SkepLayout *layout, SkepOrcWriteOptions *options, GError **error);

/* Whether a list such as "id,address.city" or "*" names the column at `path`, or one that holds it. */
bool skep_orc_list_names(const char *list, const char *path);
