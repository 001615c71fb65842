/* Reading Hadoop archives, in which Hive keeps archived partitions. */
#pragma once

#include "storage/fs/fs.h"

/* The last one that was listed, which the next partition may share. It starts as zeros. */
typedef struct {
    const char *folder;   /* the one named *.har */
    SkepFileList stored;  /* the real files in it */
    SkepFileList members; /* sorted by path, as if the archive were unpacked in `folder` */
} SkepArchive;

bool skep_archive_is_location(const char *location);
/* What SKEP_LIST_DATA would give for a har: location. Each file is for skep_input_open() only. */
bool skep_archive_list(SkepArchive *archive, const char *location, SkepArena *arena, SkepFileList *out,
                       GError **error);
