/* Tables that are derived from others: indexes and materialized views.
 *
 * A view's sources are in Hive's own tables. Hive 3 dropped indexes, so an index is an ordinary table that a
 * row of SKEP_INDEXES ties to the one it indexes. No foreign key refers to skep's rows, so Hive can drop
 * either; ids are never reused, so what is left behind then matches nothing. */
#pragma once

#include "storage/metastore/transaction.h"

/* Fails the transaction if the metastore lacks skep's tables for them. */
void skep_need_derived_tables(SkepTxn *txn);
/* Of skep_delete_table() and skep_store_table_name(). */
void skep_delete_derivation(SkepTxn *txn, const SkepTable *table);
void skep_rename_derivation(SkepTxn *txn, const SkepTable *table, const char *database, const char *name);

/* Indexes */

/* An index's table has the indexed columns, then _bucketname, then _offsets or else _offset and _bitmaps. Its
 * partition keys are those of the table that it indexes. */
typedef struct {
    const char *name;
    bool is_bitmap;
    const SkepTable *table;
} SkepIndex;

typedef struct {
    uint32_t n_indexes;
    SkepIndex *indexes;
} SkepIndexList;

/* How many columns it indexes. */
static inline uint32_t skep_index_n_keys(const SkepIndex *index) {
    uint32_t n_added = index->is_bitmap ? 3 : 2;
    return MAX(index->table->n_fields, n_added) - n_added;
}

/* By name. */
SkepIndexList skep_read_indexes(SkepTxn *txn, const SkepTable *table);
bool skep_catalog_indexes(SkepCatalog *catalog, const SkepTable *table, SkepArena *arena, SkepIndexList *out,
                          GError **error);
/* The table that an index's table indexes, or NULL. */
const SkepTable *skep_read_indexed_table(SkepTxn *txn, const SkepTable *index_table);
/* Fails if the table has an index of that name. */
void skep_insert_index(SkepTxn *txn, const SkepTable *table, const SkepIndex *index);

/* Materialized views */

/* The views that read the table; only their databases and names. */
SkepTableList skep_read_views_over(SkepTxn *txn, const SkepTable *table);
/* The same for those that queries may be rewritten to, and that read none but these tables. */
SkepTableList skep_read_rewritable_views(SkepTxn *txn, uint32_t n_tables, const SkepTable *const *tables);
/* Records that it was built now, from these. Hive is left with no snapshot, so it neither trusts the view nor
 * adds to it. */
void skep_store_view_sources(SkepTxn *txn, const SkepTable *view, uint32_t n_sources,
                             const SkepTable *const *sources);
void skep_store_rewrite_enabled(SkepTxn *txn, const SkepTable *view, bool is_enabled);

/* What a build read and wrote, as text: one record for a view, named "", and one for each partition of an
 * index. */

/* A record for each name, or NULL in its place. */
const char **skep_read_build_records(SkepTxn *txn, const SkepTable *table, SkepNameList names);
/* A NULL name removes all of the table's, and a NULL record that one. */
void skep_store_build_record(SkepTxn *txn, const SkepTable *table, const char *name, const char *record);
