/* What a table's properties say of how its values are spelt. */
#pragma once

#include "storage/formats/format.h"

#define SKEP_TEXT_LEVELS 63
#define SKEP_DELIMITER_KEY "field.delim"
#define SKEP_TIMESTAMP_FORMATS_KEY "timestamp.formats"

typedef struct {
    const char *text; /* borrowed from the layout */
    size_t length;    /* SIZE_MAX if no text is NULL */
    uint8_t first, first_mask;
} SkepNullText;

typedef struct {
    char separators[SKEP_TEXT_LEVELS]; /* between fields, and then within them by level */
    char escape;
    bool has_escape;
    bool last_takes_rest; /* separators in the last field are part of it */
    bool has_base64;      /* for BINARY */
    SkepNullText null;
    const char *timestamp_formats; /* borrowed; NULL if there are none */
    /* Optional: another serde's reading of a number, boolean or time that is not plainly spelt, given
     * LazySimpleSerDe's. */
    SkepValue (*revise)(SkepValue value, const char *text, size_t length, const SkepType *type);
} SkepTextDialect;

/* Every property that skep_text_dialect_init() looks at; ends with NULL. */
extern const char *const skep_lazy_simple_keys[];

/* Fails for a property that would change answers and is not built. */
bool skep_text_dialect_init(SkepTextDialect *dialect, const SkepLayout *layout, GError **error);

/* With one branch, which is seldom taken for a value. */
SKEP_INLINE bool skep_text_is_null(const SkepNullText *null, const char *text, size_t length) {
    size_t difference = (length ^ null->length) | (((uint8_t)*text ^ null->first) & null->first_mask);
    return G_UNLIKELY(!difference) && memcmp(text, null->text, length) == 0;
}
