/* What the reader and the writer of container files share. A file is a header, and then blocks of rows, with
 * the file's sync mark after each of those. */
#pragma once

#include "storage/formats/binary/cursor.h"
#include "storage/formats/compression.h"

#define SKEP_AVRO_MAGIC "Obj\x01"
#define SKEP_AVRO_MAGIC_BYTES 4

/* In the header. */
#define SKEP_AVRO_SCHEMA_KEY "avro.schema"
#define SKEP_AVRO_CODEC_KEY "avro.codec"
#define SKEP_AVRO_ZONE_KEY "writer.time.zone"
#define SKEP_AVRO_PROLEPTIC_KEY "writer.proleptic"
#define SKEP_AVRO_LEGACY_ZONE_KEY "writer.zone.conversion.legacy"

/* Settings and table properties. */
#define SKEP_AVRO_OUTPUT_CODEC_KEY "avro.output.codec"
#define SKEP_AVRO_PROLEPTIC_DEFAULT_KEY "hive.avro.proleptic.gregorian.default"
#define SKEP_AVRO_SKIP_ZONE_KEY "hive.avro.timestamp.skip.conversion"
#define SKEP_AVRO_LEGACY_DEFAULT_KEY "hive.avro.timestamp.legacy.conversion.enabled"

/* By its name in a header. A Snappy block ends with the CRC-32 of what it holds. */
bool skep_avro_find_codec(const char *name, SkepCompression *compression, GError **error);

SkepFileIndex *skep_avro_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                   GError **error);
void skep_avro_index_free(SkepFileIndex *index);
void *skep_avro_reader_open(const SkepReadSpec *spec, GError **error);
bool skep_avro_reader_advance(void *state, uint32_t *n_rows, GError **error);
const SkepVector *skep_avro_reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                        SkepArena *arena, GError **error);
const SkepVector *skep_avro_reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena);
void skep_avro_reader_close(void *state);

void *skep_avro_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_avro_writer_append(void *state, SkepBatch *batch, GError **error);
bool skep_avro_writer_flush(void *state, GError **error);
void skep_avro_writer_close(void *state);
