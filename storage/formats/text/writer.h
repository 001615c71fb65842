/* The writing half of the text format; see SkepFormat. */
#pragma once

#include "storage/formats/format.h"

const char *skep_text_file_suffix(const SkepLayout *layout);
void *skep_text_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_text_writer_append(void *writer, SkepBatch *batch, GError **error);
bool skep_text_writer_flush(void *writer, GError **error);
bool skep_text_writer_finish(void *writer, GError **error);
void skep_text_writer_close(void *writer);
