/* The table of types, and a result's schema in Thrift's terms. */
#include "server/service/types.h"

#define JDBC_OTHER 1111

// clang-format off
static const SkepClientType client_types[] = {
    [SKEP_TYPE_VOID]      = {.name = "VOID",      .id = HS_TYPE_ID_VOID,      .jdbc_type = 0,    .digits = -1},
    [SKEP_TYPE_BOOLEAN]   = {.name = "BOOLEAN",   .id = HS_TYPE_ID_BOOLEAN,   .jdbc_type = 16},
    [SKEP_TYPE_TINYINT]   = {.name = "TINYINT",   .id = HS_TYPE_ID_TINYINT,   .jdbc_type = -6,   .size = 3},
    [SKEP_TYPE_SMALLINT]  = {.name = "SMALLINT",  .id = HS_TYPE_ID_SMALLINT,  .jdbc_type = 5,    .size = 5},
    [SKEP_TYPE_INT]       = {.name = "INT",       .id = HS_TYPE_ID_INT,       .jdbc_type = 4,    .size = 10},
    [SKEP_TYPE_BIGINT]    = {.name = "BIGINT",    .id = HS_TYPE_ID_BIGINT,    .jdbc_type = -5,   .size = 19},
    [SKEP_TYPE_DECIMAL]   = {.name = "DECIMAL",   .id = HS_TYPE_ID_DECIMAL,   .jdbc_type = 3,    .size = SKEP_MAX_PRECISION},
    [SKEP_TYPE_FLOAT]     = {.name = "FLOAT",     .id = HS_TYPE_ID_FLOAT,     .jdbc_type = 6,    .size = 7,  .digits = 7},
    [SKEP_TYPE_DOUBLE]    = {.name = "DOUBLE",    .id = HS_TYPE_ID_DOUBLE,    .jdbc_type = 8,    .size = 15, .digits = 15},
    [SKEP_TYPE_STRING]    = {.name = "STRING",    .id = HS_TYPE_ID_STRING,    .jdbc_type = 12,   .size = INT32_MAX, .digits = -1},
    [SKEP_TYPE_VARCHAR]   = {.name = "VARCHAR",   .id = HS_TYPE_ID_VARCHAR,   .jdbc_type = 12,   .digits = -1},
    [SKEP_TYPE_CHAR]      = {.name = "CHAR",      .id = HS_TYPE_ID_CHAR,      .jdbc_type = 1,    .digits = -1},
    [SKEP_TYPE_BINARY]    = {.name = "BINARY",    .id = HS_TYPE_ID_BINARY,    .jdbc_type = -2,   .size = INT32_MAX, .digits = -1},
    [SKEP_TYPE_DATE]      = {.name = "DATE",      .id = HS_TYPE_ID_DATE,      .jdbc_type = 91,   .size = 10, .digits = -1},
    [SKEP_TYPE_TIMESTAMP] = {.name = "TIMESTAMP", .id = HS_TYPE_ID_TIMESTAMP, .jdbc_type = 93,   .size = 29, .digits = 9},
    [SKEP_TYPE_TIMESTAMP_LOCAL] =
        {.name = "TIMESTAMP WITH LOCAL TIME ZONE", .id = HS_TYPE_ID_TIMESTAMP_LOCAL, .jdbc_type = JDBC_OTHER, .size = 31, .digits = -1},
    [SKEP_TYPE_INTERVAL_YEAR_MONTH] =
        {.name = "INTERVAL_YEAR_MONTH", .id = HS_TYPE_ID_INTERVAL_YEAR_MONTH, .jdbc_type = JDBC_OTHER, .digits = -1},
    [SKEP_TYPE_INTERVAL_DAY_TIME] =
        {.name = "INTERVAL_DAY_TIME", .id = HS_TYPE_ID_INTERVAL_DAY_TIME, .jdbc_type = JDBC_OTHER, .digits = -1},
    [SKEP_TYPE_ARRAY]     = {.name = "ARRAY",     .id = HS_TYPE_ID_ARRAY,     .jdbc_type = 2003, .digits = -1},
    [SKEP_TYPE_MAP]       = {.name = "MAP",       .id = HS_TYPE_ID_MAP,       .jdbc_type = 2000, .digits = -1},
    [SKEP_TYPE_STRUCT]    = {.name = "STRUCT",    .id = HS_TYPE_ID_STRUCT,    .jdbc_type = 2002, .digits = -1},
    [SKEP_TYPE_UNION]     = {.name = "UNIONTYPE", .id = HS_TYPE_ID_UNION,     .jdbc_type = JDBC_OTHER, .digits = -1},
};
// clang-format on

const SkepClientType *skep_client_type(SkepTypeKind kind) {
    return &client_types[kind];
}

static void qualify(HsPrimitiveType *primitive, const char *name, int number) {
    primitive->__isset_qualifiers = TRUE;
    g_hash_table_insert(primitive->qualifiers->by_name, g_strdup(name),
                        g_object_new(HS_TYPE_QUALIFIER, "number", number, NULL));
}

static HsTypeEntry *describe_type(const SkepType *type, HsVersion version) {
    HsTypeEntry *entry = g_object_new(HS_TYPE_TYPE_ENTRY, NULL);
    entry->__isset_primitive = TRUE;
    HsTypeId id = client_types[type->kind].id;
    /* Clients of version 6 fail on the ids that came later. The values are text either way. */
    entry->primitive->id = version <= HS_VERSION_V6 && id > HS_TYPE_ID_CHAR ? HS_TYPE_ID_STRING : id;
    if (type->kind == SKEP_TYPE_DECIMAL) {
        qualify(entry->primitive, "precision", type->precision);
        qualify(entry->primitive, "scale", type->scale);
    } else if (type->kind == SKEP_TYPE_VARCHAR || type->kind == SKEP_TYPE_CHAR) {
        qualify(entry->primitive, "characterMaximumLength", type->length);
    }
    return entry;
}

void skep_describe_result(const SkepResult *result, HsVersion version, HsSchema *schema) {
    uint32_t n_columns = 0;
    const SkepResultColumn *columns = skep_result_columns(result, &n_columns);
    for (uint32_t i = 0; i < n_columns; i++) {
        HsColumnDescription *column = g_object_new(HS_TYPE_COLUMN_DESCRIPTION, NULL);
        column->name = g_utf8_make_valid(columns[i].name, -1);
        column->position = (gint32)i + 1;
        g_ptr_array_add(column->description->entries, describe_type(columns[i].type, version));
        g_ptr_array_add(schema->columns, column);
    }
}
