/* What the files of this folder share about the local file system. */
#pragma once

#include "storage/fs/driver.h"

#include <sys/stat.h>

SkepFileStatus skep_local_status(const char *path, const struct stat *info);
bool skep_local_make_parent(const char *path, GError **error);
bool skep_local_sync_parent(const char *path, GError **error);
/* The descriptor that an input or output of a local file uses; otherwise -1. */
int skep_input_descriptor(const SkepInput *input);
int skep_output_descriptor(const SkepOutput *output);
bool skep_local_describe(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out,
                         GError **error);
bool skep_local_alter(const char *path, const SkepFileChange *change, GError **error);
