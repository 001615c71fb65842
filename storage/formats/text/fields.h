/* Parses one column's fields, which have been found in padded text, into a vector. */
#pragma once

#include "storage/formats/text/dialect.h"

typedef struct {
    const SkepTextDialect *dialect;
    const SkepEnvironment *environment;
    const GPtrArray *timestamp_formats; /* may be NULL */
    const char *text;
    SkepSpan *spans;
    uint32_t n_fields;
    uint64_t *valid;          /* clear for a NULL, whose span is empty */
    SkepBadValues *bad_parts; /* if set, counts what does not parse within nested values */
} SkepTextFields;

/* `type` is primitive. A field that does not parse has its bit of `valid` cleared, and keeps its span. The
 * result may point into the text. */
const SkepVector *skep_text_parse_fields(const SkepTextFields *fields, const SkepType *type,
                                         SkepArena *arena);

/* Counts the fields that did not parse. An empty field is a NULL by any other name, and is not counted. If
 * `counted` is set, it is a bitmap of the rows to pass over, and gains these; `rows` then has each field's
 * row, or is NULL for all. */
void skep_text_count_bad(const SkepTextFields *fields, const uint32_t *rows, uint64_t *counted,
                         SkepBadValues *bad);
