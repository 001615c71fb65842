/* A statement's rows, kept until its operation closes and read as often as the client likes. They are either
 * added one by one (SHOW, DESCRIBE, metadata calls) or lie in batch files (queries). One thread at a time. */
#pragma once

#include "common/batch_file.h"

typedef struct {
    const char *name;
    const SkepType *type;
} SkepResultColumn;

typedef struct SkepResult SkepResult;

/* No rows yet. Copies the columns. */
SkepResult *skep_result_new(uint32_t n_columns, const SkepResultColumn *columns);
/* The same with STRING columns, from a list of names that ends in NULL. */
SkepResult *skep_result_new_text(const char *first_name, ...) G_GNUC_NULL_TERMINATED;
/* `layout` lists the columns as "NAME" for a string or "NAME:type", with spaces between. */
SkepResult *skep_result_new_laid_out(const char *layout);
void skep_result_free(SkepResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepResult, skep_result_free)

const SkepResultColumn *skep_result_columns(const SkepResult *result, uint32_t *n_columns);

/* Adds a row of one value per column, of primitive types. Copies the values. */
void skep_result_add_row(SkepResult *result, const SkepValue *values);
/* The same for STRING columns: one `const char *` per column, which may be NULL. */
void skep_result_add_text(SkepResult *result, ...);
/* Adds the batches of an opened file, and takes the file. */
void skep_result_add_file(SkepResult *result, SkepBatchFile *file);
/* Adds a copy of a batch, for results that are small enough to need no file. */
bool skep_result_add_batch(SkepResult *result, SkepBatch *batch, GError **error);

/* Reading. The next 1 to `max_rows` rows, with every column loaded, or a batch of no rows at the end. The
 * batch lasts as long as `arena` and the result. */
SkepBatch *skep_result_next(SkepResult *result, uint64_t max_rows, SkepArena *arena, GError **error);
/* To a row by its number, or to the end. */
void skep_result_seek(SkepResult *result, uint64_t position);
uint64_t skep_result_n_rows(const SkepResult *result);

/* The size of the files of all the results of this process. */
uint64_t skep_results_spooled_bytes(void);
