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

/* Whether a query reads tables, and nothing else decides its rows. Ask before it is optimized, which turns
 * the clock into constants. */
bool skep_query_is_repeatable(const SkepQuery *query);

/* As skep_dispatcher_run(), for a repeatable query and options with both callbacks. A result that was kept
 * has no stages and no tasks, and its warnings are logged again. */
SkepRunResult *skep_result_cache_run(SkepResultCache *cache, SkepDispatcher *dispatcher,
                                     const SkepQuery *query, const SkepRunOptions *options,
                                     int64_t max_entry_bytes, GError **error);
