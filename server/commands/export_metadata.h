/* The _metadata file of an export, as Hive writes it: a JSON object whose "table" and "partitions" are
 * strings, each holding one of the metastore's structs in Thrift's JSON protocol. */
#pragma once

#include "planner/binder/binder.h"
#include "storage/metastore/catalog.h"

typedef struct {
    const char *name;
    const SkepTable *as_table; /* with the partition's columns, storage and parameters */
} SkepExportedPartition;

typedef struct {
    SkepTable *table;
    uint32_t n_partitions;
    SkepExportedPartition *partitions;
} SkepExport;

/* The caller frees it. */
char *skep_export_format(const SkepExport *export);
/* Locations and ids are not read. Errors name the file. The guard, which may be NULL, is asked before a
 * schema that it points to is read. */
bool skep_export_read(const char *path, SkepBindGuard *guard, SkepArena *arena, SkepExport *out,
                      GError **error);
