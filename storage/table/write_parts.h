/* What the parts of a write share. */
#pragma once

#include "storage/table/acid.h"
#include "storage/table/intent.h"
#include "storage/table/write.h"

typedef struct {
    const char *path; /* below the staging folder */
    const char *name; /* the end of that: below the partition's folder */
    int64_t n_rows, n_bytes;
} SkepStagedFile;

/* What is written to one partition, or to a table that has none. */
typedef struct {
    uint32_t n_files, n_summaries;
    SkepStagedFile *files;
    SkepValue *summaries;
    const SkepTable *stored_as;
    const char *staged_folder; /* the base or delta of a transactional table, once the files are in it */
} SkepDelivery;

struct SkepWrite {
    SkepIntent *intent;
    SkepArena *arena;
    const SkepTable *table;
    const SkepLayout *layout;
    const char *table_folder;
    const char *static_name; /* of the static keys */
    const char *file_prefix;
    uint32_t n_dynamic_keys;
    bool overwrite, is_directory, is_rewrite, made_folder;
    GTree *deliveries; /* by partition name */
    SkepNameList consumed;
    SkepFileList staged; /* with the sizes that they must still have at the commit */
    SkepFileList replaced;
    SkepRowChange change;
    SkepAcidTxn **acid;         /* a counted box that the statement's writes share; may be NULL */
    SkepAcidFolder acid_folder; /* its write id is 0 unless the table is transactional */
    SkepBuilder *builder;
};

/* write_acid.c, in the order of their use. They do nothing for a table that is not transactional. */

bool skep_writes_begin_transaction(SkepCatalog *catalog, uint32_t n_writes, const SkepWriteTarget *targets,
                                   SkepWrite *const *writes, GError **error);
/* Gathers each delivery's files into its `staged_folder`. */
bool skep_write_stage_folders(SkepWrite *write, GError **error);
/* Has the commit put that in the `folder` of the partition called `name`. */
void skep_write_place_folder(SkepWrite *write, SkepTxn *txn, const SkepTable *table, const char *name,
                             const SkepDelivery *delivery, const char *folder);
/* The last of a statement's writes to leave ends it. */
void skep_write_leave_transaction(SkepWrite *write);
