/* A table's columns, which are not always those that the metastore holds. */
#include "storage/formats/serdes/serdes.h"
#include "storage/metastore/catalog.h"

bool skep_names_contain(SkepNameList list, const char *name) {
    for (uint32_t i = 0; i < list.n_names; i++)
        if (g_strcmp0(list.names[i], name) == 0)
            return true;
    return false;
}

bool skep_names_equal(SkepNameList a, SkepNameList b) {
    bool equal = a.n_names == b.n_names;
    for (uint32_t i = 0; equal && i < a.n_names; i++)
        equal = g_strcmp0(a.names[i], b.names[i]) == 0;
    return equal;
}

bool skep_fields_equal(uint32_t n_fields, const SkepField *a, const SkepField *b) {
    for (uint32_t i = 0; i < n_fields && a != b; i++)
        if (a[i].type != b[i].type || !g_str_equal(a[i].name, b[i].name))
            return false;
    return true;
}

int64_t skep_table_find_field(const SkepTable *table, const char *name) {
    for (uint32_t i = 0; i < table->n_fields + table->n_partition_keys; i++)
        if (g_str_equal(table->fields[i].name, name))
            return i;
    return -1;
}

void skep_table_rename_in_buckets(SkepTable *table, const char *from, const char *to, SkepArena *arena) {
    const char **names = skep_arena_new0(arena, const char *, table->bucket_columns.n_names);
    for (uint32_t i = 0; i < table->bucket_columns.n_names; i++)
        names[i] = g_strcmp0(table->bucket_columns.names[i], from) == 0 ? to : table->bucket_columns.names[i];
    SkepSortColumn *sorted = skep_arena_new0(arena, SkepSortColumn, table->n_sort_columns);
    for (uint32_t i = 0; i < table->n_sort_columns; i++) {
        sorted[i] = table->sort_columns[i];
        if (g_strcmp0(sorted[i].name, from) == 0)
            sorted[i].name = to;
    }
    table->bucket_columns.names = names;
    table->sort_columns = sorted;
}

void skep_table_set_columns(SkepTable *table, uint32_t n_columns, const SkepField *columns,
                            const char *const *column_comments, SkepArena *arena) {
    uint32_t n_all = n_columns + table->n_partition_keys;
    SkepField *fields = skep_arena_new0(arena, SkepField, n_all);
    const char **comments = skep_arena_new0(arena, const char *, n_all);
    for (uint32_t i = 0; i < n_all; i++) {
        uint32_t key = i - n_columns + table->n_fields;
        fields[i] = i < n_columns ? columns[i] : table->fields[key];
        comments[i] = i < n_columns ? column_comments[i] : table->comments[key];
    }
    table->n_fields = n_columns;
    table->fields = fields;
    table->comments = comments;
}

SkepTable skep_table_as_declared(const SkepTable *table) {
    SkepTable copy = *table;
    copy.fields = table->declared_fields ? table->declared_fields : table->fields;
    copy.declared_fields = NULL;
    return copy;
}

bool skep_table_derive_fields(SkepTable *table, SkepArena *arena, GError **error) {
    *table = skep_table_as_declared(table);
    const SkepStorage *storage = &table->storage;
    if (!storage->serde || !storage->input_format)
        return true;
    if (g_str_equal(storage->serde, skep_csv_serde.class_name) &&
        !skep_properties_is_true(storage->serde_parameters, SKEP_CSV_TYPED_KEY) &&
        !skep_properties_is_true(table->parameters, SKEP_CSV_TYPED_KEY)) {
        SkepField *strings = skep_arena_new0(arena, SkepField, table->n_fields);
        for (uint32_t i = 0; i < table->n_fields; i++)
            strings[i] = (SkepField){table->fields[i].name, skep_type(SKEP_TYPE_STRING)};
        table->declared_fields = table->fields;
        skep_table_set_columns(table, table->n_fields, strings, table->comments, arena);
        return true;
    }
    const SkepFormat *format = skep_format_by_classes(storage->input_format, storage->serde, NULL);
    if (!format || !format->derive_fields)
        return true;
    SkepProperties properties = storage->serde_parameters;
    skep_properties_merge(&properties, table->parameters.n_items, table->parameters.items, arena);
    SkepLayout layout = {.format = format,
                         .n_fields = table->n_fields,
                         .fields = table->fields,
                         .n_properties = properties.n_items,
                         .properties = properties.items};
    uint32_t n_columns = 0;
    SkepField *columns;
    const char **comments = NULL;
    if (!format->derive_fields(&layout, arena, &n_columns, &columns, &comments, error))
        return false;
    if (n_columns)
        skep_table_set_columns(table, n_columns, columns, comments ? comments : table->comments, arena);
    return true;
}
