/* ALTER TABLE of columns and storage, and the moving of partitions. An alteration is a function that edits a
 * copy of the table or partition: compiling tries it, and executing applies it inside the transaction. */
#include "common/hint.h"
#include "server/commands/constraints.h"
#include "server/commands/indexes.h"
#include "server/commands/partition_spec.h"
#include "server/commands/table_code.h"
#include "server/commands/table_definition.h"
#include "storage/table/acid.h"
#include "storage/table/change.h"
#include "storage/table/java_layout.h"
#include "storage/table/layout.h"

enum {
    NOT_BUCKETED = 10145,
    NOT_SKEWED = 10196,
    NO_SKEWED_VALUE = 10198,
    RELATIVE_LOCATION = 10244,
    CANNOT_REPLACE_COLUMNS = 10243,
    CANNOT_REORDER_COLUMNS = 10311,
    CANNOT_DROP_COLUMNS = 10313,
    PARTITION_EXISTS = 10118,
    EXCHANGE_OF_TRANSACTIONAL = 10236,
    EXCHANGE_MISMATCH = 10235,
    EXCHANGE_GAP = 10234
};

typedef struct {
    SkepField field;
    const char *comment;
} Column;

/* The columns, without the partition keys. */
static GArray *columns_of(const SkepTable *table) {
    GArray *columns = g_array_new(false, false, sizeof(Column));
    for (uint32_t i = 0; i < table->n_fields; i++)
        g_array_append_vals(columns, &(Column){table->fields[i], table->comments[i]}, 1);
    return columns;
}

static bool find_column(const GArray *columns, const SkepName *name, guint *index, GError **error) {
    SkepHint hint = {.wanted = name->text};
    for (*index = 0; *index < columns->len; ++*index) {
        const char *candidate = g_array_index(columns, Column, *index).field.name;
        if (g_str_equal(candidate, name->text))
            return true;
        skep_hint_consider(&hint, candidate);
    }
    g_autoptr(SkepArena) arena = skep_arena_new();
    return skep_fail_at(error, SKEP_ERROR_NO_QUALIFIED_COLUMN, name->pos, "Invalid column reference %s%s",
                        name->spelling, skep_hint_text(arena, &hint));
}

static bool change_column(const SkepStatement *statement, GArray *columns, GError **error) {
    const struct SkepAstColumn *given = statement->create.columns.items;
    const SkepNames *names = &statement->column_names;
    guint index;
    if (!find_column(columns, &names->items[0], &index, error))
        return false;
    Column column = {{given->name.text, given->type},
                     given->comment ? given->comment : g_array_index(columns, Column, index).comment};
    g_array_remove_index(columns, index);
    if (names->n > 1 && !find_column(columns, &names->items[1], &index, error))
        return false;
    g_array_insert_val(columns, statement->first ? 0 : index + (names->n > 1), column);
    return true;
}

/* Hive's rule for what a column may become while its files stay as they are. */
static bool may_become(const SkepType *from, const SkepType *to) {
    if (from->kind == to->kind || from->kind == SKEP_TYPE_VOID)
        return true;
    if (skep_type_is_text(to))
        return skep_type_is_text(from) || skep_type_is_numeric(from) || from->kind == SKEP_TYPE_DATE ||
               from->kind == SKEP_TYPE_TIMESTAMP;
    return skep_type_is_numeric(from) && skep_type_is_numeric(to) && from->kind < to->kind;
}

static bool set_columns(SkepCommand *command, SkepTable *table, const GArray *columns, GError **error) {
    if (!columns->len)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "at least one column must be specified for the table");
    bool is_strict =
        !command->statement->partition &&
        skep_conf_bool(command->request->conf, "hive.metastore.disallow.incompatible.col.type.changes");
    uint32_t n_all = columns->len + table->n_partition_keys;
    SkepField *fields = skep_arena_new0(command->arena, SkepField, n_all);
    const char **comments = skep_arena_new0(command->arena, const char *, n_all);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n_all; i++) {
        bool is_key = i >= columns->len;
        uint32_t key = i - columns->len + table->n_fields;
        Column column =
            is_key ? (Column){table->fields[key], table->comments[key]} : g_array_index(columns, Column, i);
        fields[i] = column.field;
        comments[i] = column.comment;
        if (!g_hash_table_add(names, (char *)fields[i].name))
            return skep_fail(error, SKEP_ERROR_DUPLICATE_COLUMN, "Duplicate column name: %s", fields[i].name);
        if (is_strict && !is_key && i < table->n_fields && !may_become(table->fields[i].type, fields[i].type))
            return skep_fail(
                error, SKEP_ERROR_SEMANTIC,
                "The following columns have types incompatible with the existing columns in their "
                "respective positions: %s, from %s to %s",
                fields[i].name, table->fields[i].type->name, fields[i].type->name);
    }
    table->n_fields = columns->len;
    table->fields = fields;
    table->comments = comments;
    return true;
}

/* The files' buckets and folders were made by the values of these columns. */
static bool check_arranging_columns(const SkepTable *old, const SkepTable *table, GError **error) {
    const SkepSkew *skew = table->storage.skew;
    for (uint32_t i = 0; skew && i < skew->columns.n_names; i++) {
        int64_t before = skep_table_find_field(old, skew->columns.names[i]);
        int64_t now = skep_table_find_field(table, skew->columns.names[i]);
        if (before >= 0 && (now < 0 || table->fields[now].type != old->fields[before].type))
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "%s is a skewed column. It's not allowed to rename skewed column or change "
                             "skewed column type.",
                             skew->columns.names[i]);
    }
    SkepNameList buckets = table->bucket_columns;
    for (uint32_t i = 0; i < buckets.n_names + table->n_sort_columns; i++) {
        const char *name =
            i < buckets.n_names ? buckets.names[i] : table->sort_columns[i - buckets.n_names].name;
        if (skep_table_find_field(table, name) < 0 && skep_table_find_field(old, name) >= 0)
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "The table is clustered or sorted by %s, so that column must stay", name);
    }
    return true;
}

static bool edit_columns(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepStatement *statement = command->statement;
    const SkepAstColumns *given = &statement->create.columns;
    const SkepTable old = *table;
    g_autoptr(GArray) columns = columns_of(table);
    guint index;
    switch (statement->alteration) {
    case SKEP_ALTER_CHANGE_COLUMN:
        if (!change_column(statement, columns, error))
            return false;
        skep_table_rename_in_buckets(table, statement->column_names.items->text, given->items->name.text,
                                     command->arena);
        break;
    case SKEP_ALTER_DROP_COLUMN:
        if (!find_column(columns, statement->column_names.items, &index, statement->if_exists ? NULL : error))
            return statement->if_exists;
        g_array_remove_index(columns, index);
        break;
    default:
        if (statement->alteration == SKEP_ALTER_REPLACE_COLUMNS)
            g_array_set_size(columns, 0);
        for (const struct SkepAstColumn *column = given->items; column < given->items + given->n; column++)
            g_array_append_vals(columns, &(Column){{column->name.text, column->type}, column->comment}, 1);
    }
    return set_columns(command, table, columns, error) && check_arranging_columns(&old, table, error);
}

static bool edit_partition_key(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepAstColumns *given = &command->statement->create.columns;
    int64_t field = given->n == 1 ? skep_table_find_field(table, given->items->name.text) : -1;
    if (field < table->n_fields || skep_type_is_nested(given->items->type))
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, command->statement->pos,
                            "PARTITION COLUMN takes one of the table's partition keys, and a primitive type");
    uint32_t n_all = table->n_fields + table->n_partition_keys;
    SkepField *fields = skep_arena_copy(command->arena, table->fields, n_all * sizeof *fields);
    const char **comments = skep_arena_copy(command->arena, table->comments, n_all * sizeof *comments);
    fields[field].type = given->items->type;
    comments[field] = given->items->comment;
    table->fields = fields;
    table->comments = comments;
    return true;
}

static bool edit_skew(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!table->storage.skew)
        return skep_fail(error, NOT_SKEWED, "This operation is only valid on skewed table. %s.%s",
                         table->database, table->name);
    SkepSkew *skew = skep_arena_copy(command->arena, table->storage.skew, sizeof *skew);
    table->storage.skew = skew;
    if (statement->alteration == SKEP_ALTER_NOT_AS_DIRECTORIES) {
        skew->as_directories = false;
        return true;
    }
    SkepSkewedValue *values = skep_arena_copy(command->arena, skew->values, skew->n_values * sizeof *values);
    skew->values = values;
    for (uint32_t i = 0; i < statement->create.skew.n_values; i++) {
        const struct SkepAstSkewedValue *given = &statement->create.skew.values[i];
        if (g_str_equal(given->texts[0], "HIVE_DEFAULT_LIST_BUCKETING_KEY"))
            continue; /* Hive looks for the other values in a folder of a fixed name */
        uint32_t found = 0;
        while (found < skew->n_values &&
               !skep_names_equal(
                   (SkepNameList){given->n_texts, given->texts},
                   (SkepNameList){skew->columns.n_names, (const char **)skew->values[found].texts}))
            found++;
        if (found == skew->n_values)
            return skep_fail_at(error, NO_SKEWED_VALUE, given->pos,
                                "This is not one of the skewed values of %s", table->name);
        values[found].location = skep_normal_location(given->location, command->arena, error);
        if (!values[found].location)
            return false;
    }
    return true;
}

static bool has_serde(const SkepTable *table, const char *names) {
    g_auto(GStrv) list = g_strsplit(names, "|", -1);
    const char *dot = table->storage.serde ? strrchr(table->storage.serde, '.') : NULL;
    return dot && g_strv_contains((const char *const *)list, dot + 1);
}

static bool apply(SkepCommand *command, SkepTable *table, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepAstProperties unset = statement->create.storage.serde_properties;
    switch (statement->alteration) {
    case SKEP_ALTER_PARTITION_KEY:
        return edit_partition_key(command, table, error);
    case SKEP_ALTER_FORMAT:
        return skep_table_set_format(&command->context, statement, table, error);
    case SKEP_ALTER_UNSET_SERDE_PROPERTIES:
        for (uint32_t i = 0; i < unset.n; i++)
            skep_properties_set(&table->storage.serde_parameters, unset.items[i].key, NULL, command->arena);
        return true;
    case SKEP_ALTER_LOCATION:
        if (!g_path_is_absolute(statement->location) && !g_uri_peek_scheme(statement->location))
            return skep_fail_at(error, RELATIVE_LOCATION, statement->table.name.pos,
                                "'%s' is not absolute. Please specify a complete absolute path or URI",
                                statement->location);
        table->storage.location = skep_normal_location(statement->location, command->arena, error);
        return table->storage.location;
    case SKEP_ALTER_BUCKETS:
        return skep_table_set_buckets(&command->context, statement, table, error);
    case SKEP_ALTER_BUCKET_COUNT:
        if (!table->bucket_columns.n_names)
            return skep_fail(error, NOT_BUCKETED, "Table is not bucketized.");
        table->storage.n_buckets = (int32_t)statement->create.n_buckets;
        return table->storage.n_buckets ||
               skep_fail(error, SKEP_ERROR_SEMANTIC, "There must be at least one bucket");
    case SKEP_ALTER_NOT_SORTED:
        table->n_sort_columns = 0;
        return true;
    case SKEP_ALTER_SKEW:
        return skep_table_set_skew(&command->context, statement, table, error);
    case SKEP_ALTER_NOT_AS_DIRECTORIES:
    case SKEP_ALTER_SKEWED_LOCATIONS:
        return edit_skew(command, table, error);
    case SKEP_ALTER_UPDATE_COLUMNS:
        if (!has_serde(table, "AvroSerDe") && !skep_storage_needs_java(&table->storage))
            return skep_fail(error, SKEP_ERROR_SEMANTIC,
                             "%s has serde %s for which schema is already handled by the metastore",
                             table->name, table->storage.serde);
        return true;
    case SKEP_ALTER_OWNER:
        table->owner = statement->text;
        table->is_owned_by_role = g_str_equal(statement->owner_type, "ROLE");
        return true;
    case SKEP_ALTER_ADD_CONSTRAINT:
    case SKEP_ALTER_DROP_CONSTRAINT:
    case SKEP_ALTER_STATISTICS:
    case SKEP_ALTER_TOUCH:
        return true;
    case SKEP_ALTER_REPLACE_COLUMNS:
        if (!has_serde(table, "LazySimpleSerDe|MetadataTypedColumnsetSerDe|MultiDelimitSerDe|OpenCSVSerde|"
                              "JsonSerDe|ColumnarSerDe|ParquetHiveSerDe|OrcSerde"))
            return skep_fail(error, CANNOT_REPLACE_COLUMNS,
                             "Replace columns is not supported for table %s.%s. SerDe may be incompatible.",
                             table->database, table->name);
        return edit_columns(command, table, error);
    default:
        return edit_columns(command, table, error);
    }
}

static bool edit(SkepTable *table, void *data, GError **error) {
    SkepCommand *command = data;
    const SkepStatement *statement = command->statement;
    const SkepTable old = *table;
    *table = skep_table_as_declared(table);
    /* A schema that cannot be had must not keep the table from being moved or given away. */
    bool needs_schema =
        statement->alteration <= SKEP_ALTER_FORMAT || statement->alteration == SKEP_ALTER_UPDATE_COLUMNS;
    if (!apply(command, table, error) ||
        (!skep_table_derive_fields(table, command->arena, needs_schema ? error : NULL) && needs_schema))
        return false;
    /* A partition is edited only within the commit, which must not wait for a worker. */
    if (needs_schema && !statement->partition && !skep_take_serde_columns(&command->context, table, error))
        return false;
    bool has_row_ids = skep_table_has_row_ids(command->table);
    if (has_row_ids && table->storage.n_buckets > SKEP_MAX_ACID_BUCKETS)
        return skep_fail(error, SKEP_ERROR_LIMIT, "A transactional table has at most %d buckets",
                         SKEP_MAX_ACID_BUCKETS);
    if (!has_serde(&old, "OrcSerde") ||
        !(has_row_ids || skep_conf_bool(command->request->conf, "hive.exec.schema.evolution")))
        return true;
    bool changes_format =
        !has_serde(table, "OrcSerde") || !g_str_equal(old.storage.input_format, table->storage.input_format);
    bool reorders = statement->first || statement->column_names.n > 1;
    if (!changes_format && !reorders && table->n_fields >= old.n_fields)
        return true;
    return skep_fail(error,
                     changes_format ? SKEP_ERROR_SEMANTIC
                     : reorders     ? CANNOT_REORDER_COLUMNS
                                    : CANNOT_DROP_COLUMNS,
                     "The ORC table %s.%s cannot %s %s", table->database, table->name,
                     changes_format ? "change its format"
                     : reorders     ? "reorder its columns"
                                    : "lose columns",
                     has_row_ids ? "as it is transactional" : "while hive.exec.schema.evolution is true");
}

static bool compile_statistics(SkepCommand *command, SkepAlteration *alteration, GError **error) {
    const SkepStatement *statement = command->statement;
    if (command->table->n_partition_keys && !statement->partition)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->pos,
                            "UPDATE STATISTICS of a partitioned table needs a PARTITION clause");
    if (!skep_add_ast_properties(&alteration->statistics, statement->properties, command->arena, error))
        return false;
    if (statement->column_names.n) {
        g_autoptr(GArray) columns = columns_of(command->table);
        alteration->statistics_column = statement->column_names.items->text;
        return find_column(columns, statement->column_names.items, &(guint){0}, error);
    }
    for (uint32_t i = 0; i < alteration->statistics.n_items; i++) {
        const char *key = alteration->statistics.items[i].key;
        if ((!g_str_equal(key, "numRows") && !g_str_equal(key, "rawDataSize")) ||
            skep_properties_count(alteration->statistics, key) < 0)
            return skep_fail(
                error, SKEP_ERROR_SEMANTIC,
                "UPDATE STATISTICS takes a count for 'numRows' or 'rawDataSize', which '%s' = '%s' is not",
                key, alteration->statistics.items[i].value);
    }
    return true;
}

static bool compile_alter(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_altered(command, error) ||
        (!statement->is_view && !skep_table_check_is_folder(command->table, error)))
        return false;
    SkepAlteration *alteration = command->details = skep_arena_new0(command->arena, SkepAlteration, 1);
    *alteration = (SkepAlteration){.edit = edit,
                                   .data = command,
                                   .user = command->request->environment.user,
                                   .partitions = statement->partition ? &command->partitions : NULL,
                                   .cascades = statement->cascade && !statement->partition,
                                   .rewrites_columns = statement->alteration == SKEP_ALTER_UPDATE_COLUMNS};
    if (statement->alteration == SKEP_ALTER_CHANGE_COLUMN) {
        alteration->renamed_from = statement->column_names.items->text;
        alteration->renamed_to = statement->create.columns.items->name.text;
    }
    if (statement->alteration == SKEP_ALTER_DROP_CONSTRAINT)
        alteration->dropped_constraint = statement->text;
    if (statement->alteration == SKEP_ALTER_STATISTICS && !compile_statistics(command, alteration, error))
        return false;
    SkepTable trial = *command->table;
    if (!statement->partition)
        return edit(&trial, command, error) &&
               (trial.fields == command->table->fields ||
                skep_constraints_check_kept(&command->context, &trial, alteration->renamed_from, error)) &&
               skep_constraints_define(&command->context, statement, &trial, &alteration->n_added_constraints,
                                       &alteration->added_constraints, error);
    if (skep_constraints_are_given(statement))
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, statement->pos,
                            "Constraints belong to a table, not to a partition");
    /* One location cannot serve several partitions. */
    return (statement->alteration != SKEP_ALTER_LOCATION ||
            skep_partition_spec_values(command, statement->partition, error)) &&
           skep_partition_spec_select(command, statement->partition, true, &command->partitions, error);
}

static bool execute_alter(SkepCommand *command, GError **error) {
    const SkepAlteration *alteration = command->details;
    return skep_alter_table(command->catalog, command->table, alteration, command->request->cancellable,
                            error) &&
           (alteration->partitions ||
            skep_indexes_follow(command, alteration->renamed_from, alteration->renamed_to, error));
}

/* RENAME TO PARTITION and EXCHANGE PARTITION. `command->defined` is the table that gets them. */

static bool check_exchange(SkepCommand *command, GError **error) {
    const SkepTable *source = command->table, *target = command->defined;
    const SkepAstPartition *spec = command->statement->partition;
    if (!skep_table_check_is_folder(target, error))
        return false;
    if (skep_table_is_transactional(source) || skep_table_is_transactional(target))
        return skep_fail(error, EXCHANGE_OF_TRANSACTIONAL,
                         "Exchange partition is not allowed with transactional tables. Alternatively, shall "
                         "use load data or insert overwrite to move partitions.");
    if (source->n_fields != target->n_fields || source->n_partition_keys != target->n_partition_keys ||
        !skep_fields_equal(source->n_fields + source->n_partition_keys, source->fields, target->fields))
        return skep_fail(error, EXCHANGE_MISMATCH,
                         "Tables have incompatible schemas and their partitions cannot be exchanged.");
    for (uint32_t i = 0; i < spec->n_keys; i++)
        if (skep_table_find_field(source, spec->keys[i].name.text) >= source->n_fields + spec->n_keys ||
            !spec->keys[i].value)
            return skep_fail_at(
                error, EXCHANGE_GAP, spec->pos,
                "Partition values specified are not continuous: give values for the leading keys");
    SkepCommand of_target = *command;
    SkepNameList taken = {0};
    of_target.table = target;
    return skep_partition_spec_select(&of_target, spec, false, &taken, error) &&
           (!taken.n_names ||
            skep_fail_at(error, PARTITION_EXISTS, spec->pos, "Partition already exists: %s.%s/%s",
                         target->database, target->name, taken.names[0]));
}

static bool compile_move(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_altered(command, error) || !skep_table_check_is_folder(command->table, error) ||
        !skep_partition_spec_select(command, statement->partition, true, &command->partitions, error))
        return false;
    if (statement->new_name.name.text) {
        command->details = command->partitions.names;
        return skep_find_table(&command->context, &statement->new_name, false, &command->defined, error) &&
               check_exchange(command, error);
    }
    const char **name = command->details = skep_arena_new0(command->arena, const char *, 1);
    command->defined = command->table;
    command->partitions.n_names = 1;
    if (skep_partition_spec_values(command, statement->partition, error))
        *name = skep_partition_spec_name(command, statement->partitions, error);
    return *name;
}

static bool execute_move(SkepCommand *command, GError **error) {
    return skep_move_partitions(command->catalog, command->table, command->partitions, command->defined,
                                (SkepNameList){command->partitions.n_names, command->details},
                                command->request->cancellable, error);
}

const SkepCommandKind skep_alter_command = {compile_alter, execute_alter, .may_block = true};
const SkepCommandKind skep_move_partitions_command = {compile_move, execute_move, .may_block = true};
