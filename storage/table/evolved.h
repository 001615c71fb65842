/* Reading a partition whose columns are no longer its table's, as ALTER TABLE without CASCADE leaves them. As
 * in Hive, its files are read by its own columns, which then become the table's by position: cast where the
 * type differs, and NULL where it has none. */
#pragma once

#include "storage/metastore/catalog.h"

/* `stored` is by the partition's columns. The result has the table's, and is `stored` if they are the same.
 */
const SkepLayout *skep_layout_evolve(const SkepLayout *stored, const SkepTable *table, SkepArena *arena);

/* The format of such a layout. It wraps the real one, so that the executor need not know; it cannot write. */
extern const SkepFormat skep_evolved_format;
/* The format of the files, for any layout. */
const SkepFormat *skep_layout_stored_format(const SkepLayout *layout);
