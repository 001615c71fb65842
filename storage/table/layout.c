/* Which tables we can read and write, and under which properties. */
#include "storage/table/layout.h"

#include "storage/formats/avro/avro.h"
#include "storage/formats/java/java.h"
#include "storage/formats/orc/events.h"
#include "storage/formats/orc/orc.h"
#include "storage/formats/rcfile/rcfile.h"
#include "storage/formats/serde.h"
#include "storage/formats/text/cells.h"
#include "storage/table/acid.h"
#include "storage/table/java_layout.h"

bool skep_table_check_is_folder(const SkepTable *table, GError **error) {
    const char *handler = skep_properties_get(table->parameters, "storage_handler");
    const char *type = skep_properties_get(table->parameters, "table_type");
    const char *what = NULL;
    if (type && g_ascii_strcasecmp(type, "iceberg") == 0)
        what = "an Iceberg table";
    else if (handler)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "%s.%s uses the storage handler %s, which is not supported", table->database,
                         table->name, handler);
    else if (!table->storage.location || !table->storage.input_format || !table->storage.serde)
        what = "a table without files";
    return !what || skep_fail(error, SKEP_ERROR_UNSUPPORTED, "%s.%s is %s, which is not supported",
                              table->database, table->name, what);
}

/* As in Hive, a table's properties win over its serde's, and a partition's serde's over both. */
static const char *find_property(const SkepTable *table, const SkepStorage *storage, const char *key) {
    const char *value = table->n_partition_keys ? skep_properties_get(storage->serde_parameters, key) : NULL;
    if (!value)
        value = skep_properties_get(table->parameters, key);
    return value ? value : skep_properties_get(table->storage.serde_parameters, key);
}

static void gather_properties(SkepProperties *properties, const char *const *keys, const SkepTable *table,
                              const SkepStorage *storage, SkepArena *arena) {
    for (; keys && *keys; keys++) {
        const char *value = find_property(table, storage, *keys);
        if (value)
            skep_properties_set(properties, *keys, value, arena);
    }
}

/* So that workers never open the URL, and what is cached follows the schema's text. */
static bool inline_avro_schema(SkepProperties *properties, SkepArena *arena, GError **error) {
    SkepLayout layout = {.n_properties = properties->n_items, .properties = properties->items};
    const char *schema;
    if (!skep_avro_given_schema(&layout, arena, &schema, error))
        return false;
    if (schema)
        skep_properties_set(properties, SKEP_AVRO_LITERAL_KEY, schema, arena);
    return true;
}

bool skep_table_has_one_schema(const SkepTable *table, const SkepFormat *format) {
    return format == &skep_avro_format && g_strcmp0(table->storage.serde, format->serde) == 0;
}

const SkepLayout *skep_table_layout(const SkepTable *table, const SkepStorage *storage, SkepArena *arena,
                                    GError **error) {
    if (!skep_table_check_is_folder(table, error))
        return NULL;
    const SkepFormat *format = skep_format_by_classes(storage->input_format ? storage->input_format : "",
                                                      storage->serde ? storage->serde : "", error);
    if (!format) {
        g_prefix_error(error, "Table %s.%s: ", table->database, table->name);
        return NULL;
    }
    SkepProperties properties = {0};
    bool is_java = format == &skep_java_format;
    const SkepSerde *serde = is_java ? NULL : skep_serde_by_class(storage->serde);
    if (is_java && !skep_java_properties(table, storage, &properties, arena, error))
        return NULL;
    if (skep_table_has_one_schema(table, format))
        storage = &table->storage;
    gather_properties(&properties, format->property_keys, table, storage, arena);
    if (format == &skep_rcfile_text_format)
        gather_properties(&properties, skep_lazy_simple_keys, table, storage, arena);
    if ((format == &skep_avro_format || is_java) && !inline_avro_schema(&properties, arena, error))
        return NULL;
    gather_properties(&properties, serde ? serde->property_keys : NULL, table, storage, arena);
    if (skep_table_has_row_ids(table) && format == &skep_orc_format)
        skep_properties_set(&properties, SKEP_ORC_EVENTS_KEY, "true", arena);
    SkepLayout layout = {.format = format,
                         .serde = serde,
                         .n_fields = table->n_fields,
                         .fields = table->fields,
                         .n_properties = properties.n_items,
                         .properties = properties.items};
    return skep_arena_copy(arena, &layout, sizeof layout);
}

bool skep_layout_equal(const SkepLayout *a, const SkepLayout *b) {
    bool equal = a->format == b->format && a->serde == b->serde && a->n_properties == b->n_properties;
    for (uint32_t i = 0; equal && i < a->n_properties; i++)
        equal = g_str_equal(a->properties[i].key, b->properties[i].key) &&
                (g_str_equal(a->properties[i].value, b->properties[i].value) ||
                 g_str_equal(a->properties[i].key, SKEP_JAVA_TABLE_KEY));
    return equal;
}

bool skep_table_owns_files(const SkepTable *table) {
    if (table->kind == SKEP_TABLE_VIEW)
        return false;
    return table->kind != SKEP_TABLE_EXTERNAL ||
           skep_properties_is_true(table->parameters, "external.table.purge");
}
