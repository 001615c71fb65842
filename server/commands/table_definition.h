/* From a CREATE TABLE or CREATE VIEW statement to the table that it describes. */
#pragma once

#include "planner/binder/binder.h"
#include "storage/metastore/catalog.h"

/* A table that is checked and not yet stored, in the context's arena. `query` gives the columns of a CREATE
 * TABLE AS (from skep_bind_create_as) or of a view, and is otherwise NULL. Whether the name is taken is left
 * to the caller, for IF NOT EXISTS, and to the commit. */
SkepTable *skep_table_define(SkepBindContext *context, const SkepStatement *create,
                             const SkepBoundQuery *query, GError **error);

/* The same clauses in an ALTER TABLE. */
bool skep_table_set_format(SkepBindContext *context, const SkepStatement *alter, SkepTable *table,
                           GError **error);
bool skep_table_set_buckets(SkepBindContext *context, const SkepStatement *alter, SkepTable *table,
                            GError **error);
bool skep_table_set_skew(SkepBindContext *context, const SkepStatement *alter, SkepTable *table,
                         GError **error);
