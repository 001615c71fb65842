/* An HDFS as Hadoop's settings describe it, and what this process has learnt of it. Safe from any thread. */
#pragma once

#include "storage/fs/settings.h"

#include <stdatomic.h>

typedef struct {
    char *host;
    char *origin; /* such as "https://host:9871" */
} SkepNameNode;

typedef struct {
    json_t *settings; /* that it was made from */
    GArray *name_nodes;
    bool is_kerberized;
    uint32_t max_failovers, max_retries;
    int64_t base_millis, max_millis; /* of the pauses between attempts */

    atomic_uint n_failovers; /* the active NameNode, counted round */
    GMutex token_lock;
    char *token; /* NULL until it is needed */
    GMutex memory_lock;
    GHashTable *memory;
} SkepHdfsCluster;

/* As SkepFsDriver's `root`. */
char *skep_hdfs_root(const char *scheme, const char *authority, GError **error);
/* That of a path. It lasts as long as the settings. */
SkepHdfsCluster *skep_hdfs_cluster(const char *path);

/* Saves asking the NameNode again. A NULL value forgets, and anything may be forgotten. */
void skep_hdfs_remember(SkepHdfsCluster *cluster, const char *key, const char *value);
/* A copy, or NULL. */
char *skep_hdfs_recall(SkepHdfsCluster *cluster, const char *key, GTimeSpan max_age);
