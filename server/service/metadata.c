/* Builds each metadata result from the catalog, the type table or the function registries. */
#include "server/service/metadata.h"

#include "planner/binder/builtins.h"
#include "server/access/visible.h"
#include "server/commands/name_pattern.h"
#include "server/commands/session_state.h"
#include "server/service/types.h"
#include "storage/metastore/catalog.h"

#define NONE ((SkepValue){.is_null = true})

enum { JDBC_NO_NULLS = 0, JDBC_NULLABLE = 1 };
enum { JDBC_NOT_SEARCHABLE = 0, JDBC_SEARCHABLE = 3, JDBC_FUNCTION_NO_TABLE = 1 };

static const char *const table_types[] = {[SKEP_TABLE_MANAGED] = "TABLE",
                                          [SKEP_TABLE_EXTERNAL] = "TABLE",
                                          [SKEP_TABLE_VIEW] = "VIEW",
                                          [SKEP_TABLE_MATERIALIZED_VIEW] = "MATERIALIZED_VIEW"};

static SkepValue text(const char *string) {
    return string ? (SkepValue){.bytes = string, .length = (uint32_t)strlen(string)} : NONE;
}

static SkepValue number(int64_t value) {
    return (SkepValue){.integer = value};
}

static SkepValue number_if(bool condition, int64_t value) {
    return condition ? number(value) : NONE;
}

SkepResult *skep_metadata_type_info(SkepRequest *request G_GNUC_UNUSED,
                                    const SkepLookup *lookup G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    SkepResult *result = skep_result_new_laid_out(
        "TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:smallint "
        "CASE_SENSITIVE:boolean SEARCHABLE:smallint UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean "
        "AUTO_INCREMENT:boolean LOCAL_TYPE_NAME MINIMUM_SCALE:smallint MAXIMUM_SCALE:smallint "
        "SQL_DATA_TYPE:int "
        "SQL_DATETIME_SUB:int NUM_PREC_RADIX:int");
    for (SkepTypeKind kind = SKEP_TYPE_VOID; kind <= SKEP_TYPE_UNION; kind++) {
        const SkepClientType *type = skep_client_type(kind);
        const SkepType of_kind = {.kind = kind};
        bool is_numeric = skep_type_is_numeric(&of_kind);
        int searchable = skep_type_is_nested(&of_kind) ? JDBC_NOT_SEARCHABLE : JDBC_SEARCHABLE;
        skep_result_add_row(result, (SkepValue[]){text(type->name), number(type->jdbc_type),
                                                  number_if(is_numeric, type->size), NONE, NONE, NONE,
                                                  number(JDBC_NULLABLE), number(kind == SKEP_TYPE_STRING),
                                                  number(searchable), number(!is_numeric), number(false),
                                                  number(false), NONE, number(0), number(0), NONE, NONE,
                                                  number_if(is_numeric, 10)});
    }
    return result;
}

SkepResult *skep_metadata_catalogs(SkepRequest *request G_GNUC_UNUSED, const SkepLookup *lookup G_GNUC_UNUSED,
                                   GError **error G_GNUC_UNUSED) {
    return skep_result_new_laid_out("TABLE_CAT");
}

SkepResult *skep_metadata_table_types(SkepRequest *request G_GNUC_UNUSED,
                                      const SkepLookup *lookup G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    SkepResult *result = skep_result_new_laid_out("TABLE_TYPE");
    for (SkepTableKind kind = SKEP_TABLE_EXTERNAL; kind <= SKEP_TABLE_MATERIALIZED_VIEW; kind++)
        skep_result_add_text(result, table_types[kind]);
    return result;
}

SkepResult *skep_metadata_schemas(SkepRequest *request, const SkepLookup *lookup, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepNameList databases;
    if (!skep_catalog_databases(request->server->catalog, arena, &databases, error) ||
        !skep_keep_visible_databases(request->session, &databases, error))
        return NULL;
    g_auto(GStrv) pattern = skep_name_pattern_new(lookup->schema);
    SkepResult *result = skep_result_new_laid_out("TABLE_SCHEM TABLE_CATALOG");
    for (uint32_t i = 0; i < databases.n_names; i++)
        if (skep_name_pattern_matches(pattern, databases.names[i]))
            skep_result_add_text(result, databases.names[i], "");
    return result;
}

static bool is_wanted_kind(const GPtrArray *wanted, SkepTableKind kind) {
    for (guint i = 0; wanted && i < wanted->len; i++)
        if (g_ascii_strcasecmp(wanted->pdata[i], table_types[kind]) == 0 ||
            g_ascii_strcasecmp(wanted->pdata[i], skep_table_kind_name(kind)) == 0)
            return true;
    return !wanted || wanted->len == 0;
}

static bool find_tables(SkepCatalog *catalog, const SkepLookup *lookup, SkepArena *arena,
                        SkepTableList *found, GError **error) {
    SkepNameList databases;
    if (!skep_catalog_databases(catalog, arena, &databases, error))
        return false;
    g_auto(GStrv) schema = skep_name_pattern_new(lookup->schema);
    g_auto(GStrv) name = skep_name_pattern_new(lookup->name);
    *found = (SkepTableList){0};
    for (uint32_t i = 0; i < databases.n_names; i++) {
        SkepTableList all = {0};
        if (skep_name_pattern_matches(schema, databases.names[i]) &&
            !skep_catalog_tables(catalog, databases.names[i], arena, &all, error))
            return false;
        for (uint32_t j = 0; j < all.n_tables; j++)
            if (skep_name_pattern_matches(name, all.tables[j].name) &&
                is_wanted_kind(lookup->table_types, all.tables[j].kind))
                skep_arena_append(arena, found->tables, found->n_tables, all.tables[j]);
    }
    return true;
}

SkepResult *skep_metadata_tables(SkepRequest *request, const SkepLookup *lookup, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTableList found;
    if (!find_tables(skep_session_catalog(request->session), lookup, arena, &found, error) ||
        !skep_keep_visible_tables(request->session, &found, false, error))
        return NULL;
    SkepResult *result =
        skep_result_new_laid_out("TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM "
                                 "TYPE_NAME SELF_REFERENCING_COL_NAME REF_GENERATION");
    for (uint32_t i = 0; i < found.n_tables; i++) {
        const SkepTableSummary *table = &found.tables[i];
        skep_result_add_text(result, "", table->database, table->name, table_types[table->kind],
                             table->comment, NULL, NULL, NULL, NULL, NULL);
    }
    return result;
}

static bool is_in_primary_key(const SkepTable *table, const char *column) {
    for (uint32_t i = 0; i < table->n_constraints; i++)
        if (table->constraints[i].kind == SKEP_CONSTRAINT_PRIMARY_KEY)
            return skep_names_contain(table->constraints[i].columns, column);
    return false;
}

static void add_column_row(SkepResult *result, const SkepTable *table, uint32_t i) {
    const SkepType *type = table->fields[i].type;
    const SkepClientType *client = skep_client_type(type->kind);
    bool is_decimal = type->kind == SKEP_TYPE_DECIMAL;
    int size = is_decimal ? type->precision : MAX(client->size, type->length);
    int digits = is_decimal ? type->scale : client->digits;
    bool is_nullable = !is_in_primary_key(table, table->fields[i].name);
    const SkepValue row[] = {NONE,
                             text(table->database),
                             text(table->name),
                             text(table->fields[i].name),
                             number(client->jdbc_type),
                             text(skep_type_is_nested(type) ? type->name : client->name),
                             number_if(size > 0, size),
                             NONE,
                             number_if(digits >= 0, digits),
                             number_if(skep_type_is_numeric(type), 10),
                             number(is_nullable ? JDBC_NULLABLE : JDBC_NO_NULLS),
                             text(table->comments ? table->comments[i] : NULL),
                             NONE,
                             NONE,
                             NONE,
                             NONE,
                             number(i + 1),
                             text(is_nullable ? "YES" : "NO"),
                             NONE,
                             NONE,
                             NONE,
                             NONE,
                             text("NO")};
    skep_result_add_row(result, row);
}

static bool add_columns(SkepRequest *request, const SkepTableSummary *summary, GStrv pattern,
                        SkepResult *result, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GError) failure = NULL;
    const SkepTable *table = skep_catalog_table(skep_session_catalog(request->session), summary->database,
                                                summary->name, arena, &failure);
    for (uint32_t i = 0; table && i < table->n_fields + table->n_partition_keys; i++)
        if (skep_name_pattern_matches(pattern, table->fields[i].name))
            add_column_row(result, table, i);
    if (table)
        return true;
    if (g_error_matches(failure, SKEP_ERROR, SKEP_ERROR_METASTORE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    /* One table that was just dropped, or that skep cannot describe, must not hide all the others. */
    skep_request_log(request, SKEP_LOG_WARN, "%s.%s is left out: %s", summary->database, summary->name,
                     failure->message);
    return true;
}

SkepResult *skep_metadata_columns(SkepRequest *request, const SkepLookup *lookup, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTableList found;
    if (!find_tables(skep_session_catalog(request->session), lookup, arena, &found, error) ||
        !skep_keep_visible_tables(request->session, &found, true, error))
        return NULL;
    g_autoptr(SkepResult) result = skep_result_new_laid_out(
        "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int "
        "BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int REMARKS COLUMN_DEF "
        "SQL_DATA_TYPE:int SQL_DATETIME_SUB:int CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE "
        "SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE SOURCE_DATA_TYPE:smallint IS_AUTO_INCREMENT");
    g_auto(GStrv) pattern = skep_name_pattern_new(lookup->column);
    for (uint32_t i = 0; i < found.n_tables; i++)
        if (!add_columns(request, &found.tables[i], pattern, result, error))
            return NULL;
    return g_steal_pointer(&result);
}

/* A user's function is listed without its help, for which its code would have to be loaded. */
SkepResult *skep_metadata_functions(SkepRequest *request, const SkepLookup *lookup, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepProperties all;
    if (!skep_session_callables(request->session, arena, &all, error))
        return NULL;
    SkepResult *result = skep_result_new_laid_out(
        "FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME");
    g_auto(GStrv) pattern = skep_name_pattern_new(lookup->name);
    for (uint32_t i = 0; i < all.n_items; i++) {
        const char *name = all.items[i].key, *class_name = all.items[i].value;
        const SkepFunctionManual *builtin = *class_name ? NULL : skep_builtin_find(name);
        if (skep_name_pattern_matches(pattern, name))
            skep_result_add_row(
                result, (SkepValue[]){NONE, NONE, text(name), text(builtin ? builtin->summary : ""),
                                      number(JDBC_FUNCTION_NO_TABLE), text(*class_name ? class_name : name)});
    }
    return result;
}

static bool is_named(const char *wanted, const char *name) {
    return !wanted || !*wanted || g_ascii_strcasecmp(wanted, name) == 0;
}

typedef bool AddKeyRows(SkepCatalog *catalog, const SkepLookup *lookup, const SkepTable *table,
                        const SkepConstraint *key, SkepResult *result, GError **error);

static SkepResult *list_keys(SkepRequest *request, const SkepLookup *lookup, SkepConstraintKind kind,
                             const char *layout, AddKeyRows *add_rows, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepCatalog *catalog = request->server->catalog;
    SkepTableList tables;
    if (!skep_catalog_tables_with(catalog, kind, arena, &tables, error) ||
        !skep_keep_visible_tables(request->session, &tables, true, error))
        return NULL;
    g_autoptr(SkepResult) result = skep_result_new_laid_out(layout);
    for (const SkepTableSummary *summary = tables.tables; summary < tables.tables + tables.n_tables;
         summary++) {
        if (!is_named(lookup->schema, summary->database) || !is_named(lookup->name, summary->name))
            continue;
        const SkepTable *table = skep_catalog_table(skep_session_catalog(request->session), summary->database,
                                                    summary->name, arena, error);
        if (!table)
            return NULL;
        for (uint32_t i = 0; i < table->n_constraints; i++)
            if (table->constraints[i].kind == kind &&
                !add_rows(catalog, lookup, table, &table->constraints[i], result, error))
                return NULL;
    }
    return g_steal_pointer(&result);
}

static bool add_primary_key(SkepCatalog *catalog G_GNUC_UNUSED, const SkepLookup *lookup G_GNUC_UNUSED,
                            const SkepTable *table, const SkepConstraint *key, SkepResult *result,
                            GError **error G_GNUC_UNUSED) {
    for (uint32_t i = 0; i < key->columns.n_names; i++)
        skep_result_add_row(result,
                            (SkepValue[]){NONE, text(table->database), text(table->name),
                                          text(key->columns.names[i]), number(i + 1), text(key->name)});
    return true;
}

SkepResult *skep_metadata_primary_keys(SkepRequest *request, const SkepLookup *lookup, GError **error) {
    return list_keys(request, lookup, SKEP_CONSTRAINT_PRIMARY_KEY,
                     "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:int PK_NAME", add_primary_key,
                     error);
}

static bool add_foreign_key(SkepCatalog *catalog, const SkepLookup *lookup, const SkepTable *table,
                            const SkepConstraint *key, SkepResult *result, GError **error) {
    if (!is_named(lookup->parent_schema, key->parent_database) ||
        !is_named(lookup->parent_name, key->parent_table))
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepTable *parent =
        skep_catalog_table(catalog, key->parent_database, key->parent_table, arena, error);
    if (!parent)
        return false;
    const char *key_name = NULL;
    for (uint32_t i = 0; !key_name && i < parent->n_constraints; i++)
        if (parent->constraints[i].kind != SKEP_CONSTRAINT_FOREIGN_KEY &&
            skep_names_equal(parent->constraints[i].columns, key->parent_columns))
            key_name = parent->constraints[i].name;
    for (uint32_t i = 0; i < MIN(key->columns.n_names, key->parent_columns.n_names); i++)
        skep_result_add_row(result,
                            (SkepValue[]){NONE, text(parent->database), text(parent->name),
                                          text(key->parent_columns.names[i]), NONE, text(table->database),
                                          text(table->name), text(key->columns.names[i]), number(i + 1),
                                          number(0), number(0), text(key->name), text(key_name), number(0)});
    return true;
}

SkepResult *skep_metadata_cross_reference(SkepRequest *request, const SkepLookup *lookup, GError **error) {
    /* KEQ_SEQ is Hive's spelling. */
    return list_keys(
        request, lookup, SKEP_CONSTRAINT_FOREIGN_KEY,
        "PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME "
        "FKCOLUMN_NAME KEQ_SEQ:int UPDATE_RULE:int DELETE_RULE:int FK_NAME PK_NAME DEFERRABILITY:int",
        add_foreign_key, error);
}
