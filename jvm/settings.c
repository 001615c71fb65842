#include "jvm/settings.h"

SkepJavaSettings skep_java_settings(const SkepConf *conf) {
    return (SkepJavaSettings){.home = skep_conf_text(conf, "skep.java.home"),
                              .classpath = skep_conf_text(conf, "skep.java.classpath"),
                              .options = skep_conf_text(conf, "skep.java.options"),
                              .heap_bytes = skep_conf_bytes(conf, "skep.java.heap"),
                              .idle_millis = skep_conf_millis(conf, "skep.java.idle.timeout")};
}

json_t *skep_java_settings_to_json(const SkepJavaSettings *settings) {
    if (!settings)
        return NULL;
    return json_pack("{ss ss ss sI sI}", "home", settings->home, "classpath", settings->classpath, "options",
                     settings->options, "heap", (json_int_t)settings->heap_bytes, "idle",
                     (json_int_t)settings->idle_millis);
}

static const char *text_of(SkepArena *arena, const json_t *json, const char *key) {
    return skep_arena_strdup(arena, json_string_value(json_object_get(json, key)));
}

const SkepJavaSettings *skep_java_settings_from_json(SkepArena *arena, const json_t *json) {
    SkepJavaSettings settings = {.home = text_of(arena, json, "home"),
                                 .classpath = text_of(arena, json, "classpath"),
                                 .options = text_of(arena, json, "options"),
                                 .heap_bytes = json_integer_value(json_object_get(json, "heap")),
                                 .idle_millis = json_integer_value(json_object_get(json, "idle"))};
    return json ? skep_arena_copy(arena, &settings, sizeof settings) : NULL;
}
