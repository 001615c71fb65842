/* The server's background care of transactional tables: threads that work through the queue of compactions,
 * and one that fills it and cleans. */
#pragma once

#include "server/session.h"

typedef struct SkepCompactor SkepCompactor;

/* Stop it before the catalog and the workers. */
SkepCompactor *skep_compactor_start(const SkepServer *server, GError **error);
/* A compaction under way is cancelled, and goes back to the queue. */
void skep_compactor_stop(SkepCompactor *compactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepCompactor, skep_compactor_stop)

/* Has its threads look at the queue now. */
void skep_compactor_wake(void);
