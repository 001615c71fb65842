/* Sorted lists of keys and values. */
#include "storage/metastore/catalog.h"

const char *skep_properties_get(SkepProperties properties, const char *key) {
    for (uint32_t i = 0; i < properties.n_items; i++)
        if (g_str_equal(properties.items[i].key, key))
            return properties.items[i].value;
    return NULL;
}

bool skep_properties_is_true(SkepProperties properties, const char *key) {
    const char *value = skep_properties_get(properties, key);
    return value && g_ascii_strcasecmp(value, "true") == 0;
}

int64_t skep_properties_count(SkepProperties properties, const char *key) {
    const char *value = skep_properties_get(properties, key);
    gint64 count;
    return value && g_ascii_string_to_signed(value, 10, 0, INT64_MAX, &count, NULL) ? count : -1;
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return strcmp(((const SkepProperty *)a)->key, ((const SkepProperty *)b)->key);
}

void skep_properties_merge(SkepProperties *properties, uint32_t n_changes, const SkepProperty *changes,
                           SkepArena *arena) {
    uint32_t n_old = properties->n_items, n_all = n_old + n_changes, n_kept = 0;
    SkepProperty *all = skep_arena_new0(arena, SkepProperty, n_all);
    for (uint32_t i = 0; i < n_all; i++)
        all[i] = i < n_old ? properties->items[i] : changes[i - n_old];
    g_qsort_with_data(all, (int)n_all, sizeof *all, compare_keys, NULL); /* stable */
    for (uint32_t i = 0; i < n_all; i++)
        if (all[i].value && (i + 1 == n_all || !g_str_equal(all[i].key, all[i + 1].key)))
            all[n_kept++] = all[i];
    *properties = (SkepProperties){.n_items = n_kept, .items = all};
}

void skep_properties_set(SkepProperties *properties, const char *key, const char *value, SkepArena *arena) {
    skep_properties_merge(properties, 1, &(SkepProperty){key, value}, arena);
}
