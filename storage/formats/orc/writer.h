/* The writing half of the scan contract, for ORC. */
#pragma once

#include "storage/formats/format.h"

void *skep_orc_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_orc_writer_append(void *writer, SkepBatch *batch, GError **error);
/* Ends the stripe. */
bool skep_orc_writer_flush(void *writer, GError **error);
bool skep_orc_writer_finish(void *writer, GError **error);
void skep_orc_writer_close(void *writer);
