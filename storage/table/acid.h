/* The folders of a transactional table's partition, as Hive lays them out, and which of them a snapshot
 * reads.
 *
 *   base_7[_v21]                   all rows up to write 7: from an overwrite, or from the compaction 21
 *   delta_8_8_0000, delta_8_9_v25  the rows that writes added: one statement's, or several writes' compacted
 *   delete_delta_9_9_0000          the ids of the rows that writes deleted
 *   anything else                  original files, from before the table was converted
 *
 * A full table's files hold events (storage/formats/orc/events.h), but for originals and loaded files, whose
 * rows are numbered as they are read. An insert-only table's are plain files of any format. */
#pragma once

#include "storage/metastore/txns.h"

#define SKEP_TRANSACTIONAL_KEY "transactional"
#define SKEP_TRANSACTIONAL_KIND_KEY "transactional_properties"

bool skep_table_is_transactional(const SkepTable *table);
/* Transactional, and not insert-only. */
bool skep_table_has_row_ids(const SkepTable *table);

typedef enum { SKEP_FOLDER_BASE, SKEP_FOLDER_DELTA, SKEP_FOLDER_DELETE_DELTA } SkepAcidFolderKind;

#define SKEP_NO_STATEMENT (-1)

typedef struct {
    SkepAcidFolderKind kind;
    int64_t first, last; /* write ids; a base has its own for both */
    int32_t statement;   /* or SKEP_NO_STATEMENT */
    int64_t visibility;  /* the transaction of the compaction that made it, or 0 */
    const char *path;
    SkepFileList files; /* of data, sorted by path */
} SkepAcidFolder;

/* Reads one component of a path, up to a slash or the end. Sets neither `path` nor `files`. */
bool skep_acid_folder_parse(const char *name, SkepAcidFolder *folder);
/* What follows the base or delta that a relative path starts with; all of it if there is none. */
const char *skep_acid_skip_folder(const char *path);
const char *skep_acid_folder_name(const SkepAcidFolder *folder, SkepArena *arena);
/* Makes a folder to be filled and then placed, with the mark of the layout's version if the table needs it.
 */
bool skep_acid_folder_make(const SkepTable *table, const char *path, GError **error);
bool skep_acid_folder_is_of_full_table(const char *path);

/* Hive overlooks a folder without files, so a base that may have no others needs this one. It is durable once
 * the folder is synced. */
bool skep_acid_mark_base(const char *path, bool is_compacted, GError **error);

typedef struct {
    uint32_t n_folders;
    SkepAcidFolder *folders;
} SkepAcidFolderList;

/* A folder of a write that is open, or too new for the snapshot, is in none of these. */
typedef struct {
    const SkepAcidFolder *base;  /* may be NULL */
    SkepAcidFolderList deltas;   /* of both kinds, to be read with it, in the order of their writes */
    SkepFileList originals;      /* obsolete if there is a base */
    SkepAcidFolderList obsolete; /* covered by those that are read */
    SkepAcidFolderList aborted;
} SkepAcidFolders;

bool skep_acid_read_folders(const char *partition_folder, const SkepSnapshot *snapshot, SkepArena *arena,
                            SkepAcidFolders *out, GError **error);

/* The files of the folders to read: those that hold rows, sorted by path, and those that delete some. */
bool skep_acid_gather_files(const SkepAcidFolders *folders, SkepArena *arena, SkepFileList *rows,
                            SkepFileList *deletes, GError **error);

/* What a reader of a full table's partition needs beside the files that hold its rows. */
typedef struct SkepAcidView {
    const char *folder;
    /* Events of these writes, which lie among others in compacted deltas, do not count. */
    int64_t last_write; /* all above it */
    uint32_t n_hidden;
    const int64_t *hidden; /* ascending */
    SkepFileList deletes;
    SkepFileList unnumbered; /* the files whose rows have no ids of their own, sorted by path */
} SkepAcidView;

/* Borrows the lists. */
const SkepAcidView *skep_acid_view_new(const char *folder, const SkepAcidFolders *folders,
                                       const SkepValidIds *writes, SkepFileList rows, SkepFileList deletes,
                                       SkepArena *arena);

/* Row ids. The second of an id's three numbers packs a bucket, or a writer, with a statement. */

#define SKEP_MAX_ACID_BUCKETS 4096
#define SKEP_MAX_ACID_STATEMENTS 4096
#define SKEP_ACID_FILE_PREFIX "bucket_"

typedef struct {
    int64_t write, bucket, row;
} SkepRowId;

static inline int32_t skep_bucket_pack(uint32_t bucket, uint32_t statement) {
    return (int32_t)(1U << 29 | bucket << 16 | statement);
}

/* Before Hive 3 it was the bare number. */
static inline uint32_t skep_bucket_unpack(int64_t packed) {
    return (uint32_t)(packed >> 29 ? packed >> 16 : packed) % SKEP_MAX_ACID_BUCKETS;
}

/* The bucket in a name such as 000003_0 or 000003_0_copy_2, the only ones that rows can be numbered by; else
 * UINT32_MAX. */
uint32_t skep_original_bucket(const char *path);
/* The id of the first row among those of the unnumbered files that have this one's folder and bucket. */
bool skep_original_first_id(const SkepAcidView *view, const char *path, SkepRowId *id, GError **error);
