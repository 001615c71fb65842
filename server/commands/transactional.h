/* What DDL does differently for a transactional table. */
#pragma once

#include "server/commands/command.h"

/* Decides whether a new table is one, and of which kind, and says so in its properties. `like` may be NULL.
 */
bool skep_define_transactional(const SkepBindContext *context, const SkepStatement *create,
                               const SkepTable *like, SkepTable *table, GError **error);
/* Checks an ALTER's changes to the properties, which are in their order, and adds those that they imply. */
bool skep_alter_transactional(const SkepTable *old, SkepProperties *changes, SkepArena *arena,
                              GError **error);
/* Removes the properties that make a table one. */
void skep_forget_transactional(SkepTable *table, SkepArena *arena);

/* Whether it is a DELETE of all of an insert-only table, which Hive runs as a TRUNCATE. Then it finds the
 * table. */
bool skep_is_truncating_delete(SkepCommand *command);
/* Of the command's partitions if the statement names any. It writes empty bases. */
bool skep_truncate_transactional(SkepCommand *command, GError **error);
