/* A scratch file of encoded batches: a spill, an exchange's partition or a query's result. Threads append in
 * any order, and readers see the batches ordered by the sequence number that each was given, then by arrival.
 */
#pragma once

#include "common/batch.h"
#include "common/memory.h"

typedef struct SkepBatchFile SkepBatchFile;

/* Creates a private file for appending and reading. */
SkepBatchFile *skep_batch_file_create(const char *path, GError **error);
/* The same with no name, so that it vanishes when closed or when the process dies. */
SkepBatchFile *skep_batch_file_create_unnamed(const char *folder, GError **error);
/* Opens, for reading, a file whose writer has finished. It may be unlinked afterwards. */
SkepBatchFile *skep_batch_file_open(const char *path, GError **error);
/* The same file, which stays open until it has been closed once more. */
SkepBatchFile *skep_batch_file_share(SkepBatchFile *file);
void skep_batch_file_close(SkepBatchFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepBatchFile, skep_batch_file_close)

/* Safe from several threads. */
bool skep_batch_file_append(SkepBatchFile *file, SkepBatch *batch, uint64_t sequence, GError **error);

/* Where a batch lies. */
typedef struct {
    uint64_t offset, n_bytes, sequence;
    uint64_t n_rows;
} SkepBatchRecord;

/* For a caller that keeps track of its own bytes. Writing fills in the record's offset. */
bool skep_batch_file_write_bytes(SkepBatchFile *file, const void *bytes, SkepBatchRecord *record,
                                 GError **error);
bool skep_batch_file_read_bytes(const SkepBatchFile *file, const SkepBatchRecord *record, void *out,
                                GError **error);

/* The batches of an opened file, in order. */
const SkepBatchRecord *skep_batch_file_records(const SkepBatchFile *file, size_t *n_records);
uint64_t skep_batch_file_n_rows(const SkepBatchFile *file);
uint64_t skep_batch_file_size(const SkepBatchFile *file);
/* Reads a batch into the arena. Safe from several threads. */
SkepBatch *skep_batch_file_read(const SkepBatchFile *file, const SkepBatchRecord *record, SkepArena *arena,
                                GError **error);
