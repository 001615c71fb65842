/* The writing half of the Parquet format; see SkepFormat. */
#pragma once

#include "storage/formats/format.h"

void *skep_parquet_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_parquet_writer_append(void *writer, SkepBatch *batch, GError **error);
bool skep_parquet_writer_flush(void *writer, GError **error);
bool skep_parquet_writer_finish(void *writer, GError **error);
void skep_parquet_writer_close(void *writer);
