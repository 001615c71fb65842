/* DESCRIBE of a table, partition, column or database. Clients parse these rows, so labels, padding and blank
 * rows are those of HiveServer2. */

#include "server/commands/describe_constraints.h"
#include "server/commands/materialized_views.h"
#include "server/commands/partition_spec.h"
#include "server/commands/query_analyze.h"
#include "server/commands/quoting.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/java_layout.h"

typedef struct {
    SkepCommand *command;
    SkepArena *arena;
    const SkepTable *table;
    const SkepPartition *partition; /* may be NULL */
    const SkepStorage *storage;     /* the partition's or the table's, like the next two */
    SkepProperties parameters;
    int64_t create_seconds;
} Subject;

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static const char *or_null(const char *text) {
    return text ? text : "null";
}

static const char *padded(const Subject *subject, const char *text) {
    return skep_arena_printf(subject->arena, "%-20s", or_null(text));
}

static void add_row(const Subject *subject, const char *first, const char *second, const char *third) {
    skep_result_add_text(subject->command->result, first, second, third);
}

static void add_heading(const Subject *subject, const char *heading) {
    add_row(subject, "", NULL, NULL);
    add_row(subject, heading, NULL, NULL);
}

static void add_fact(const Subject *subject, const char *label, const char *value) {
    add_row(subject, padded(subject, label), padded(subject, value), NULL);
}

static void add_properties(const Subject *subject, const char *heading, SkepProperties properties) {
    if (properties.n_items)
        add_row(subject, heading, NULL, NULL);
    for (uint32_t i = 0; i < properties.n_items; i++)
        add_row(subject, "", padded(subject, properties.items[i].key),
                padded(subject, skep_escape_text(properties.items[i].value, "\"", subject->arena)));
}

/* Hive asks these serdes for the columns, and not the metastore. */
static bool describes_itself(const char *serde) {
    return serde && (g_str_has_suffix(serde, ".JsonSerDe") || g_str_has_suffix(serde, ".MultiDelimitSerDe") ||
                     g_str_has_suffix(serde, ".BinarySortableSerDe"));
}

static void add_columns(const Subject *subject, uint32_t start, uint32_t end) {
    const SkepTable *table = subject->table;
    for (uint32_t i = start; i < end; i++) {
        g_autoptr(GString) comment = g_string_new(table->comments[i]);
        if (!comment->len && i < table->n_fields &&
            (describes_itself(table->storage.serde) || skep_storage_needs_java(&table->storage)))
            g_string_assign(comment, "from deserializer");
        g_string_replace(comment, "\n", "\\n", 0);
        add_row(subject, table->fields[i].name, table->fields[i].type->name, comment->str);
    }
}

/* Java's way to print a list or a map, built an item at a time. */
static G_GNUC_PRINTF(2, 3) void append_item(GString *list, const char *format, ...) {
    if (list->len)
        g_string_append(list, ", ");
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(list, format, args);
    va_end(args);
}

static const char *map_text(SkepProperties properties, SkepArena *arena) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0; i < properties.n_items; i++)
        append_item(list, "%s=%s", properties.items[i].key, properties.items[i].value);
    return skep_arena_printf(arena, "{%s}", list->str);
}

static const char *list_text(uint32_t n_items, const char *const *items, SkepArena *arena) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0; i < n_items; i++)
        append_item(list, "%s", items[i] ? items[i] : SKEP_DEFAULT_PARTITION);
    return skep_arena_printf(arena, "[%s]", list->str);
}

static const char *sort_columns_text(const SkepTable *table, SkepArena *arena) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0; i < table->n_sort_columns; i++)
        append_item(list, "Order(col:%s, order:%d)", table->sort_columns[i].name,
                    !table->sort_columns[i].descending);
    return skep_arena_printf(arena, "[%s]", list->str);
}

static const char *fields_text(const SkepTable *table, uint32_t start, uint32_t end, SkepArena *arena) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = start; i < end; i++)
        append_item(list, "FieldSchema(name:%s, type:%s, comment:%s)", table->fields[i].name,
                    table->fields[i].type->name, or_null(table->comments[i]));
    return skep_arena_printf(arena, "[%s]", list->str);
}

/* Each value as a list, and with `locations` those that have one as a map. `root`, which may be NULL, is cut
 * from their start. */
static const char *skewed_values_text(const SkepSkew *skew, bool locations, const char *root,
                                      SkepArena *arena) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0; i < skew->n_values; i++) {
        const char *value = list_text(skew->columns.n_names, skew->values[i].texts, arena);
        const char *location = skew->values[i].location;
        if (!locations)
            append_item(list, "%s", value);
        else if (location)
            append_item(list, "%s=%s", value,
                        location + (root && skep_fs_is_within(location, root) ? strlen(root) : 0));
    }
    return skep_arena_printf(arena, locations ? "{%s}" : "[%s]", list->str);
}

static void add_skew(const Subject *subject, const SkepSkew *skew) {
    SkepArena *arena = subject->arena;
    if (skew->as_directories)
        add_fact(subject, "Stored As SubDirectories:", "Yes");
    add_fact(subject, "Skewed Columns:", list_text(skew->columns.n_names, skew->columns.names, arena));
    add_fact(subject, "Skewed Values:", skewed_values_text(skew, false, NULL, arena));
    const char *paths = skewed_values_text(skew, true, NULL, arena);
    if (g_str_equal(paths, "{}"))
        return;
    const char *warehouse = skep_fs_location(skep_catalog_warehouse(subject->command->catalog), arena);
    add_fact(subject, "Skewed Value to Path:", paths);
    add_fact(subject, "Skewed Value to Truncated Path:", skewed_values_text(skew, true, warehouse, arena));
}

static void add_create_time(const Subject *subject) {
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(subject->create_seconds);
    g_autoptr(GDateTime) local =
        g_date_time_to_timezone(utc, subject->command->request->environment.time_zone);
    g_autofree char *text = g_date_time_format(local, "%a %b %d %H:%M:%S %Z %Y");
    add_fact(subject, "CreateTime:", text);
    add_fact(subject, "LastAccessTime:", "UNKNOWN");
}

static void add_table_facts(const Subject *subject) {
    const SkepTable *table = subject->table;
    add_heading(subject, "# Detailed Table Information");
    add_fact(subject, "Database:", table->database);
    add_fact(subject, "OwnerType:", table->is_owned_by_role ? "ROLE" : "USER");
    add_fact(subject, "Owner:", table->owner);
    add_create_time(subject);
    add_fact(subject, "Retention:", "0");
    if (table->storage.location)
        add_fact(subject, "Location:", table->storage.location);
    add_fact(subject, "Table Type:", skep_table_kind_name(table->kind));
    add_properties(subject, "Table Parameters:", subject->parameters);
}

static void add_partition_facts(const Subject *subject) {
    const SkepTable *table = subject->table;
    add_heading(subject, "# Detailed Partition Information");
    add_fact(subject, "Partition Value:",
             list_text(table->n_partition_keys, subject->partition->values, subject->arena));
    add_fact(subject, "Database:", table->database);
    add_fact(subject, "Table:", table->name);
    add_create_time(subject);
    add_fact(subject, "Location:", subject->storage->location);
    add_properties(subject, "Partition Parameters:", subject->parameters);
}

static void add_query(const Subject *subject, const char *label, const char *text) {
    g_auto(GStrv) lines = g_strsplit(or_empty(text), "\n", -1);
    for (char **line = lines; *line; line++)
        add_fact(subject, line == lines ? label : "", *line);
}

static void add_formatted(const Subject *subject) {
    const SkepTable *table = subject->table;
    const SkepStorage *storage = subject->storage;
    SkepArena *arena = subject->arena;
    (subject->partition ? add_partition_facts : add_table_facts)(subject);
    add_heading(subject, "# Storage Information");
    add_fact(subject, "SerDe Library:", storage->serde);
    add_fact(subject, "InputFormat:", storage->input_format);
    add_fact(subject, "OutputFormat:", storage->output_format);
    add_fact(subject, "Compressed:", "No");
    add_fact(subject, "Num Buckets:", skep_arena_printf(arena, "%d", storage->n_buckets));
    add_fact(subject,
             "Bucket Columns:", list_text(table->bucket_columns.n_names, table->bucket_columns.names, arena));
    add_fact(subject, "Sort Columns:", sort_columns_text(table, arena));
    if (storage->skew)
        add_skew(subject, storage->skew);
    add_properties(subject, "Storage Desc Params:", storage->serde_parameters);
    if (!table->view_text)
        return;
    bool is_materialized = table->kind == SKEP_TABLE_MATERIALIZED_VIEW;
    add_heading(subject, is_materialized ? "# Materialized View Information" : "# View Information");
    add_query(subject, "Original Query:", table->view_original_text);
    add_query(subject, "Expanded Query:", table->view_text);
    if (!is_materialized)
        return;
    add_fact(subject, "Rewrite Enabled:", table->is_rewrite_enabled ? "Yes" : "No");
    SkepNameList sources = {0};
    add_fact(subject,
             "Outdated for Rewriting:", skep_view_is_outdated(&subject->command->context, table, &sources));
    add_heading(subject, "# Materialized View Source table information");
    add_row(subject, "Table name", "Snapshot", NULL);
    for (uint32_t i = 0; i < sources.n_names; i++)
        add_row(subject, sources.names[i], "N/A", NULL);
}

/* As Thrift prints the metastore's structs. */
static void add_extended(const Subject *subject) {
    const SkepTable *table = subject->table;
    const SkepStorage *storage = subject->storage;
    SkepArena *arena = subject->arena;
    const SkepSkew *skew = storage->skew ? storage->skew : &(SkepSkew){0};
    const char *descriptor = skep_arena_printf(
        arena,
        "StorageDescriptor(cols:%s, location:%s, inputFormat:%s, outputFormat:%s, compressed:false, "
        "numBuckets:%d, serdeInfo:SerDeInfo(name:null, serializationLib:%s, parameters:%s), bucketCols:%s, "
        "sortCols:%s, parameters:{}, skewedInfo:SkewedInfo(skewedColNames:%s, skewedColValues:%s, "
        "skewedColValueLocationMaps:%s), storedAsSubDirectories:%s)",
        fields_text(table, 0, table->n_fields, arena), or_null(storage->location),
        or_null(storage->input_format), or_null(storage->output_format), storage->n_buckets,
        or_null(storage->serde), map_text(storage->serde_parameters, arena),
        list_text(table->bucket_columns.n_names, table->bucket_columns.names, arena),
        sort_columns_text(table, arena), list_text(skew->columns.n_names, skew->columns.names, arena),
        skewed_values_text(skew, false, NULL, arena), skewed_values_text(skew, true, NULL, arena),
        skew->as_directories ? "true" : "false");
    const char *parameters = map_text(subject->parameters, arena);
    const char *text =
        subject->partition
            ? skep_arena_printf(arena,
                                "Partition(values:%s, dbName:%s, tableName:%s, createTime:%ld, "
                                "lastAccessTime:0, sd:%s, parameters:%s, catName:hive)",
                                list_text(table->n_partition_keys, subject->partition->values, arena),
                                table->database, table->name, subject->create_seconds, descriptor, parameters)
            : skep_arena_printf(
                  arena,
                  "Table(tableName:%s, dbName:%s, owner:%s, createTime:%ld, lastAccessTime:0, retention:0, "
                  "sd:%s, "
                  "partitionKeys:%s, parameters:%s, viewOriginalText:%s, viewExpandedText:%s, tableType:%s, "
                  "rewriteEnabled:%s, catName:hive, ownerType:%s)",
                  table->name, table->database, or_null(table->owner), subject->create_seconds, descriptor,
                  fields_text(table, table->n_fields, table->n_fields + table->n_partition_keys, arena),
                  parameters, or_null(table->view_original_text), or_null(table->view_text),
                  skep_table_kind_name(table->kind), table->is_rewrite_enabled ? "true" : "false",
                  table->is_owned_by_role ? "ROLE" : "USER");
    add_row(subject, "", NULL, NULL);
    add_row(subject, subject->partition ? "Detailed Partition Information" : "Detailed Table Information",
            text, "");
}

static SkepResult *new_description(void) {
    return skep_result_new_text("col_name", "data_type", "comment", NULL);
}

/* NULL if there is no such part. */
static const SkepType *part_type(const SkepType *type, const char *name) {
    if (type->kind == SKEP_TYPE_ARRAY)
        return g_str_equal(name, "elem") ? type->children[0] : NULL;
    if (type->kind == SKEP_TYPE_MAP)
        return g_str_equal(name, "key")     ? type->children[0]
               : g_str_equal(name, "value") ? type->children[1]
                                            : NULL;
    for (uint32_t i = 0; type->kind == SKEP_TYPE_STRUCT && i < type->n_children; i++)
        if (g_ascii_strcasecmp(type->child_names[i], name) == 0)
            return type->children[i];
    return NULL;
}

static bool describe_column(const Subject *subject, SkepNames path, GError **error) {
    const SkepName *name = path.items;
    int64_t field = skep_table_find_field(subject->table, name->text);
    const SkepType *type = field < 0 ? NULL : subject->table->fields[field].type;
    const char *label = name->text;
    while (type && name + 1 < path.items + path.n) {
        name++;
        label = type->kind == SKEP_TYPE_STRUCT ? name->text
                                               : skep_arena_printf(subject->arena, "$%s$", name->text);
        type = part_type(type, name->text);
    }
    if (!type)
        return skep_fail_at(error, SKEP_ERROR_SEMANTIC, name->pos, "cannot find field %s in %s",
                            name->spelling, subject->table->name);
    SkepCommand *command = subject->command;
    if (command->statement->formatted && path.n == 1) {
        command->result = skep_describe_column_statistics(
            command->catalog, subject->table, subject->partition, (uint32_t)field, subject->arena, error);
        return command->result;
    }
    command->result = new_description();
    if (type->kind != SKEP_TYPE_STRUCT)
        add_row(subject, label, type->name, "from deserializer");
    for (uint32_t i = 0; type->kind == SKEP_TYPE_STRUCT && i < type->n_children; i++)
        add_row(subject, type->child_names[i], type->children[i]->name, "from deserializer");
    return true;
}

static bool find_partition(Subject *subject, const SkepAstPartition *spec, GError **error) {
    SkepCommand *command = subject->command;
    SkepNameList names = {0};
    SkepPartitionList list;
    if (!skep_partition_spec_values(command, spec, error) ||
        !skep_partition_spec_select(command, spec, true, &names, error) ||
        !skep_catalog_partitions(command->catalog, subject->table, names.names[0], subject->arena, &list,
                                 error))
        return false;
    if (!list.n_partitions)
        return skep_fail(error, SKEP_ERROR_NO_PARTITION, "Partition not found %s", names.names[0]);
    subject->partition = list.partitions;

    subject->create_seconds = list.partitions->create_seconds;
    subject->table = skep_catalog_partition_as_table(command->catalog, subject->table, subject->partition,
                                                     subject->arena, error);
    subject->storage = subject->table ? &subject->table->storage : NULL;
    return subject->table && skep_catalog_partition_parameters(command->catalog, subject->partition,
                                                               subject->arena, &subject->parameters, error);
}

static bool describe_table(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    if (!skep_command_find_table(command, error))
        return false;
    const SkepTable *table = command->table;
    Subject subject = {.command = command,
                       .arena = command->arena,
                       .table = table,
                       .storage = &table->storage,
                       .parameters = table->parameters,
                       .create_seconds = table->create_seconds};
    if (statement->partition && !find_partition(&subject, statement->partition, error))
        return false;
    if (statement->column_names.n)
        return describe_column(&subject, statement->column_names, error);

    if ((statement->formatted || statement->extended) && table->n_partition_keys && !subject.partition &&
        !skep_catalog_add_partition_totals(command->catalog, table, command->arena, &subject.parameters,
                                           error))
        return false;
    const SkepTable declared = skep_table_as_declared(subject.table);
    table = subject.table = &declared;
    uint32_t n_all = table->n_fields + table->n_partition_keys;
    bool shows_keys_apart = skep_conf_bool(command->request->conf, "hive.display.partition.cols.separately");
    command->result = new_description();
    add_columns(&subject, 0, statement->formatted && shows_keys_apart ? table->n_fields : n_all);
    if (table->n_partition_keys && shows_keys_apart) {
        add_heading(&subject, "# Partition Information");
        add_row(&subject, "# col_name", "data_type", "comment");
        add_columns(&subject, table->n_fields, n_all);
    }
    if (statement->formatted)
        add_formatted(&subject);
    else if (statement->extended)
        add_extended(&subject);
    if (statement->formatted && !subject.partition)
        skep_describe_constraints(command->result, table, command->arena);
    else if (statement->extended && !subject.partition)
        skep_summarize_constraints(command->result, table);
    return true;
}

static bool describe_database(SkepCommand *command, GError **error) {
    const SkepDatabase *database;
    if (!skep_find_database(&command->context, &command->statement->database, false, &database, error))
        return false;
    command->result = skep_result_new_text("db_name", "comment", "location", "managedlocation", "owner_name",
                                           "owner_type", "connector_name", "remote_dbname",
                                           command->statement->extended ? "parameters" : NULL, NULL);
    skep_result_add_text(command->result, database->name, or_empty(database->comment), database->location,
                         or_empty(database->managed_location), or_empty(database->owner),
                         or_empty(database->owner_type), "", "",
                         database->parameters.n_items ? map_text(database->parameters, command->arena) : "");
    return true;
}

const SkepCommandKind skep_describe_table_command = {.compile = describe_table};
const SkepCommandKind skep_describe_database_command = {.compile = describe_database};
