/* Writes RCFiles. */
#pragma once

#include "storage/formats/format.h"

#define SKEP_RCFILE_GROUP_BYTES_KEY "hive.io.rcfile.record.buffer.size"

void *skep_rcfile_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_rcfile_writer_append(void *state, SkepBatch *batch, GError **error);
bool skep_rcfile_writer_flush(void *state, GError **error);
void skep_rcfile_writer_close(void *state);
