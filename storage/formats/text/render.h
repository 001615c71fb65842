/* Values to cells of text, and cells to records, for every serde that writes text. */
#pragma once

#include "storage/formats/serde.h"

/* A primitive vector of any shape as FLAT strings with the same NULLs. */
const SkepVector *skep_text_render(SkepArena *arena, const SkepVector *vector, const SkepType *type,
                                   bool has_base64, const SkepEnvironment *environment);
/* Whether the byte can be in the text of a value that is neither text nor BINARY. */
bool skep_text_may_render(char byte);
/* A copy of bytes that need not be padded. */
SkepString skep_text_keep(SkepArena *arena, const char *bytes, size_t length);
static inline SkepString skep_text_word(SkepArena *arena, const char *word) {
    return skep_text_keep(arena, word, strlen(word));
}
/* The cells of FLAT strings. */
const SkepString *skep_text_spell_nulls(SkepArena *arena, const SkepVector *strings, const char *null_text);

typedef struct {
    const SkepString *cells;
    SkepString before, after; /* each cell. A record's span leaves out the last byte of the last `after` */
    char quote;               /* 0 for none */
    const uint64_t *quoted;   /* the rows that have the quote around their cell; NULL for all */
} SkepTextColumn;

bool skep_text_join(const SkepTextColumn *columns, uint32_t n_columns, uint32_t n_rows, SkepArena *arena,
                    SkepRecords *out, GError **error);
