/* Removing the folders of transactional tables that no snapshot reads any more.
 *
 * Obsolete files go to the trash, where a running reader of skep's follows them, once every transaction that
 * could read them has ended. An aborted write is forgotten only when its files are durably gone, since its
 * write id then counts as committed. */
#pragma once

#include "storage/metastore/compactions.h"

/* After one that is ready for cleaning. It does nothing while that is too early. */
bool skep_clean_compaction(SkepCatalog *catalog, const SkepCompaction *compaction, GCancellable *cancellable,
                           GError **error);
/* One round over all of those, and over the aborted writes; `hive_age_millis` is for
 * skep_read_aborted_writes(). `failure` is for skep_note_failure(). */
void skep_clean(SkepCatalog *catalog, int64_t hive_age_millis, GCancellable *cancellable, GError **failure);

/* Before DDL on any tables, some perhaps NULL: if there are transactional ones, waits for all that use them
 * and sets `*acid`, which the caller frees even after a failure. Their aborted writes are removed, because
 * a folder that comes back from the trash would count. */
bool skep_lock_and_clean(SkepCatalog *catalog, uint32_t n_tables, const SkepTable *const *tables,
                         GCancellable *cancellable, SkepAcidTxn **acid, GError **error);
