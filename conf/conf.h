/* Settings and variables, under Hive's names. The settings that skep acts on are rows of conf/registry.c.
 *
 * There are two layers: the server's, fixed once it has started, and one above it for each session. A
 * statement reads a copy of its session's layer with the request's overlay applied, so nothing changes under
 * it. Values are validated when set, which is why the getters cannot fail.
 *
 * Any number of threads may read a SkepConf while none changes it. Returned text lasts until it changes. */
#pragma once

#include "common/error.h"

typedef enum {
    SKEP_SETTING_TEXT,
    SKEP_SETTING_BOOL,
    SKEP_SETTING_INT,
    SKEP_SETTING_BYTES,    /* "268435456", "256MB", "2g", or a share of the machine's memory: "35%" */
    SKEP_SETTING_DURATION, /* "30", "500ms", "2h" */
    SKEP_SETTING_CHOICE,
    SKEP_SETTING_TIME_ZONE,
} SkepSettingKind;

typedef enum {
    SKEP_SETTING_SERVER_ONLY = 1 << 0, /* a session cannot change it */
    SKEP_SETTING_SECRET = 1 << 1,      /* never shown or substituted */
    SKEP_SETTING_FIXED = 1 << 2,       /* other values would change answers, and are not implemented */
    SKEP_SETTING_IGNORED = 1 << 3,     /* has Hive's default and type, and no effect */
} SkepSettingFlags;

typedef struct {
    const char *key;
    SkepSettingKind kind;
    unsigned flags;
    const char *fallback; /* the default */
    const char *choices;  /* of a CHOICE, in lower case: "a|b|c" */
    int64_t min, max;     /* of an INT, BYTES or DURATION; a `max` of 0 means none */
    const char *unit;     /* of a DURATION written without one; "s" if NULL */
    const char *summary;
} SkepSetting;

const SkepSetting *skep_settings(size_t *n_settings);
const SkepSetting *skep_setting_find(const char *key); /* NULL if it has no row */
/* The registry as a Markdown table. */
char *skep_settings_table(void);

typedef struct SkepConf SkepConf;

/* The server's layer, holding the defaults. */
SkepConf *skep_conf_new(void);
/* A session's layer. `server` must outlive it. */
SkepConf *skep_conf_new_layer(const SkepConf *server);
SkepConf *skep_conf_copy(const SkepConf *conf);
/* About the memory that the values set in this layer take. A session's may take 8 MiB. */
size_t skep_conf_size(const SkepConf *conf);
void skep_conf_free(SkepConf *conf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepConf, skep_conf_free)

/* Applies the properties of a Hadoop configuration file, such as hive-site.xml. */
bool skep_conf_load_xml(SkepConf *conf, const char *path, GError **error);

/* The same for core-site.xml or hdfs-site.xml, of which only what concerns file systems is taken. */
bool skep_conf_load_hadoop_xml(SkepConf *conf, const char *path, GError **error);

/* `name` is as SET takes it: "key", "hiveconf:key", "hivevar:name" or "system:name". Keys that are not in the
 * registry are kept as text, except unknown ones that start with "skep.", which are refused. */
bool skep_conf_set(SkepConf *conf, const char *name, const char *value, GError **error);
/* Such a name without "hiveconf:". */
const char *skep_conf_key(const char *name);
/* Forgets this layer's value of a key, or with NULL of every key. Variables stay. */
void skep_conf_reset(SkepConf *conf, const char *key);

/* The value of any key, secret or not; NULL if it is neither set nor in the registry. */
const char *skep_conf_text(const SkepConf *conf, const char *key);
/* Whether this layer gives it a value, be that the default. */
bool skep_conf_is_set(const SkepConf *conf, const char *key);
/* The keys that it gives values, ending with NULL. The caller frees only the array. */
const char **skep_conf_keys(const SkepConf *conf);
/* These take a key of the registry, of the matching kind. */
bool skep_conf_bool(const SkepConf *conf, const char *key);
int64_t skep_conf_int(const SkepConf *conf, const char *key);
size_t skep_conf_bytes(const SkepConf *conf, const char *key);
int64_t skep_conf_millis(const SkepConf *conf, const char *key);
const char *skep_conf_choice(const SkepConf *conf, const char *key);   /* in lower case */
GTimeZone *skep_conf_time_zone(const SkepConf *conf, const char *key); /* borrowed */

/* Whether a hive.strict.checks.* key is in force, which hive.mapred.mode decides if it is set. */
bool skep_conf_is_strict(const SkepConf *conf, const char *key);

/* Whether it has a word such as "password" in it. */
bool skep_suggests_secret(const char *text);
/* What a session may see of `name`, written as for skep_conf_set(); NULL if it is undefined or secret. */
const char *skep_conf_show(const SkepConf *conf, const char *name);
/* Sorted "name=value" lines, without secrets: all that was set, and for SET -v the defaults too. */
GPtrArray *skep_conf_list(const SkepConf *conf, bool with_defaults);
/* Replaces ${name}, ${hivevar:name}, ${hiveconf:key} and ${system:name}. Undefined ones stay as they are. */
char *skep_conf_substitute(const SkepConf *conf, const char *text, GError **error);
