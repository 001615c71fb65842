/* What the build of an index or a materialized view read and wrote. It is stored in the commit of the data,
 * and compared with the files as they are whenever the data is about to be relied on.
 *
 * A file's identity leaves out its folder, so that it outlives a rename of its table. A source is known by
 * its change time. A file that the build wrote is known by its modification time, since publishing, which
 * comes after the commit, renames it. */
#pragma once

#include "conf/conf.h"
#include "exec/cache/identity.h"
#include "storage/table/acid.h"
#include "storage/table/listing.h"

typedef struct {
    SkepDigest identity;
    uint64_t name; /* see skep_source_name() */
} SkepSourceFile;

typedef struct {
    SkepDigest meaning; /* of what was computed */
    SkepDigest own;     /* the sum of the identities of the files that it wrote */
    uint64_t n_rows;    /* in those */
    uint32_t n_sources;
    SkepSourceFile *sources;
} SkepBuildRecord;

/* A session's way of reading files. Fill in the first three. */
typedef struct {
    const SkepConf *conf;
    const SkepEnvironment *environment;
    SkepArena *arena;
    const SkepLayout *layout; /* the last that it has seen */
    SkepDigest digest;
} SkepReading;

/* Of all but a file's own bytes that decides which rows it gives. `acid` may be NULL. */
SkepDigest skep_place_digest(SkepReading *reading, const SkepTable *table, const char *partition,
                             const SkepLayout *declared, const SkepAcidView *acid);
SkepDigest skep_listed_place_digest(SkepReading *reading, const SkepTable *table,
                                    const SkepListedPartition *listed);
SkepDigest skep_source_identity(SkepDigest place, const SkepFileStatus *file);
/* A hash of a file's INPUT__FILE__NAME. */
uint64_t skep_source_name(const char *location, size_t length);

/* After the last of these, the record must be sorted. */
void skep_record_add_sources(SkepBuildRecord *record, SkepReading *reading, const SkepTable *table,
                             const SkepListedPartition *listed);
void skep_record_sort(SkepBuildRecord *record);
const SkepSourceFile *skep_record_find(const SkepBuildRecord *record, SkepDigest identity);
bool skep_record_add_own(SkepBuildRecord *record, SkepDigest place, const char *path, GError **error);
/* Whether these partitions of the built table hold just the files that the build wrote. */
bool skep_record_owns(const SkepBuildRecord *record, SkepReading *reading, const SkepTable *table,
                      uint32_t n_partitions, const SkepListedPartition *partitions);

const char *skep_record_to_text(const SkepBuildRecord *record, SkepArena *arena);
/* NULL for NULL, and for a text that is damaged. */
const SkepBuildRecord *skep_record_from_text(const char *text, SkepArena *arena);

/* Whether every value of its first so many columns is read back as it was written. */
bool skep_table_keeps_values(const SkepTable *table, uint32_t n_fields, const SkepConf *conf,
                             SkepArena *arena);
