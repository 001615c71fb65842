/* The results of JDBC's DatabaseMetaData calls, with the columns and the quirks that Hive gives them. */
#pragma once

#include "server/request.h"
#include "server/result.h"

/* The names are patterns, as in server/commands/name_pattern.h. */
typedef struct {
    const char *schema, *name, *column;
    const char *parent_schema, *parent_name; /* of the table that foreign keys refer to */
    const GPtrArray *table_types;            /* NULL or empty for all */
} SkepLookup;

typedef SkepResult *SkepMetadataCall(SkepRequest *request, const SkepLookup *lookup, GError **error);

SkepMetadataCall skep_metadata_type_info, skep_metadata_catalogs, skep_metadata_table_types;
SkepMetadataCall skep_metadata_schemas, skep_metadata_tables, skep_metadata_columns, skep_metadata_functions;
/* These two take names, not patterns. One that is left out matches all. */
SkepMetadataCall skep_metadata_primary_keys, skep_metadata_cross_reference;
