/* Files, wherever they live. Every error names the file. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/* A file as a listing saw it. All but `trash_path` make up its identity: if they are equal, so are its bytes.
 */
typedef struct {
    const char *path;
    uint64_t size;
    int64_t change_nanos;
    uint64_t inode;
    const char *trash_path; /* where else to look if a commit has moved it since; may be NULL */
} SkepFileStatus;

/* A file open for reading. Safe from several threads. */
typedef struct SkepInput SkepInput;

/* Fails if the file is no longer the one that was listed. */
SkepInput *skep_input_open(const SkepFileStatus *file, GError **error);
/* Reads exactly `n_bytes`. */
bool skep_input_read(SkepInput *input, uint64_t offset, void *out, size_t n_bytes, GError **error);
void skep_input_close(SkepInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepInput, skep_input_close)

/* A new file being written from start to end, without buffering. */
typedef struct SkepOutput SkepOutput;

/* Makes missing folders. Fails if the file exists. */
SkepOutput *skep_output_create(const char *path, GError **error);
bool skep_output_write(SkepOutput *output, const void *bytes, size_t n_bytes, GError **error);
/* Makes the file durable. */
bool skep_output_finish(SkepOutput *output, GError **error);
void skep_output_free(SkepOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepOutput, skep_output_free)
