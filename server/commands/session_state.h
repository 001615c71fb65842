/* What a session's statements leave for its later ones: temporary tables, functions and macros, and added
 * files. Safe from any thread. */
#pragma once

#include "exec/extension/language.h"
#include "planner/binder/binder.h"
#include "server/session.h"
#include "storage/metastore/catalog.h"

/* The server's catalog, seen through the session's temporary tables if it has made any. */
SkepCatalog *skep_session_catalog(SkepSession *session);
/* The same, ready for one. */
SkepCatalog *skep_session_make_catalog(SkepSession *session, GError **error);

/* A copy, as SkepBindContext takes it, or NULL if there are none. */
GHashTable *skep_session_dup_macros(SkepSession *session);
/* Every function that the session can call, sorted by name, with its class; a built-in one or a macro has "".
 */
bool skep_session_callables(SkepSession *session, SkepArena *arena, SkepProperties *out, GError **error);
/* Copies `macro`; NULL drops it. */
bool skep_session_set_macro(SkepSession *session, const char *name, const SkepMacro *macro, GError **error);

/* The absolute paths given to ADD FILE or to ADD JAR, in order. They may be remote. */
SkepNameList skep_session_resources(SkepSession *session, SkepResourceKind kind, SkepArena *arena);
/* Where its statements find Java classes: hive.aux.jars.path, then the added jars. */
SkepNameList skep_session_jars(SkepSession *session, SkepArena *arena);
/* One that is not `wanted` is forgotten. */
bool skep_session_set_resource(SkepSession *session, SkepResourceKind kind, const char *path, bool wanted,
                               GError **error);
