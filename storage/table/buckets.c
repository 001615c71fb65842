/* A seal is the start of a SHA-256 digest of a list of facts. */
#include "storage/table/buckets.h"

#include "storage/formats/serde.h"

int skep_bucketing_version(const SkepTable *table) {
    return skep_properties_count(table->parameters, "bucketing_version") == 2 ? 2 : 1;
}

uint32_t skep_table_field(const SkepTable *table, const char *name) {
    for (uint32_t i = 0; i < table->n_fields; i++)
        if (g_ascii_strcasecmp(table->fields[i].name, name) == 0)
            return i;
    return UINT32_MAX;
}

static void add_text(GChecksum *facts, const char *text) {
    g_checksum_update(facts, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void add_number(GChecksum *facts, uint32_t number) {
    g_checksum_update(facts, (const guchar *)&number, sizeof number);
}

/* Some formats find a column by its name, and others by its place. */
static void add_column(GChecksum *facts, const SkepTable *table, const char *name) {
    uint32_t field = skep_table_field(table, name);
    add_number(facts, field);
    if (field == UINT32_MAX)
        return;
    add_text(facts, table->fields[field].name);
    add_text(facts, table->fields[field].type->name);
}

/* With another delimiter, say, the same bytes are other values. */
static const char *finish(GChecksum *facts, char letter, const SkepLayout *layout, SkepArena *arena) {
    add_text(facts, layout->format->name);
    add_text(facts, layout->serde ? layout->serde->class_name : "");
    for (uint32_t i = 0; i < layout->n_properties; i++) {
        add_text(facts, layout->properties[i].key);
        add_text(facts, layout->properties[i].value);
    }
    return skep_arena_printf(arena, "%c%.*s", letter, SKEP_SEAL_LENGTH - 1, g_checksum_get_string(facts));
}

const char *skep_bucket_seal(const SkepTable *table, const SkepLayout *layout, SkepArena *arena) {
    g_autoptr(GChecksum) facts = g_checksum_new(G_CHECKSUM_SHA256);
    add_number(facts, skep_bucketing_version(table));
    add_number(facts, table->storage.n_buckets);
    add_number(facts, table->bucket_columns.n_names);
    for (uint32_t i = 0; i < table->bucket_columns.n_names; i++)
        add_column(facts, table, table->bucket_columns.names[i]);
    for (uint32_t i = 0; i < table->n_sort_columns; i++) {
        add_column(facts, table, table->sort_columns[i].name);
        add_number(facts, table->sort_columns[i].descending);
    }
    return finish(facts, 'b', layout, arena);
}

const char *skep_skew_seal(const SkepTable *table, const SkepLayout *layout, uint32_t value,
                           SkepArena *arena) {
    const SkepSkew *skew = table->storage.skew;
    g_autoptr(GChecksum) facts = g_checksum_new(G_CHECKSUM_SHA256);
    bool is_others = value == SKEP_SKEW_OTHERS;
    add_number(facts, is_others);
    add_number(facts, skew->columns.n_names);
    for (uint32_t c = 0; c < skew->columns.n_names; c++) {
        add_column(facts, table, skew->columns.names[c]);
        for (uint32_t v = is_others ? 0 : value; v < (is_others ? skew->n_values : value + 1); v++)
            add_text(facts, skew->values[v].texts[c]);
    }
    return finish(facts, 's', layout, arena);
}

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool skep_file_has_seal(const char *path, const char *seal) {
    return strstr(name_of(path), seal) != NULL;
}

uint32_t skep_file_bucket(const char *path) {
    return (uint32_t)g_ascii_strtoull(name_of(path), NULL, 10);
}
