/* The rows of recent queries, by a digest of all that decides them: the optimized plan, which names each file
 * by its identity, and the options that it runs under. Nothing is invalidated: a query is bound, authorized
 * and listed afresh before it gets here, so any change gives another key. Safe from any thread. */
#pragma once

#include "exec/dispatch/dispatcher.h"

typedef struct SkepResultCache SkepResultCache;

/* Here and below, a negative size is no limit. */
SkepResultCache *skep_result_cache_new(int64_t limit_bytes);
void skep_result_cache_free(SkepResultCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepResultCache, skep_result_cache_free)

/* As skep_dispatcher_run(), for options with both callbacks and a query that the binder did not find
 * unrepeatable. A result that was kept has no stages and no tasks, and its warnings are logged again. */
SkepRunResult *skep_result_cache_run(SkepResultCache *cache, SkepDispatcher *dispatcher,
                                     const SkepQuery *query, const SkepRunOptions *options,
                                     int64_t max_entry_bytes, GError **error);
