/* Writes SequenceFiles. */
#pragma once

#include "storage/formats/format.h"

/* NONE, RECORD or BLOCK. */
#define SKEP_COMPRESSION_TYPE_KEY "mapreduce.output.fileoutputformat.compress.type"

void *skep_sequence_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_sequence_writer_append(void *state, SkepBatch *batch, GError **error);
bool skep_sequence_writer_flush(void *state, GError **error);
void skep_sequence_writer_close(void *state);
