/* The settings that say which Java runs users' code, and how. They travel to workers in each task. */
#pragma once

#include "common/arena.h"
#include "conf/conf.h"

#include <jansson.h>

/* An empty text stands for the default, which the machine that runs Java finds in its own environment. */
typedef struct SkepJavaSettings {
    const char *home;      /* skep.java.home */
    const char *classpath; /* skep.java.classpath */
    const char *options;   /* skep.java.options */
    size_t heap_bytes;
    int64_t idle_millis;
} SkepJavaSettings;

/* Borrows its texts from `conf`. */
SkepJavaSettings skep_java_settings(const SkepConf *conf);

/* NULL stays NULL. */
json_t *skep_java_settings_to_json(const SkepJavaSettings *settings);
const SkepJavaSettings *skep_java_settings_from_json(SkepArena *arena, const json_t *json);
