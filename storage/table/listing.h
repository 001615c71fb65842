/* The files that a statement reads, as of one moment: of each write, all or nothing. */
#pragma once

#include "storage/metastore/partition_search.h"
#include "storage/table/acid.h"

typedef struct {
    const SkepPartition *partition; /* for a table without partition keys, one named "" */
    const SkepLayout *layout;       /* the same pointer for partitions that are stored alike */
    uint32_t n_files;
    const SkepFileStatus *files; /* sorted by path; none is empty */
    const SkepAcidView *acid;    /* of a table with row ids, whose files hold rows that are gone; else NULL */
    const SkepAcidFolders *folders; /* of any transactional table */
} SkepListedPartition;

/* One scan's request, and its answer. */
typedef struct SkepListing {
    const SkepTable *table;
    const SkepKeyFilter *key_filters; /* optional: they spare `prune` most partitions */
    /* Optional: clears keep[i] for the partitions that are not wanted, by their names and values. It must not
     * use the catalog, and is called again if a write commits meanwhile. Not called for a table without
     * partition keys. */
    bool (*prune)(void *data, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                  GError **error);
    void *prune_data;
    /* For a transactional table, each optional: the statement's transaction if it writes, or else a snapshot
     * to use in place of the newest. */
    const SkepAcidTxn *own;
    const SkepSnapshot *snapshot;

    uint32_t n_partitions;
    SkepListedPartition *partitions;
} SkepListing;

/* Answers the listings from one state of their tables, so pass all of a statement's scans together. */
bool skep_list_tables(SkepCatalog *catalog, uint32_t n_listings, SkepListing *listings, SkepArena *arena,
                      GError **error);
/* Only the partition of that name, if it exists, or all of a table without partition keys. */
bool skep_list_partition(SkepCatalog *catalog, SkepListing *listing, const char *name, SkepArena *arena,
                         GError **error);
