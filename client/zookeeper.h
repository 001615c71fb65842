/* One session with ZooKeeper, whose calls have a time limit and can be cancelled.
 * One thread at a time. After an error only free is legal. */
#pragma once

#include "common/error.h"

#include <gio/gio.h>

#define SKEP_ZOOKEEPER_PORT 2181

typedef struct SkepZooKeeper SkepZooKeeper;

/* "HOST[:PORT],...[/ROOT]" as GNetworkAddress objects. `root` may be NULL. */
GPtrArray *skep_zookeeper_parse_quorum(const char *quorum, uint16_t default_port, const char **root,
                                       GError **error);

typedef struct {
    const char *quorum;
    uint16_t default_port;
    int session_millis;
    int64_t connect_millis;
    GCancellable *stop; /* may be NULL */
} SkepZooKeeperOptions;

/* A later call waits for a broken connection to mend for as long as the session could have lasted. */
SkepZooKeeper *skep_zookeeper_open(const SkepZooKeeperOptions *options, GError **error);
/* Ends the session, and with it its ephemeral nodes. */
void skep_zookeeper_free(SkepZooKeeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepZooKeeper, skep_zookeeper_free)

/* Makes a lasting node and those above it, unless they exist. Anyone may change what is made here. */
bool skep_zookeeper_make_path(SkepZooKeeper *keeper, const char *path, GError **error);
/* Makes an ephemeral node, and returns its path: the prefix and a sequence number. */
char *skep_zookeeper_add_ephemeral(SkepZooKeeper *keeper, const char *prefix, const char *data,
                                   GError **error);
/* Returns true once the node is gone while the session lives on. */
bool skep_zookeeper_await_deletion(SkepZooKeeper *keeper, const char *path, GError **error);
/* The data of each node beneath a path, as text. None if there is no such path. */
GPtrArray *skep_zookeeper_read_children(SkepZooKeeper *keeper, const char *path, GError **error);
