/* The layout of a table or partition that Java classes read and write. */
#pragma once

#include "storage/metastore/catalog.h"

/* The properties for skep_java_format. Fails with SKEP_ERROR_UNSUPPORTED for what it would read wrongly. */
bool skep_java_properties(const SkepTable *table, const SkepStorage *storage, SkepProperties *out,
                          SkepArena *arena, GError **error);

bool skep_storage_needs_java(const SkepStorage *storage);
/* Whether the table does, or any of its partitions. */
bool skep_table_needs_java(SkepCatalog *catalog, const SkepTable *table, bool *out, GError **error);
