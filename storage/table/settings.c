/* Settings as properties. */
#include "storage/table/settings.h"

#include "storage/formats/serde.h"
#include "storage/table/evolved.h"

/* Hadoop renamed some keys, and scripts use both names. The older counts while the newer has its usual value.
 */
static const char *value_of(const SkepSetting *setting, const SkepConf *conf) {
    static const struct {
        const char *key, *old_key;
    } renamed[] = {
        {"mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"},
        {"mapreduce.output.fileoutputformat.compress.type", "mapred.output.compression.type"},
    };
    const char *value = skep_conf_text(conf, setting->key);
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++) {
        if (g_str_equal(setting->key, renamed[i].key) && g_ascii_strcasecmp(value, setting->fallback) == 0 &&
            skep_conf_text(conf, renamed[i].old_key))
            return skep_conf_text(conf, renamed[i].old_key);
    }
    return value;
}

const SkepLayout *skep_layout_with_settings(const SkepLayout *layout, const SkepConf *conf, bool only_changed,
                                            SkepArena *arena) {
    const char *const *lists[] = {skep_layout_stored_format(layout)->property_keys,
                                  layout->serde ? layout->serde->property_keys : NULL};
    SkepProperties properties = {layout->n_properties, layout->properties};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const char *const *key = lists[i]; key && *key; key++) {
            const SkepSetting *setting = skep_setting_find(*key);
            if (!setting || skep_properties_get(properties, *key))
                continue;
            const char *value = value_of(setting, conf);
            if (!only_changed || g_ascii_strcasecmp(value, setting->fallback) != 0)
                skep_properties_set(&properties, *key, value, arena);
        }
    }
    if (properties.n_items == layout->n_properties)
        return layout;
    SkepLayout *copy = skep_arena_copy(arena, layout, sizeof *layout);
    copy->n_properties = properties.n_items;
    copy->properties = properties.items;
    return copy;
}
