/* The numbers are the field ids of the structs in Hive's metastore interface. */
#include "server/commands/export_metadata.h"

#include "server/commands/command.h"

#include "storage/metastore/partition_name.h"

#include <jansson.h>

enum { MAX_FILE_BYTES = 1 << 30, INVALID_METADATA = 10104 };

enum { TABLE_NAME = 1, TABLE_STORAGE = 7, TABLE_KEYS = 8, TABLE_PARAMETERS = 9, TABLE_TYPE = 12 };
enum { PARTITION_VALUES = 1, PARTITION_STORAGE = 6, PARTITION_PARAMETERS = 7 };
enum {
    SD_COLUMNS = 1,
    SD_INPUT = 3,
    SD_OUTPUT = 4,
    SD_BUCKETS = 6,
    SD_SERDE = 7,
    SD_BUCKETED = 8,
    SD_SORTED = 9,
    SD_SKEW = 11,
    SD_AS_DIRECTORIES = 12
};

/* A struct is an object from ids to fields, and a field an object from its type to its value. A list starts
 * with the type and the number of its items. */

/* Takes the value, which may be NULL for none. */
static void put(json_t *record, int id, const char *type, json_t *value) {
    g_autofree char *key = g_strdup_printf("%d", id);
    if (value)
        json_object_set_new(record, key, json_pack("{so}", type, value));
}

static json_t *new_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return json_string(valid);
}

static void put_text(json_t *record, int id, const char *text) {
    put(record, id, "str", new_text(text));
}

static json_t *new_list(const char *type, uint32_t n_items) {
    return json_pack("[sI]", type, (json_int_t)n_items);
}

static json_t *new_texts(uint32_t n_texts, const char *const *texts) {
    json_t *list = new_list("str", n_texts);
    for (uint32_t i = 0; i < n_texts; i++)
        json_array_append_new(list, new_text(texts[i] ? texts[i] : SKEP_DEFAULT_PARTITION));
    return list;
}

static json_t *new_properties(SkepProperties properties) {
    json_t *pairs = json_object();
    for (uint32_t i = 0; i < properties.n_items; i++)
        json_object_set_new(pairs, properties.items[i].key, new_text(properties.items[i].value));
    return json_pack("[ssIo]", "str", "str", (json_int_t)json_object_size(pairs), pairs);
}

static json_t *new_fields(const SkepTable *table, uint32_t start, uint32_t n_fields) {
    json_t *list = new_list("rec", n_fields);
    const SkepField *fields = skep_table_as_declared(table).fields;
    for (uint32_t i = start; i < start + n_fields; i++) {
        json_t *column = json_object();
        put_text(column, 1, fields[i].name);
        put_text(column, 2, fields[i].type->name);
        put_text(column, 3, table->comments[i]);
        json_array_append_new(list, column);
    }
    return list;
}

/* The values' locations would mean nothing where the export goes. */
static json_t *new_skew(const SkepSkew *skew) {
    json_t *record = json_object(), *values = new_list("lst", skew->n_values);
    for (uint32_t i = 0; i < skew->n_values; i++)
        json_array_append_new(values, new_texts(skew->columns.n_names, skew->values[i].texts));
    put(record, 1, "lst", new_texts(skew->columns.n_names, skew->columns.names));
    put(record, 2, "lst", values);
    put(record, 3, "map", json_pack("[ssi{}]", "lst", "str", 0));
    return record;
}

static json_t *new_storage(const SkepTable *table) {
    const SkepStorage *storage = &table->storage;
    json_t *record = json_object(), *serde = json_object(), *sorted = new_list("rec", table->n_sort_columns);
    put_text(serde, 2, storage->serde);
    put(serde, 3, "map", new_properties(storage->serde_parameters));
    for (uint32_t i = 0; i < table->n_sort_columns; i++) {
        json_t *order = json_object();
        put_text(order, 1, table->sort_columns[i].name);
        put(order, 2, "i32", json_integer(!table->sort_columns[i].descending));
        json_array_append_new(sorted, order);
    }
    put(record, SD_COLUMNS, "lst", new_fields(table, 0, table->n_fields));
    put_text(record, 2, storage->location);
    put_text(record, SD_INPUT, storage->input_format);
    put_text(record, SD_OUTPUT, storage->output_format);
    put(record, SD_BUCKETS, "i32", json_integer(storage->n_buckets));
    put(record, SD_SERDE, "rec", serde);
    put(record, SD_BUCKETED, "lst", new_texts(table->bucket_columns.n_names, table->bucket_columns.names));
    put(record, SD_SORTED, "lst", sorted);
    put(record, 10, "map", new_properties((SkepProperties){0}));
    put(record, SD_SKEW, "rec", new_skew(storage->skew ? storage->skew : &(SkepSkew){0}));
    put(record, SD_AS_DIRECTORIES, "tf", json_integer(storage->skew && storage->skew->as_directories));
    return record;
}

static json_t *as_string(const json_t *record) {
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    return json_string(text);
}

static json_t *new_table(const SkepTable *table) {
    json_auto_t *record = json_object();
    put_text(record, TABLE_NAME, table->name);
    put_text(record, 2, table->database);
    put_text(record, 3, table->owner);
    put(record, 4, "i32", json_integer(table->create_seconds));
    put(record, TABLE_STORAGE, "rec", new_storage(table));
    put(record, TABLE_KEYS, "lst", new_fields(table, table->n_fields, table->n_partition_keys));
    put(record, TABLE_PARAMETERS, "map", new_properties(table->parameters));
    put_text(record, TABLE_TYPE, skep_table_kind_name(table->kind));
    put_text(record, 17, "hive");
    return as_string(record);
}

static json_t *new_partition(const SkepExportedPartition *partition) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepTable *table = partition->as_table;
    json_auto_t *record = json_object();
    put(record, PARTITION_VALUES, "lst",
        new_texts(table->n_partition_keys, skep_partition_name_parse(table, partition->name, arena)));
    put_text(record, 2, table->database);
    put_text(record, 3, table->name);
    put(record, PARTITION_STORAGE, "rec", new_storage(table));
    put(record, PARTITION_PARAMETERS, "map", new_properties(table->parameters));
    put_text(record, 9, "hive");
    return as_string(record);
}

char *skep_export_format(const SkepExport *export) {
    json_t *partitions = json_array();
    for (uint32_t i = 0; i < export->n_partitions; i++)
        json_array_append_new(partitions, new_partition(&export->partitions[i]));
    json_auto_t *document = json_pack("{ss so so}", "version", "0.2", "table", new_table(export->table),
                                      "partitions", partitions);
    return json_dumps(document, JSON_COMPACT);
}

/* Reading. What is missing or malformed reads as NULL, and that as empty. */

/* The map from skewed values to locations has lists for keys, which JSON does not allow. It is left out. */
static json_t *parse_struct(const json_t *string) {
    static const char pattern[] =
        "\"map\":\\[\"lst\",\"str\",[1-9]\\d*,\\{(?:[^\"}]++|\"(?:[^\"\\\\]++|\\\\.)*+\")*+\\}\\]";
    const char *text = json_is_string(string) ? json_string_value(string) : "";
    json_t *record = json_loads(text, 0, NULL);
    if (record)
        return record;
    g_autoptr(GRegex) map = g_regex_new(pattern, 0, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(map, text, -1, 0, "\"map\":[]", 0, NULL);
    return rest ? json_loads(rest, 0, NULL) : NULL;
}

static json_t *field(const json_t *record, int id) {
    g_autofree char *key = g_strdup_printf("%d", id);
    return json_object_iter_value(json_object_iter(json_object_get(record, key)));
}

static uint32_t length(const json_t *list) {
    return (uint32_t)MAX(json_array_size(list), 2) - 2;
}

static json_t *item(const json_t *list, uint32_t i) {
    return json_array_get(list, i + 2);
}

static const char *text_of(const json_t *string, SkepArena *arena) {
    return skep_arena_strdup(arena, json_is_string(string) ? json_string_value(string) : "");
}

static const char *name_of(const json_t *string, SkepArena *arena) {
    g_autofree char *lower = g_ascii_strdown(text_of(string, arena), -1);
    return skep_arena_strdup(arena, lower);
}

static SkepNameList read_texts(const json_t *list, const char *(*read)(const json_t *, SkepArena *),
                               SkepArena *arena) {
    SkepNameList texts = {length(list), skep_arena_new0(arena, const char *, length(list))};
    for (uint32_t i = 0; i < texts.n_names; i++)
        texts.names[i] = read(item(list, i), arena);
    return texts;
}

static SkepProperties read_properties(const json_t *map, SkepArena *arena) {
    json_t *pairs = json_array_get(map, 3), *value;
    SkepProperty *items = skep_arena_new0(arena, SkepProperty, json_object_size(pairs));
    uint32_t n_items = 0;
    const char *key;
    json_object_foreach(pairs, key, value) {
        items[n_items++] = (SkepProperty){skep_arena_strdup(arena, key), text_of(value, arena)};
    }
    SkepProperties properties = {0};
    skep_properties_merge(&properties, n_items, items, arena);
    return properties;
}

static bool read_fields(const json_t *columns, const json_t *keys, SkepTable *table, SkepArena *arena,
                        GError **error) {
    uint32_t n_all = length(columns) + length(keys);
    SkepField *fields = skep_arena_new0(arena, SkepField, n_all);
    const char **comments = skep_arena_new0(arena, const char *, n_all);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n_all; i++) {
        const json_t *column = i < length(columns) ? item(columns, i) : item(keys, i - length(columns));
        fields[i] = (SkepField){name_of(field(column, 1), arena),
                                skep_type_parse(text_of(field(column, 2), arena), error)};
        comments[i] = field(column, 3) ? text_of(field(column, 3), arena) : NULL;
        if (!fields[i].type)
            return false;
        if (!*fields[i].name || !g_hash_table_add(names, (char *)fields[i].name) ||
            (i >= length(columns) && skep_type_is_nested(fields[i].type)))
            return skep_fail(error, INVALID_METADATA, "The column '%s' is not valid", fields[i].name);
    }
    table->n_fields = length(columns);
    table->n_partition_keys = length(keys);
    table->fields = fields;
    table->declared_fields = NULL;
    table->comments = comments;
    return true;
}

static const SkepSkew *read_skew(const json_t *storage, SkepArena *arena) {
    const json_t *info = field(storage, SD_SKEW), *lists = field(info, 2);
    SkepSkewedValue *values = skep_arena_new0(arena, SkepSkewedValue, length(lists));
    SkepSkew skew = {.columns = read_texts(field(info, 1), name_of, arena),
                     .values = values,
                     .as_directories = json_integer_value(field(storage, SD_AS_DIRECTORIES))};
    for (uint32_t i = 0; i < length(lists); i++)
        if (length(item(lists, i)) == skew.columns.n_names)
            values[skew.n_values++].texts = read_texts(item(lists, i), text_of, arena).names;
    return skew.columns.n_names ? skep_arena_copy(arena, &skew, sizeof skew) : NULL;
}

static bool may_read_schema(SkepBindGuard *guard, SkepProperties properties, GError **error) {
    const char *url = guard ? skep_properties_get(properties, "avro.schema.url") : NULL;
    return !url || !*url || g_str_equal(url, "none") || guard->may_read_file(guard, NULL, url, error);
}

static bool read_storage(SkepBindGuard *guard, const json_t *storage, const json_t *keys, SkepTable *table,
                         SkepArena *arena, GError **error) {
    const json_t *serde = field(storage, SD_SERDE), *sorted = field(storage, SD_SORTED);
    if (!serde)
        return skep_fail(error, INVALID_METADATA, "It is not the description of a table and its partitions");
    int64_t n_buckets = json_integer_value(field(storage, SD_BUCKETS));
    table->storage =
        (SkepStorage){.input_format = text_of(field(storage, SD_INPUT), arena),
                      .output_format = text_of(field(storage, SD_OUTPUT), arena),
                      .serde = text_of(field(serde, 2), arena),
                      .serde_parameters = read_properties(field(serde, 3), arena),
                      .n_buckets = n_buckets > 0 && n_buckets <= INT32_MAX ? (int32_t)n_buckets : -1,
                      .skew = read_skew(storage, arena)};
    table->bucket_columns = read_texts(field(storage, SD_BUCKETED), name_of, arena);
    SkepSortColumn *columns = skep_arena_new0(arena, SkepSortColumn, length(sorted));
    for (uint32_t i = 0; i < length(sorted); i++)
        columns[i] = (SkepSortColumn){name_of(field(item(sorted, i), 1), arena),
                                      !json_integer_value(field(item(sorted, i), 2))};
    table->n_sort_columns = length(sorted);
    table->sort_columns = columns;
    return read_fields(field(storage, SD_COLUMNS), keys, table, arena, error) &&
           may_read_schema(guard, table->parameters, error) &&
           may_read_schema(guard, table->storage.serde_parameters, error) &&
           skep_table_derive_fields(table, arena, error) &&
           (table->n_fields || skep_fail(error, INVALID_METADATA, "The table has no columns"));
}

static bool read_partition(SkepBindGuard *guard, const json_t *string, const json_t *keys, SkepExport *export,
                           SkepArena *arena, GError **error) {
    g_autoptr(SkepArena) scratch = skep_arena_new();
    json_auto_t *record = parse_struct(string);
    SkepTable *own = skep_arena_copy(arena, export->table, sizeof *own);
    if (!read_storage(guard, field(record, PARTITION_STORAGE), keys, own, arena, error))
        return false;
    SkepNameList values = read_texts(field(record, PARTITION_VALUES), text_of, scratch);
    if (!values.n_names || values.n_names != own->n_partition_keys || skep_names_contain(values, ""))
        return skep_fail(error, INVALID_METADATA, "A partition does not have a value for each key");
    SkepExportedPartition partition = {skep_partition_name(own, values.n_names, values.names, arena), own};
    skep_arena_append(arena, export->partitions, export->n_partitions, partition);
    return true;
}

static bool read_document(SkepBindGuard *guard, const char *text, SkepArena *arena, SkepExport *export,
                          GError **error) {
    json_auto_t *document = json_loads(text, 0, NULL);
    json_auto_t *record = parse_struct(json_object_get(document, "table"));
    const json_t *partitions = json_object_get(document, "partitions"), *keys = field(record, TABLE_KEYS);
    SkepTable *table = skep_arena_new0(arena, SkepTable, 1);
    *export = (SkepExport){.table = table};
    table->name = name_of(field(record, TABLE_NAME), arena);
    table->parameters = read_properties(field(record, TABLE_PARAMETERS), arena);
    if (!read_storage(guard, field(record, TABLE_STORAGE), keys, table, arena, error))
        return false;
    for (uint32_t i = 0; i < json_array_size(partitions); i++)
        if (!read_partition(guard, json_array_get(partitions, i), keys, export, arena, error))
            return false;
    return true;
}

bool skep_export_read(const char *path, SkepBindGuard *guard, SkepArena *arena, SkepExport *out,
                      GError **error) {
    SkepFileKind kind;
    SkepFileStatus status;
    if (!skep_fs_stat(path, &kind, &status, error))
        return false;
    if (kind != SKEP_FS_FILE || status.size > MAX_FILE_BYTES)
        return skep_fail(error, INVALID_METADATA, "Invalid path: %s %s", path,
                         kind == SKEP_FS_FILE ? "is larger than 1 GB" : "is missing, so that is no export");
    g_autoptr(SkepInput) input = skep_input_open(&status, error);
    g_autoptr(SkepArena) scratch = skep_arena_new();
    char *text = skep_arena_new0(scratch, char, status.size + 1);
    if (!input || !skep_input_read(input, 0, text, status.size, error))
        return false;
    bool ok = read_document(guard, text, arena, out, error);
    g_prefix_error(error, "%s: ", path);
    return ok;
}
