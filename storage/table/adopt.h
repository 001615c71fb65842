/* Files that were there before they became a transactional table's. */
#pragma once

#include "storage/table/intent.h"

/* Fails `txn` if the folder at `location` has bases or deltas of writes that `table` has not had: their rows
 * would be hidden, until they came to be taken for those of its own writes. Does nothing for a table that is
 * not transactional. */
void skep_adopt_folder(SkepTxn *txn, const SkepTable *table, const char *location);

/* Readies the files of `old` for becoming those of `converted`, which is transactional. Rows are numbered by
 * their files' names, so the intent renames those that Hive would not take. It must hold the table's folder.
 */
void skep_adopt_table(SkepIntent *intent, SkepTxn *txn, const SkepTable *old, const SkepTable *converted);

/* Fails `txn` if the table that a statement was compiled for is `now` of another kind. */
void skep_check_unconverted(SkepTxn *txn, const SkepTable *table, const SkepTable *now);

/* A name that rows can be numbered by, for the `ordinal`th of some files that now has the name `name`. */
const char *skep_original_name(const SkepTable *table, const char *name, uint32_t ordinal, SkepArena *arena);
