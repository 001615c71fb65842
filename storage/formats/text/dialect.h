/* What a table's properties say of its text files. */
#pragma once

#include "storage/formats/format.h"

#define SKEP_TEXT_LEVELS 63

typedef struct {
    char separators[SKEP_TEXT_LEVELS]; /* between fields, and then within them by level */
    char escape;
    bool has_escape;
    bool last_takes_rest;  /* separators in the last field are part of it */
    bool has_base64;       /* for BINARY */
    char encoding[32];     /* as iconv names it; empty for UTF-8 */
    const char *null_text; /* borrowed from the layout */
    size_t null_length;
    const char *timestamp_formats; /* borrowed; NULL if there are none */
    uint32_t n_header_lines, n_footer_lines;
} SkepTextDialect;

/* Every property that skep_text_dialect_init() looks at; ends with NULL. */
extern const char *const skep_text_property_keys[];

/* Fails for a property that would change answers and is not built. */
bool skep_text_dialect_init(SkepTextDialect *dialect, const SkepLayout *layout, GError **error);
