/* The parts of the format, and what they share. */
#pragma once

#include "jvm/handler.h"
#include "storage/formats/java/java.h"

/* `handler_name` is one of jvm/host/Table*.java. */
SkepJavaHandler *skep_java_open_classes(const SkepLayout *layout, const SkepEnvironment *environment,
                                        const char *handler_name, GError **error);
/* A first request: those texts, and then the keys and values that Hive would give the SerDe. */
SkepJavaMessage skep_java_first_request(const SkepLayout *layout, uint32_t n_texts, const char *const *texts,
                                        SkepArena *arena);

SkepFileIndex *skep_java_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                   GError **error);
void skep_java_index_free(SkepFileIndex *index);
void skep_java_block_ranges(const SkepReadSpec *spec, GArray *ranges);
void *skep_java_reader_open(const SkepReadSpec *spec, GError **error);
bool skep_java_reader_advance(void *state, uint32_t *n_rows, GError **error);
const SkepVector *skep_java_reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                        SkepArena *arena, GError **error);
const SkepVector *skep_java_reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena);
void skep_java_reader_close(void *state);

const char *skep_java_file_suffix(const SkepLayout *layout);
void *skep_java_writer_open(const SkepWriteSpec *spec, GError **error);
bool skep_java_writer_append(void *state, SkepBatch *batch, GError **error);
bool skep_java_writer_finish(void *state, GError **error);
void skep_java_writer_close(void *state);
