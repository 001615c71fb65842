/* Columns, storage and properties, from the clauses of a CREATE statement. */
#include "server/commands/table_definition.h"
#include "server/access/authorize.h"
#include "server/commands/command.h"
#include "server/commands/constraints.h"
#include "server/commands/table_code.h"
#include "server/commands/transactional.h"
#include "server/commands/view_text.h"
#include "storage/formats/serde.h"
#include "storage/table/change.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"

enum {
    REPEATED_PARTITION_KEY = 10035,
    NO_COLUMNS = 10043,
    VIEW_PARTITION_MISMATCH = 10093,
    NESTED_PARTITION_KEY = 10126,
    REPEATED_SKEWED_COLUMN = 10202,
    NO_SKEWED_COLUMN = 10203,
    SKEWED_VALUE_MISMATCH = 10206,
};

typedef struct {
    SkepBindContext *context;
    SkepArena *arena;
    const SkepStatement *statement;
    SkepTable *table;
    const SkepTable *like; /* once it is found */
} Definition;

/* Column `i` as declared, if it was. A query's partition keys are its last columns. */
static const struct SkepAstColumn *declared_column(const Definition *definition, uint32_t i) {
    const SkepAstCreateTable *create = &definition->statement->create;
    if (i >= definition->table->n_fields && definition->statement->kind != SKEP_STATEMENT_CREATE_VIEW)
        return &create->partition_keys.items[i - definition->table->n_fields];
    return create->columns.n ? &create->columns.items[i] : NULL;
}

/* A query's result gets other names in their place, but Hive refuses them in a view, even one that names its
 * own columns. */
static bool check_names_differ(const SkepAstSelect *select, GError **error) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < select->n_items; i++) {
        const SkepAstSelectItem *item = &select->items[i];
        bool is_column = item->expr->kind == SKEP_AST_NAME || item->expr->kind == SKEP_AST_FIELD;
        const SkepName *name = item->alias.text ? &item->alias : is_column ? &item->expr->name : NULL;
        if (name && !select->transform && !g_hash_table_add(names, (char *)name->text))
            return skep_fail_at(error, SKEP_ERROR_DUPLICATE_COLUMN, name->pos, "Duplicate column name: %s",
                                name->text);
    }
    return true;
}

static bool define_columns(const Definition *definition, const SkepBoundQuery *query, GError **error) {
    const SkepStatement *statement = definition->statement;
    SkepTable *table = definition->table;
    uint32_t n_declared = statement->create.columns.n;
    table->n_partition_keys = statement->create.partition_keys.n;
    table->n_fields = query ? query->n_columns - table->n_partition_keys : n_declared;
    bool is_view = statement->kind == SKEP_STATEMENT_CREATE_VIEW;
    if (query && table->n_partition_keys >= query->n_columns)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
                            "At least one column must not be a partition key");
    if (n_declared && n_declared != table->n_fields + (is_view ? table->n_partition_keys : 0))
        return skep_fail_at(
            error, SKEP_ERROR_SEMANTIC, statement->table.name.pos,
            "The number of columns produced by the SELECT clause does not match the number of "
            "column names specified by CREATE VIEW");

    if (is_view && !check_names_differ(&statement->query->select, error))
        return false;

    uint32_t n_all = table->n_fields + table->n_partition_keys;
    SkepField *fields = skep_arena_new0(definition->arena, SkepField, n_all);
    const char **comments = skep_arena_new0(definition->arena, const char *, n_all);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n_all; i++) {
        const struct SkepAstColumn *column = declared_column(definition, i);
        if (query)
            fields[i] = (SkepField){.name = query->names[i], .type = query->types[i]};
        if (column) {
            fields[i] = (SkepField){.name = column->name.text, .type = query ? fields[i].type : column->type};
            comments[i] = column->comment;
        }
        SkepPos pos = column ? column->name.pos : statement->table.name.pos;
        const SkepType *type = fields[i].type;
        bool is_key = i >= table->n_fields;
        if (!g_hash_table_add(names, (char *)fields[i].name))
            return skep_fail_at(
                error, is_key ? REPEATED_PARTITION_KEY : SKEP_ERROR_DUPLICATE_COLUMN, pos, "%s: %s",
                is_key ? "Column repeated in partitioning columns" : "Duplicate column name", fields[i].name);
        const SkepAstColumns *keys = &statement->create.partition_keys;
        if (is_key && keys->items && !g_str_equal(fields[i].name, keys->items[i - table->n_fields].name.text))
            return skep_fail_at(error, VIEW_PARTITION_MISMATCH, pos,
                                "Rightmost columns in view output do not match PARTITIONED ON clause");
        if (!type)
            return skep_fail_at(error, SKEP_ERROR_SEMANTIC, pos, "Column %s needs a type", fields[i].name);
        if (is_key && skep_type_is_nested(type))
            return skep_fail_at(error, NESTED_PARTITION_KEY, pos,
                                "Partition column must be of primitive type. Found %s of type: %s",
                                fields[i].name, type->name);
    }
    table->fields = fields;
    table->comments = comments;
    return true;
}

static bool check_is_column(const SkepTable *table, const SkepName *name, GError **error) {
    int64_t field = skep_table_find_field(table, name->text);
    return (field >= 0 && field < table->n_fields) ||
           skep_fail_at(error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos, "Invalid column reference '%s'",
                        name->spelling);
}

static bool define_buckets(const Definition *definition, GError **error) {
    const SkepAstCreateTable *create = &definition->statement->create;
    SkepTable *table = definition->table;
    if (!create->bucket_columns.n && definition->statement->kind == SKEP_STATEMENT_ALTER) {
        table->storage.n_buckets = -1;
        table->n_sort_columns = table->bucket_columns.n_names = 0;
    }
    if (!create->bucket_columns.n)
        return true;
    if (create->n_buckets < 1 || create->n_buckets > INT32_MAX)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "The number of buckets must be from 1 to %d", INT32_MAX);
    table->storage.n_buckets = (int32_t)create->n_buckets;
    table->bucket_columns = (SkepNameList){0};
    for (uint32_t i = 0; i < create->bucket_columns.n; i++) {
        if (!check_is_column(table, &create->bucket_columns.items[i], error))
            return false;
        skep_arena_append(definition->arena, table->bucket_columns.names, table->bucket_columns.n_names,
                          create->bucket_columns.items[i].text);
    }
    SkepSortColumn *sorted = skep_arena_new0(definition->arena, SkepSortColumn, create->n_sort_columns);
    for (uint32_t i = 0; i < create->n_sort_columns; i++) {
        if (!check_is_column(table, &create->sort_columns[i].name, error))
            return false;
        sorted[i] = (SkepSortColumn){create->sort_columns[i].name.text, create->sort_columns[i].descending};
    }
    table->n_sort_columns = create->n_sort_columns;
    table->sort_columns = sorted;
    return true;
}

static bool define_skew(const Definition *definition, GError **error) {
    const SkepAstSkew *clause = &definition->statement->create.skew;
    SkepTable *table = definition->table;
    if (!clause->columns.n)
        return true;
    SkepSkew skew = {.n_values = clause->n_values, .as_directories = clause->as_directories};
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const SkepName *name = clause->columns.items; name < clause->columns.items + clause->columns.n;
         name++) {
        if (!check_is_column(table, name, NULL))
            return skep_fail_at(error, NO_SKEWED_COLUMN, name->pos, "Invalid skewed column name: %s",
                                name->spelling);
        if (!g_hash_table_add(names, (char *)name->text))
            return skep_fail_at(error, REPEATED_SKEWED_COLUMN, name->pos, "Duplicate skewed column name: %s",
                                name->spelling);
        skep_arena_append(definition->arena, skew.columns.names, skew.columns.n_names, name->text);
    }
    SkepSkewedValue *values = skep_arena_new0(definition->arena, SkepSkewedValue, clause->n_values);
    for (uint32_t i = 0; i < clause->n_values; i++) {
        if (clause->values[i].n_texts != clause->columns.n)
            return skep_fail_at(error, SKEWED_VALUE_MISMATCH, clause->values[i].pos,
                                "The number of skewed column names and the number of skewed column values "
                                "are different: %u : %u",
                                clause->columns.n, clause->values[i].n_texts);
        values[i].texts = clause->values[i].texts;
    }
    skew.values = values;
    table->storage.skew = skep_arena_copy(definition->arena, &skew, sizeof skew);
    return true;
}

static void copy_property(const Definition *definition, const SkepTable *source, const char *key) {
    const char *value = skep_properties_get(source->parameters, key);
    if (value)
        skep_properties_set(&definition->table->parameters, skep_arena_strdup(definition->arena, key), value,
                            definition->arena);
}

/* Of the source's properties it takes only those that say how a row is written, and those that a setting
 * lists. */
static bool copy_definition(Definition *definition, GError **error) {
    const SkepTable *source;
    if (!skep_find_table(definition->context, &definition->statement->create.like, false, &source, error))
        return false;
    SkepTable *table = definition->table;
    definition->like = source;
    table->n_fields = source->n_fields;
    table->n_partition_keys = source->n_partition_keys;
    table->fields = skep_table_as_declared(source).fields;
    table->comments = source->comments;
    if (source->kind == SKEP_TABLE_VIEW)
        return true;
    table->storage = source->storage;
    table->storage.skew = skep_skew_without_locations(source->storage.skew, definition->arena);
    table->bucket_columns = source->bucket_columns;
    table->n_sort_columns = source->n_sort_columns;
    table->sort_columns = source->sort_columns;
    const SkepLayout *layout = skep_table_layout(source, &source->storage, definition->arena, NULL);
    for (uint32_t i = 0; layout && i < layout->n_properties; i++)
        if (!g_str_has_prefix(layout->properties[i].key, "skip."))
            copy_property(definition, source, layout->properties[i].key);
    g_auto(GStrv) listed = g_strsplit(
        skep_conf_text(definition->context->conf, "hive.ddl.createtablelike.properties.whitelist"), ",", -1);
    for (char **key = listed; *key; key++)
        copy_property(definition, source, *key);
    return true;
}

static void add_default_properties(const Definition *definition) {
    g_auto(GStrv) pairs =
        g_strsplit(skep_conf_text(definition->context->conf, "hive.table.parameters.default"), ",", -1);
    SkepProperties *properties = &definition->table->parameters;
    for (char **pair = pairs; *pair; pair++) {
        char *key = skep_arena_strdup(definition->arena, *pair), *value = strchr(key, '=');
        if (!value)
            continue;
        *value++ = '\0';
        if (!skep_properties_get(*properties, key))
            skep_properties_set(properties, key, value, definition->arena);
    }
}

static const char *default_format(const Definition *definition) {
    const SkepConf *conf = definition->context->conf;
    const char *managed = skep_conf_choice(conf, "hive.default.fileformat.managed");
    return definition->table->kind == SKEP_TABLE_MANAGED && !g_str_equal(managed, "none")
               ? managed
               : skep_conf_choice(conf, "hive.default.fileformat");
}

/* The formats that hold records of any serde take theirs from the settings. */
static const char *default_serde(const Definition *definition, const SkepFormat *format) {
    const char *key = g_str_has_suffix(format->input_format, ".RCFileInputFormat")
                          ? "hive.default.rcfile.serde"
                      : g_str_has_suffix(format->serde, ".LazySimpleSerDe") ? "hive.default.serde"
                                                                            : NULL;
    return key ? skep_arena_strdup(definition->arena, skep_conf_text(definition->context->conf, key))
               : format->serde;
}

static bool define_format(const Definition *definition, GError **error) {
    const SkepAstStorage *clause = &definition->statement->create.storage;
    SkepStorage *storage = &definition->table->storage;
    if (clause->stored_as.text || clause->input_format || !storage->serde) {
        const char *name = clause->stored_as.text ? clause->stored_as.text
                           : clause->input_format ? "textfile"
                                                  : default_format(definition);
        const SkepFormat *format = skep_format_by_name(name, error);
        skep_error_locate(error, clause->stored_as.pos);
        if (!format)
            return false;
        storage->input_format = clause->input_format ? clause->input_format : format->input_format;
        storage->output_format = clause->output_format ? clause->output_format : format->output_format;
        storage->serde = default_serde(definition, format);
    }
    if (clause->output_format && !g_str_has_suffix(clause->output_format, "OutputFormat"))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s is not an output format", clause->output_format);
    if (clause->serde)
        storage->serde = clause->serde;

    const char *line = clause->line_delimiter;
    if (line && !g_str_equal(line, "\n") && !g_str_equal(line, "10"))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "LINES TERMINATED BY only supports newline '\\n' right now");
    if (!skep_properties_get(storage->serde_parameters, "serialization.format"))
        skep_properties_set(&storage->serde_parameters, "serialization.format", "1", definition->arena);
    const SkepProperty delimiters[] = {
        {"field.delim", clause->field_delimiter},
        {"serialization.format", clause->field_delimiter},
        {"escape.delim", clause->escape},
        {"collection.delim", clause->collection_delimiter},
        {"mapkey.delim", clause->map_key_delimiter},
        {"line.delim", line},
        {"serialization.null.format", clause->null_format},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(delimiters); i++)
        if (delimiters[i].value)
            skep_properties_merge(&storage->serde_parameters, 1, &delimiters[i], definition->arena);
    SkepCodeHost *host = definition->context->host;
    return (!skep_storage_needs_java(storage) || host->may_reflect(host, SKEP_JAVA_DEED, error)) &&
           skep_add_ast_properties(&storage->serde_parameters, clause->serde_properties, definition->arena,
                                   error);
}

/* A serde and an input format that do not go together are let through if we have each, for Hive's scripts
 * change one and then the other. */
static bool check_format(const SkepTable *table, SkepArena *arena, GError **error) {
    const SkepStorage *storage = &table->storage;
    if (storage->input_format && storage->serde &&
        !skep_format_by_classes(storage->input_format, storage->serde, NULL))
        return skep_table_check_is_folder(table, error);
    return skep_table_layout(table, storage, arena, error);
}

/* Only of a new table: an ALTER may be the first of the steps to a serde and its properties. */
static bool check_serde_properties(const SkepTable *table, SkepArena *arena, GError **error) {
    const SkepLayout *layout = skep_table_layout(table, &table->storage, arena, NULL);
    return !layout || !layout->serde || !layout->serde->check_layout ||
           layout->serde->check_layout(layout, error);
}

static bool define_storage(const Definition *definition, const char *default_location, GError **error) {
    const SkepStatement *statement = definition->statement;
    SkepTable *table = definition->table;
    add_default_properties(definition);
    bool external = statement->create.external || skep_properties_is_true(table->parameters, "EXTERNAL");
    table->kind = external ? SKEP_TABLE_EXTERNAL : SKEP_TABLE_MANAGED;
    if (external)
        skep_properties_set(&table->parameters, "EXTERNAL", "TRUE", definition->arena);
    if (external && !skep_properties_get(table->parameters, "external.table.purge") &&
        skep_conf_bool(definition->context->conf, "hive.external.table.purge.default"))
        skep_properties_set(&table->parameters, "external.table.purge", "true", definition->arena);
    if (table->temporary) { /* a name of its own, which renaming leaves as it is */
        g_autofree char *uuid = g_uuid_string_random();
        default_location = skep_arena_printf(definition->arena, "%s/%s",
                                             skep_catalog_warehouse(definition->context->catalog), uuid);
    }
    if (!skep_properties_get(table->parameters, "bucketing_version"))
        skep_properties_set(&table->parameters, "bucketing_version", "2", definition->arena);
    table->storage.location = skep_normal_location(
        statement->location ? statement->location : default_location, definition->arena, error);
    if (!table->storage.location || !define_format(definition, error) ||
        !skep_table_derive_fields(table, definition->arena, error) ||
        !skep_take_serde_columns(definition->context, table, error))
        return false;
    if (!table->n_fields)
        return skep_fail_at(error, NO_COLUMNS, statement->table.name.pos,
                            "Either list of columns or a custom serializer should be specified");
    return define_buckets(definition, error) && define_skew(definition, error) &&
           skep_define_transactional(definition->context, statement, definition->like, table, error) &&
           check_format(table, definition->arena, error) &&
           check_serde_properties(table, definition->arena, error) &&
           skep_constraints_define(definition->context, statement, table, &table->n_constraints,
                                   &table->constraints, error);
}

SkepTable *skep_table_define(SkepBindContext *context, const SkepStatement *create,
                             const SkepBoundQuery *query, GError **error) {
    const SkepName *name = &create->table.name;
    const SkepDatabase *database;
    if (!skep_find_database(context, &create->table.database, false, &database, error))
        return NULL;
    const char *default_location = skep_table_default_location(database, name->text, context->arena, error);
    skep_error_locate(error, name->pos);
    if (!default_location)
        return NULL;
    SkepTable *table = skep_arena_new0(context->arena, SkepTable, 1);
    *table = (SkepTable){.database = database->name,
                         .name = name->text,
                         .temporary = create->create.temporary,
                         .owner = context->environment->user};
    Definition definition = {
        .context = context, .arena = context->arena, .statement = create, .table = table};
    if (!(create->create.like.name.text ? copy_definition(&definition, error)
                                        : define_columns(&definition, query, error)) ||
        !skep_add_ast_properties(&table->parameters, create->properties, context->arena, error))
        return NULL;
    if (create->comment)
        skep_properties_set(&table->parameters, "comment", create->comment, context->arena);
    if (create->kind != SKEP_STATEMENT_CREATE_VIEW)
        return define_storage(&definition, default_location, error) ? table : NULL;
    table->kind = SKEP_TABLE_VIEW;
    table->view_original_text = create->text;
    table->view_text = skep_view_text_expand(context, create, error);
    return table->view_text ? table : NULL;
}

bool skep_table_set_format(SkepBindContext *context, const SkepStatement *alter, SkepTable *table,
                           GError **error) {
    return define_format(&(Definition){context, context->arena, alter, table, NULL}, error) &&
           check_format(table, context->arena, error);
}

bool skep_table_set_buckets(SkepBindContext *context, const SkepStatement *alter, SkepTable *table,
                            GError **error) {
    return define_buckets(&(Definition){context, context->arena, alter, table, NULL}, error);
}

bool skep_table_set_skew(SkepBindContext *context, const SkepStatement *alter, SkepTable *table,
                         GError **error) {
    table->storage.skew = NULL;
    return define_skew(&(Definition){context, context->arena, alter, table, NULL}, error);
}
