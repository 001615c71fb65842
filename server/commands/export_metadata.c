/* The numbers are the field ids of the structs in Hive's metastore interface. */
#include "server/commands/export_metadata.h"
#include "common/json.h"
#include "server/commands/command.h"
#include "server/commands/quoting.h"
#include "storage/metastore/partition_name.h"

enum { MAX_DEPTH = 32, MAX_FILE_BYTES = 1 << 30, PADDING_BYTES = 16, INVALID_METADATA = 10104 };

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

/* Writing. Each value is followed by a comma, which closing its container takes back. */

typedef struct {
    GString *json;
    SkepArena *arena;
} Writer;

static void close_with(Writer *writer, const char *closers) {
    if (writer->json->str[writer->json->len - 1] == ',')
        g_string_truncate(writer->json, writer->json->len - 1);
    g_string_append_printf(writer->json, "%s,", closers);
}

static void put_string(Writer *writer, const char *text) {
    g_string_append_printf(writer->json, "\"%s\",", skep_escape_text(text, "\"", writer->arena));
}

static void open_field(Writer *writer, int id, const char *type, const char *opener) {
    g_string_append_printf(writer->json, "\"%d\":{\"%s\":%s", id, type, opener);
}

static void put_text(Writer *writer, int id, const char *text) {
    if (!text)
        return;
    open_field(writer, id, "str", "");
    put_string(writer, text);
    close_with(writer, "}");
}

static void put_number(Writer *writer, int id, const char *type, int64_t number) {
    open_field(writer, id, type, skep_arena_printf(writer->arena, "%ld},", number));
}

static void open_list(Writer *writer, int id, const char *type, uint32_t n_items) {
    open_field(writer, id, "lst", skep_arena_printf(writer->arena, "[\"%s\",%u,", type, n_items));
}

static void put_texts(Writer *writer, int id, uint32_t n_texts, const char *const *texts) {
    open_list(writer, id, "str", n_texts);
    for (uint32_t i = 0; i < n_texts; i++)
        put_string(writer, texts[i] ? texts[i] : SKEP_DEFAULT_PARTITION);
    close_with(writer, "]}");
}

static void put_properties(Writer *writer, int id, SkepProperties properties) {
    open_field(writer, id, "map",
               skep_arena_printf(writer->arena, "[\"str\",\"str\",%u,{", properties.n_items));
    for (uint32_t i = 0; i < properties.n_items; i++) {
        put_string(writer, properties.items[i].key);
        writer->json->str[writer->json->len - 1] = ':';
        put_string(writer, properties.items[i].value);
    }
    close_with(writer, "}]}");
}

static void put_fields(Writer *writer, int id, const SkepTable *table, uint32_t start, uint32_t n_fields) {
    open_list(writer, id, "rec", n_fields);
    for (uint32_t i = start; i < start + n_fields; i++) {
        g_string_append_c(writer->json, '{');
        put_text(writer, 1, table->fields[i].name);
        put_text(writer, 2, table->fields[i].type->name);
        put_text(writer, 3, table->comments[i]);
        close_with(writer, "}");
    }
    close_with(writer, "]}");
}

/* The values' locations would mean nothing where the export goes. */
static void put_skew(Writer *writer, const SkepSkew *skew) {
    open_field(writer, SD_SKEW, "rec", "{");
    put_texts(writer, 1, skew->columns.n_names, skew->columns.names);
    open_list(writer, 2, "lst", skew->n_values);
    for (uint32_t i = 0; i < skew->n_values; i++) {
        g_string_append_printf(writer->json, "[\"str\",%u,", skew->columns.n_names);
        for (uint32_t k = 0; k < skew->columns.n_names; k++)
            put_string(writer, skew->values[i].texts[k]);
        close_with(writer, "]");
    }
    close_with(writer, "]}");
    open_field(writer, 3, "map", "[\"lst\",\"str\",0,{}]}");
    close_with(writer, "}}");
    put_number(writer, SD_AS_DIRECTORIES, "tf", skew->as_directories);
}

static void put_storage(Writer *writer, int id, const SkepTable *table) {
    const SkepStorage *storage = &table->storage;
    open_field(writer, id, "rec", "{");
    put_fields(writer, SD_COLUMNS, table, 0, table->n_fields);
    put_text(writer, 2, storage->location);
    put_text(writer, SD_INPUT, storage->input_format);
    put_text(writer, SD_OUTPUT, storage->output_format);
    put_number(writer, 5, "tf", false);
    put_number(writer, SD_BUCKETS, "i32", storage->n_buckets);
    open_field(writer, SD_SERDE, "rec", "{");
    put_text(writer, 2, storage->serde);
    put_properties(writer, 3, storage->serde_parameters);
    close_with(writer, "}}");
    put_texts(writer, SD_BUCKETED, table->bucket_columns.n_names, table->bucket_columns.names);
    open_list(writer, SD_SORTED, "rec", table->n_sort_columns);
    for (uint32_t i = 0; i < table->n_sort_columns; i++) {
        g_string_append_c(writer->json, '{');
        put_text(writer, 1, table->sort_columns[i].name);
        put_number(writer, 2, "i32", !table->sort_columns[i].descending);
        close_with(writer, "}");
    }
    close_with(writer, "]}");
    put_properties(writer, 10, (SkepProperties){0});
    put_skew(writer, storage->skew ? storage->skew : &(SkepSkew){0});
    close_with(writer, "}}");
}

static void put_table(Writer *writer, const SkepTable *table) {
    put_text(writer, TABLE_NAME, table->name);
    put_text(writer, 2, table->database);
    put_text(writer, 3, table->owner);
    put_number(writer, 4, "i32", table->create_seconds);
    put_storage(writer, TABLE_STORAGE, table);
    put_fields(writer, TABLE_KEYS, table, table->n_fields, table->n_partition_keys);
    put_properties(writer, TABLE_PARAMETERS, table->parameters);
    put_text(writer, TABLE_TYPE, skep_table_kind_name(table->kind));
    put_text(writer, 17, "hive");
}

static void put_partition(Writer *writer, const SkepExportedPartition *partition) {
    const SkepTable *table = partition->as_table;
    put_texts(writer, PARTITION_VALUES, table->n_partition_keys,
              skep_partition_name_parse(table, partition->name, writer->arena));
    put_text(writer, 2, table->database);
    put_text(writer, 3, table->name);
    put_storage(writer, PARTITION_STORAGE, table);
    put_properties(writer, PARTITION_PARAMETERS, table->parameters);
    put_text(writer, 9, "hive");
}

/* Of the partition, or with NULL of the table: the struct as one string of the outer document. */
static void append_struct(GString *document, const SkepTable *table, const SkepExportedPartition *partition) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GString) json = g_string_new("{");
    Writer writer = {json, arena};
    if (partition)
        put_partition(&writer, partition);
    else
        put_table(&writer, table);
    json->str[json->len - 1] = '}';
    put_string(&(Writer){document, arena}, json->str);
}

GString *skep_export_format(const SkepExport *export) {
    GString *document = g_string_new("{\"version\":\"0.2\",\"table\":");
    append_struct(document, export->table, NULL);
    g_string_append(document, "\"partitions\":[");
    for (uint32_t i = 0; i < export->n_partitions; i++)
        append_struct(document, export->table, &export->partitions[i]);
    close_with(&(Writer){.json = document}, "]}");
    return g_string_truncate(document, document->len - 1);
}

/* Reading. Thrift's JSON is not quite JSON, for a map's keys may be lists. So a container is read as a flat
 * list of items, in which an object's keys and values take turns. What is missing reads as an empty node. */

typedef struct Node {
    const char *text; /* of a string or a number */
    uint32_t n_items;
    struct Node *items;
} Node;

/* Returns where the value ends, or NULL. */
static const char *parse_node(const char *at, const char *end, int depth, Node *node, SkepArena *arena) {
    *node = (Node){0};
    if (*at == '"') {
        const char *stop = skep_json_skip_string(at, end, &(bool){false});
        g_autoptr(GString) text = g_string_new(NULL);
        if (stop)
            skep_json_append_string(text, (SkepJson){at, stop}, false);
        node->text = skep_arena_strdup(arena, text->str);
        return g_utf8_validate_len(text->str, text->len, NULL) ? stop : NULL;
    }
    if (*at != '{' && *at != '[') {
        const char *stop = skep_json_skip_value(at, end, depth);
        node->text = stop ? skep_arena_strndup(arena, at, (size_t)(stop - at)) : NULL;
        return stop;
    }
    char closer = *at++ == '{' ? '}' : ']';
    while (at && depth < MAX_DEPTH) {
        at += strspn(at, " \t\r\n,:");
        if (*at == closer)
            return at + 1;
        Node item;
        at = parse_node(at, end, depth + 1, &item, arena);
        skep_arena_append(arena, node->items, node->n_items, item);
    }
    return NULL;
}

/* An empty node if the text is NULL or malformed. */
static Node parse(const char *text, SkepArena *arena) {
    Node node = {0};
    size_t length = text ? strlen(text) : 0;
    g_autofree char *padded = g_malloc0(length + PADDING_BYTES);
    const char *start = strchr(strncpy(padded, text ? text : "", length + 1), '{');
    return start && parse_node(start, padded + length, 0, &node, arena) ? node : (Node){0};
}

static Node item(Node list, uint32_t i) {
    return i < list.n_items ? list.items[i] : (Node){0};
}

static Node member(Node object, const char *key) {
    for (uint32_t i = 0; i < object.n_items; i += 2)
        if (g_strcmp0(object.items[i].text, key) == 0)
            return item(object, i + 1);
    return (Node){0};
}

/* A field is an object of its type and its value. */
static Node field(Node record, int id) {
    char key[16];
    g_snprintf(key, sizeof key, "%d", id);
    return item(member(record, key), 1);
}

/* A list starts with a type and a count. */
static Node elements(Node list) {
    return list.n_items > 2 ? (Node){.n_items = list.n_items - 2, .items = list.items + 2} : (Node){0};
}

static const char *text_of(Node node, SkepArena *arena) {
    return skep_arena_strdup(arena, node.text ? node.text : "");
}

static const char *name_of(Node node, SkepArena *arena) {
    g_autofree char *lower = g_ascii_strdown(node.text ? node.text : "", -1);
    return skep_arena_strdup(arena, lower);
}

static SkepNameList read_texts(Node list, const char *(*read)(Node, SkepArena *), SkepArena *arena) {
    Node all = elements(list);
    SkepNameList texts = {all.n_items, skep_arena_new0(arena, const char *, all.n_items)};
    for (uint32_t i = 0; i < all.n_items; i++)
        texts.names[i] = read(all.items[i], arena);
    return texts;
}

static SkepProperties read_properties(Node map, SkepArena *arena) {
    Node pairs = item(map, 3);
    SkepProperty *items = skep_arena_new0(arena, SkepProperty, pairs.n_items / 2);
    for (uint32_t i = 0; i + 1 < pairs.n_items; i += 2)
        items[i / 2] = (SkepProperty){text_of(pairs.items[i], arena), text_of(pairs.items[i + 1], arena)};
    SkepProperties properties = {0};
    skep_properties_merge(&properties, pairs.n_items / 2, items, arena);
    return properties;
}

static bool read_fields(Node columns, Node keys, SkepTable *table, SkepArena *arena, GError **error) {
    uint32_t n_all = columns.n_items + keys.n_items;
    SkepField *fields = skep_arena_new0(arena, SkepField, n_all);
    const char **comments = skep_arena_new0(arena, const char *, n_all);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n_all; i++) {
        Node column = i < columns.n_items ? columns.items[i] : keys.items[i - columns.n_items];
        fields[i] = (SkepField){name_of(field(column, 1), arena),
                                skep_type_parse(text_of(field(column, 2), arena), error)};
        comments[i] = field(column, 3).text ? text_of(field(column, 3), arena) : NULL;
        if (!fields[i].type)
            return false;
        if (!*fields[i].name || !g_hash_table_add(names, (char *)fields[i].name) ||
            (i >= columns.n_items && skep_type_is_nested(fields[i].type)))
            return skep_fail(error, INVALID_METADATA, "The column '%s' is not valid", fields[i].name);
    }
    table->n_fields = columns.n_items;
    table->n_partition_keys = keys.n_items;
    table->fields = fields;
    table->comments = comments;
    return true;
}

static const SkepSkew *read_skew(Node storage, SkepArena *arena) {
    Node info = field(storage, SD_SKEW), lists = elements(field(info, 2));
    SkepSkewedValue *values = skep_arena_new0(arena, SkepSkewedValue, lists.n_items);
    SkepSkew skew = {.columns = read_texts(field(info, 1), name_of, arena),
                     .values = values,
                     .as_directories = g_strcmp0(field(storage, SD_AS_DIRECTORIES).text, "1") == 0};
    for (uint32_t i = 0; i < lists.n_items; i++)
        if (elements(lists.items[i]).n_items == skew.columns.n_names)
            values[skew.n_values++].texts = read_texts(lists.items[i], text_of, arena).names;
    return skew.columns.n_names ? skep_arena_copy(arena, &skew, sizeof skew) : NULL;
}

static bool read_storage(Node storage, Node keys, SkepTable *table, SkepArena *arena, GError **error) {
    Node serde = field(storage, SD_SERDE), sorted = elements(field(storage, SD_SORTED));
    if (!serde.n_items)
        return skep_fail(error, INVALID_METADATA, "It is not the description of a table and its partitions");
    int64_t n_buckets = g_ascii_strtoll(text_of(field(storage, SD_BUCKETS), arena), NULL, 10);
    table->storage =
        (SkepStorage){.input_format = text_of(field(storage, SD_INPUT), arena),
                      .output_format = text_of(field(storage, SD_OUTPUT), arena),
                      .serde = text_of(field(serde, 2), arena),
                      .serde_parameters = read_properties(field(serde, 3), arena),
                      .n_buckets = n_buckets > 0 && n_buckets <= INT32_MAX ? (int32_t)n_buckets : -1,
                      .skew = read_skew(storage, arena)};
    table->bucket_columns = read_texts(field(storage, SD_BUCKETED), name_of, arena);
    SkepSortColumn *columns = skep_arena_new0(arena, SkepSortColumn, sorted.n_items);
    for (uint32_t i = 0; i < sorted.n_items; i++)
        columns[i] = (SkepSortColumn){name_of(field(sorted.items[i], 1), arena),
                                      g_strcmp0(field(sorted.items[i], 2).text, "0") == 0};
    table->n_sort_columns = sorted.n_items;
    table->sort_columns = columns;
    return read_fields(elements(field(storage, SD_COLUMNS)), keys, table, arena, error) &&
           skep_table_derive_fields(table, arena, error) &&
           (table->n_fields || skep_fail(error, INVALID_METADATA, "The table has no columns"));
}

static bool read_partition(const char *text, Node keys, SkepExport *export, SkepArena *arena,
                           GError **error) {
    g_autoptr(SkepArena) scratch = skep_arena_new();
    Node record = parse(text, scratch);
    SkepTable *own = skep_arena_copy(arena, export->table, sizeof *own);
    if (!read_storage(field(record, PARTITION_STORAGE), keys, own, arena, error))
        return false;
    SkepNameList values = read_texts(field(record, PARTITION_VALUES), text_of, scratch);
    if (!values.n_names || values.n_names != own->n_partition_keys || skep_names_contain(values, ""))
        return skep_fail(error, INVALID_METADATA, "A partition does not have a value for each key");
    SkepExportedPartition partition = {skep_partition_name(own, values.n_names, values.names, arena), own};
    skep_arena_append(arena, export->partitions, export->n_partitions, partition);
    return true;
}

static bool read_document(const char *text, SkepArena *arena, SkepExport *export, GError **error) {
    g_autoptr(SkepArena) scratch = skep_arena_new();
    Node document = parse(text, scratch), record = parse(member(document, "table").text, scratch);
    Node partitions = member(document, "partitions"), keys = elements(field(record, TABLE_KEYS));
    SkepTable *table = skep_arena_new0(arena, SkepTable, 1);
    *export = (SkepExport){.table = table};
    table->name = name_of(field(record, TABLE_NAME), arena);
    table->parameters = read_properties(field(record, TABLE_PARAMETERS), arena);
    if (!read_storage(field(record, TABLE_STORAGE), keys, table, arena, error))
        return false;
    for (uint32_t i = 0; i < partitions.n_items; i++)
        if (!read_partition(partitions.items[i].text, keys, export, arena, error))
            return false;
    return true;
}

bool skep_export_read(const char *path, SkepArena *arena, SkepExport *out, GError **error) {
    SkepFileKind kind;
    SkepFileStatus status;
    if (!skep_fs_stat(path, &kind, &status, error))
        return false;
    if (kind != SKEP_FS_FILE || status.size > MAX_FILE_BYTES)
        return skep_fail(error, INVALID_METADATA, "Invalid path: %s %s", path,
                         kind == SKEP_FS_FILE ? "is larger than 1 GB" : "is missing, so that is no export");
    g_autoptr(SkepInput) input = skep_input_open(&status, error);
    g_autofree char *text = g_malloc0(status.size + 1);
    if (!input || !skep_input_read(input, 0, text, status.size, error))
        return false;
    bool ok = read_document(text, arena, out, error);
    g_prefix_error(error, "%s: ", path);
    return ok;
}
