/* A fetch's rows, encoded for the wire a column at a time. It stands in for the generated HsRowSet, which
 * would take an object and several calls for each value, and writes the same bytes. */
#pragma once

#include "common/batch.h"
#include "common/environment.h"

#include <hs_cli_service_types.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsRowSet, g_object_unref)
G_DECLARE_FINAL_TYPE(SkepRowSet, skep_row_set, SKEP, ROW_SET, HsRowSet)

/* Without rows or columns. `start_row` is the number of its first row in the whole result. */
SkepRowSet *skep_row_set_new(int64_t start_row);
void skep_row_set_add_column(SkepRowSet *row_set, const SkepType *type);

/* The batch has one loaded vector per column. Text that is not UTF-8 gets replacement characters. */
void skep_row_set_append(SkepRowSet *row_set, const SkepBatch *batch, const SkepEnvironment *environment);

size_t skep_row_set_n_rows(const SkepRowSet *row_set);
size_t skep_row_set_n_bytes(const SkepRowSet *row_set);
