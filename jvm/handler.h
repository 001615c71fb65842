/* An object in this process's JVM that answers requests. The JVM starts when the first handler opens, and
 * ends with this process or after skep.java.idle.timeout without a handler.
 *
 * A handler has a connection and a Java thread to itself, so any number work at once; each is for one thread
 * at a time. A call blocks until Java answers: a worker that is stuck in one is killed, and its JVM with it.
 * After an error, only free is legal. */
#pragma once

#include "common/environment.h"
#include "jvm/message.h"

typedef struct SkepJavaHandler SkepJavaHandler;

/* `class_name` is that of a Handler in jvm/host/, such as "ScalarFunction". It finds users' classes in
 * `jars`, which are local paths, through a class loader that is kept for as long as those files do not
 * change. */
SkepJavaHandler *skep_java_handler_open(const SkepEnvironment *environment, const char *class_name,
                                        const char *const *jars, uint32_t n_jars, GError **error);
/* Does not wait: ask for whatever must not fail unseen, such as closing a file, in a call. */
void skep_java_handler_free(SkepJavaHandler *handler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepJavaHandler, skep_java_handler_free)

/* Lets Java open a local file by its bare name while any handler is open. It is kept off the class path,
 * since adding a file takes no admin role. */
bool skep_java_handler_lend(SkepJavaHandler *handler, const char *path, GError **error);

/* The caller sets `n_columns` and `types` of the reply to what it expects. The rest is filled in from
 * `arena`, and validated; a reply of no rows may come without columns, and then `columns` is NULL. What Java
 * throws is the error: SKEP_ERROR_DATA, or one of Hive's numbers for a wrong argument. */
bool skep_java_handler_call(SkepJavaHandler *handler, const SkepJavaMessage *request, SkepArena *arena,
                            SkepJavaMessage *reply, GError **error);
