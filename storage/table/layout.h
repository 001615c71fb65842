/* From what the metastore says of a table to how its files are read and written. */
#pragma once

#include "storage/metastore/catalog.h"

/* `storage` is the table's or a partition's. Fails with SKEP_ERROR_UNSUPPORTED, naming the cause, for a table
 * that is not a folder of files in a format that we read. */
const SkepLayout *skep_table_layout(const SkepTable *table, const SkepStorage *storage, SkepArena *arena,
                                    GError **error);

/* Whether a partition of this format is read by the table's columns and properties, and not by its own. As in
 * Hive, it is so for Avro, whose files are matched to the table by name. */
bool skep_table_has_one_schema(const SkepTable *table, const SkepFormat *format);

bool skep_layout_equal(const SkepLayout *a, const SkepLayout *b);

/* Fails with SKEP_ERROR_UNSUPPORTED unless the table is just the files in its folders, in whatever format. */
bool skep_table_check_is_folder(const SkepTable *table, GError **error);

/* Whether dropping the table, or one of its partitions, removes the files. */
bool skep_table_owns_files(const SkepTable *table);
