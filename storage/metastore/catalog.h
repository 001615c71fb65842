/* The catalog: databases, tables, partitions and statistics, in Hive's metastore schema.
 *
 * A catalog is safe from any thread. Nothing is cached: each lookup reads the database, into the caller's
 * arena, so a change by another process is seen at once. Names are taken in any case and given in lower case.
 * Changes are in storage/table/, because most of them involve files too. */
#pragma once

#include "storage/formats/format.h"

typedef struct SkepCatalog SkepCatalog;

typedef struct {
    /* javax.jdo.option.ConnectionURL: jdbc:sqlite:PATH, jdbc:mysql://HOST[:PORT]/DATABASE or
     * jdbc:mariadb://... */
    const char *url;
    const char *user, *password; /* may be NULL */
    const char *warehouse;       /* the location of new databases */
    int64_t trash_seconds;       /* fs.trash.interval; raised to ten minutes, for running readers */
    bool is_scratch;             /* for SQLite: it need not outlive a crash */
    bool is_guarded;             /* authorization is on: see grants.h and storage/table/confine.h */
} SkepCatalogOptions;

/* `skep metastore init`: creates whatever is missing of the database and its schema. */
bool skep_catalog_init(const SkepCatalogOptions *options, GError **error);
/* An SQLite metastore is initialised on first use; a MySQL one must hold Hive's schema already. A server then
 * starts a janitor: see storage/table/janitor.h. */
SkepCatalog *skep_catalog_open(const SkepCatalogOptions *options, GError **error);
void skep_catalog_close(SkepCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepCatalog, skep_catalog_close)

/* A session's catalog: `shared`, seen through the temporary tables that are kept in `folder`, an empty one.
 * It may be given to every function here and in storage/table/, and each acts on the catalog that has the
 * table. */
SkepCatalog *skep_catalog_open_temporary(SkepCatalog *shared, const char *folder, GError **error);
/* The one of those two that holds temporary tables, or the one that holds all else. */
SkepCatalog *skep_catalog_holding(SkepCatalog *catalog, bool temporary);

/* The path of the warehouse folder, or of the folder for temporary tables. */
const char *skep_catalog_warehouse(const SkepCatalog *catalog);

/* Sorted by key. */
typedef struct {
    uint32_t n_items;
    const SkepProperty *items;
} SkepProperties;

const char *skep_properties_get(SkepProperties properties, const char *key);
/* Whether the value is "true", in any case. */
bool skep_properties_is_true(SkepProperties properties, const char *key);
/* The value as a count, or -1. */
int64_t skep_properties_count(SkepProperties properties, const char *key);
/* Replaces `properties` by a changed copy that borrows the strings. A NULL value removes the key. */
void skep_properties_set(SkepProperties *properties, const char *key, const char *value, SkepArena *arena);
/* The same for many, of which a later one wins. */
void skep_properties_merge(SkepProperties *properties, uint32_t n_changes, const SkepProperty *changes,
                           SkepArena *arena);

typedef struct {
    uint32_t n_names;
    const char **names;
} SkepNameList;

bool skep_names_contain(SkepNameList list, const char *name);
bool skep_names_equal(SkepNameList a, SkepNameList b);

typedef struct {
    int64_t id;
    const char *name, *location;
    const char *comment, *owner, *owner_type, *managed_location; /* may be NULL */
    SkepProperties parameters;
} SkepDatabase;

/* One of the frequent values of the skewed columns: a text for each of them, as it was declared. */
typedef struct {
    const char *const *texts;
    const char *location; /* the URI of the folder that has its rows, or NULL if none is recorded */
} SkepSkewedValue;

/* SKEWED BY. */
typedef struct {
    SkepNameList columns;
    uint32_t n_values;
    const SkepSkewedValue *values;
    bool as_directories;
} SkepSkew;

/* A copy for another folder; NULL for NULL. */
const SkepSkew *skep_skew_without_locations(const SkepSkew *skew, SkepArena *arena);

/* Where and how rows are stored. Every string is NULL for a view. */
typedef struct {
    int64_t id, serde_id, columns_id;
    const char *location; /* a URI */
    const char *input_format, *output_format, *serde;
    SkepProperties serde_parameters;
    int32_t n_buckets;    /* below 1 if not bucketed */
    const SkepSkew *skew; /* NULL if not skewed; a listed partition's is read only if its table has one */
} SkepStorage;

typedef struct {
    const char *name;
    bool descending;
} SkepSortColumn;

typedef enum {
    SKEP_TABLE_MANAGED,
    SKEP_TABLE_EXTERNAL,
    SKEP_TABLE_VIEW,
    SKEP_TABLE_MATERIALIZED_VIEW,
} SkepTableKind;

/* As Hive spells it: "MANAGED_TABLE", "VIRTUAL_VIEW". */
const char *skep_table_kind_name(SkepTableKind kind);

/* Numbered as in the metastore. */
typedef enum {
    SKEP_CONSTRAINT_PRIMARY_KEY,
    SKEP_CONSTRAINT_FOREIGN_KEY,
    SKEP_CONSTRAINT_UNIQUE,
    SKEP_CONSTRAINT_NOT_NULL,
    SKEP_CONSTRAINT_DEFAULT,
    SKEP_CONSTRAINT_CHECK,
} SkepConstraintKind;

/* Only NOT NULL, DEFAULT and CHECK can be enabled, and so enforced. */
typedef struct {
    SkepConstraintKind kind;
    const char *name;
    SkepNameList columns;   /* or partition keys; none for a CHECK of the whole table */
    const char *expression; /* the HiveQL of a DEFAULT or CHECK */
    bool enabled, validated, relied_on;
    /* What a foreign key refers to. */
    const char *parent_database, *parent_table;
    SkepNameList parent_columns;
} SkepConstraint;

typedef struct SkepTable {
    int64_t id; /* 0 until it is stored */
    const char *database, *name;
    SkepTableKind kind;
    bool temporary;
    const char *owner;
    bool is_owned_by_role;
    int64_t create_seconds;
    uint32_t n_fields, n_partition_keys;
    const SkepField *fields;          /* n_fields columns, and then the partition keys */
    const char *const *comments;      /* one for each of those, or NULL in its place */
    const SkepField *declared_fields; /* the same as stored, if the serde makes strings of them; else NULL */
    SkepStorage storage;
    SkepNameList bucket_columns;
    uint32_t n_sort_columns;
    const SkepSortColumn *sort_columns;
    uint32_t n_constraints;
    const SkepConstraint *constraints; /* by kind and name */
    SkepProperties parameters; /* with "comment", and the estimates "numRows" and "totalSize" if known */
    /* Of a view: its query as written, and the query to bind, in which tables have their databases and stars
     * are spelled out. The result's columns are the view's fields, by position. */
    const char *view_original_text, *view_text;
    bool is_rewrite_enabled;               /* of a materialized view */
    bool has_views, has_indexes, is_index; /* see derived.h */
} SkepTable;

typedef struct {
    int64_t id;
    const char *name; /* "k1=v1/k2=v2", escaped; "" for the whole of a table without partition keys */
    const char *const *values; /* one per key, unescaped; NULL for Hive's default partition */
    int64_t create_seconds;
    SkepStorage storage;
    /* Its own, which an ALTER of the table leaves as they were. Read only if the table is bucketed. */
    SkepNameList bucket_columns;
    uint32_t n_sort_columns;
    const SkepSortColumn *sort_columns;
    bool temporary;
} SkepPartition;

typedef struct {
    uint32_t n_partitions;
    SkepPartition *partitions;
} SkepPartitionList;

/* By name and type. */
bool skep_fields_equal(uint32_t n_fields, const SkepField *a, const SkepField *b);

/* The number of the column or partition key, or -1. */
int64_t skep_table_find_field(const SkepTable *table, const char *name);
/* A copy whose columns have the types that were declared. */
SkepTable skep_table_as_declared(const SkepTable *table);
/* Makes the bucket and sort columns follow a column that is renamed. */
void skep_table_rename_in_buckets(SkepTable *table, const char *from, const char *to, SkepArena *arena);
/* Replaces the columns by those that the serde decides on, if it does: an Avro schema's, or OpenCSVSerde's
 * strings. */
bool skep_table_derive_fields(SkepTable *table, SkepArena *arena, GError **error);
/* Replaces the columns, and keeps the partition keys. */
void skep_table_set_columns(SkepTable *table, uint32_t n_columns, const SkepField *columns,
                            const char *const *column_comments, SkepArena *arena);

/* All sorted by name. */
bool skep_catalog_databases(SkepCatalog *catalog, SkepArena *arena, SkepNameList *out, GError **error);

typedef struct {
    const char *database, *name, *comment;
    SkepTableKind kind;
} SkepTableSummary;

typedef struct {
    uint32_t n_tables;
    SkepTableSummary *tables;
} SkepTableList;

/* Those of every database if `database` is NULL; none if it does not exist. */
bool skep_catalog_tables(SkepCatalog *catalog, const char *database, SkepArena *arena, SkepTableList *out,
                         GError **error);

/* Those that have a constraint of that kind, with only their databases and names. */
bool skep_catalog_tables_with(SkepCatalog *catalog, SkepConstraintKind kind, SkepArena *arena,
                              SkepTableList *out, GError **error);

/* Only a session's own. */
bool skep_catalog_temporary_tables(SkepCatalog *catalog, SkepArena *arena, SkepTableList *out,
                                   GError **error);

/* Fails with SKEP_ERROR_NO_DATABASE. */
SkepDatabase *skep_catalog_database(SkepCatalog *catalog, const char *name, SkepArena *arena, GError **error);
/* Fails with SKEP_ERROR_NO_TABLE, "Table not found 'NAME'", also if the database is missing. */
SkepTable *skep_catalog_table(SkepCatalog *catalog, const char *database, const char *name, SkepArena *arena,
                              GError **error);

/* Those whose names start with the whole keys of `prefix` ("k1=v1"), or all for "". To read a table, use
 * storage/table/listing.h instead. */
bool skep_catalog_partitions(SkepCatalog *catalog, const SkepTable *table, const char *prefix,
                             SkepArena *arena, SkepPartitionList *out, GError **error);
bool skep_catalog_partition_parameters(SkepCatalog *catalog, const SkepPartition *partition, SkepArena *arena,
                                       SkepProperties *out, GError **error);

/* Sets numPartitions, and the sums of the partitions' counts, among a partitioned table's `parameters`. */
bool skep_catalog_add_partition_totals(SkepCatalog *catalog, const SkepTable *table, SkepArena *arena,
                                       SkepProperties *parameters, GError **error);

/* The table with the partition's own columns and storage. */
SkepTable *skep_catalog_partition_as_table(SkepCatalog *catalog, const SkepTable *table,
                                           const SkepPartition *partition, SkepArena *arena, GError **error);

/* Permanent functions, as "database.name" and the name of a Java class. */
bool skep_catalog_functions(SkepCatalog *catalog, SkepArena *arena, SkepProperties *out, GError **error);

/* What CREATE FUNCTION says. */
typedef struct {
    const char *class_name; /* or a native function's symbol */
    uint32_t n_resources;
    struct SkepFunctionResource {
        int kind; /* 1 for a JAR, 2 for a FILE and 3 for an ARCHIVE */
        const char *location;
    } * resources;
} SkepFunctionDefinition;

/* One that does not exist has no class. */
bool skep_catalog_function(SkepCatalog *catalog, const char *database, const char *name, SkepArena *arena,
                           SkepFunctionDefinition *out, GError **error);
/* A NULL definition drops it. */
bool skep_catalog_store_function(SkepCatalog *catalog, const char *database, const char *name,
                                 const SkepFunctionDefinition *definition, const char *owner, GError **error);

typedef struct {
    int64_t n_rows, n_files, n_bytes; /* each -1 if unknown */
} SkepBasicStatistics;
