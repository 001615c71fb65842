/* Reading a remote file in few requests, ahead of its reader. The calls are those of a SkepInput. */
#pragma once

#include "storage/fs/fs.h"

typedef struct SkepRanges SkepRanges;

SkepRanges *skep_ranges_new(const SkepFileStatus *file);
size_t skep_ranges_expect(SkepRanges *ranges, uint32_t n_wanted, SkepByteRange *wanted, SkepBudget *budget);
/* The bytes lie within the file. */
bool skep_ranges_read(SkepRanges *ranges, uint64_t offset, void *out, size_t n_bytes, GError **error);
void skep_ranges_free(SkepRanges *ranges);
