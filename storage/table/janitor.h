/* A server's background care of its tables: it renews the leases of this process's writes, finishes or undoes
 * those of processes that died, and empties expired trash. */
#pragma once

#include "storage/metastore/catalog.h"

typedef struct SkepJanitor SkepJanitor;

/* Starts a thread, which makes its first round at once. Stop it before closing the catalog. */
SkepJanitor *skep_janitor_start(SkepCatalog *catalog);
void skep_janitor_stop(SkepJanitor *janitor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepJanitor, skep_janitor_stop)

/* One round, as if the time were `now_seconds` since 1970. */
bool skep_janitor_sweep(SkepCatalog *catalog, int64_t now_seconds, GError **error);
