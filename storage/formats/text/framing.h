/* What a table's properties say of where the records of its text files are, whatever the serde. */
#pragma once

#include "storage/formats/text/encoding.h"

/* If true, the text is a script's: every line is a record, whatever it looks like. */
#define SKEP_VERBATIM_KEY "skep.text.verbatim"

typedef struct {
    SkepLineRules rules;
    char encoding[SKEP_ENCODING_NAME_BYTES]; /* as iconv names it; empty for UTF-8 */
    uint32_t n_header_lines, n_footer_lines;
    const char *record_end; /* borrowed; NULL for any line end */
    bool is_verbatim;       /* a script's, or binary */
    bool heeds_mark;        /* of byte order, in choosing the encoding */
    bool trims_end;         /* of blank lines */
} SkepTextFraming;

/* Ends with NULL. */
extern const char *const skep_text_format_keys[];

/* `path` is of the file to read, or NULL for writing. */
bool skep_text_framing_init(SkepTextFraming *framing, const SkepLayout *layout, const char *path,
                            GError **error);

/* The encoding of a file that starts so: the table's, unless a byte order mark says otherwise. Empty for
 * UTF-8. */
const char *skep_text_encoding(const SkepTextFraming *framing, const void *head, size_t n_bytes);

/* The most bytes of blank lines that are taken off a file. */
#define SKEP_TEXT_TAIL_BYTES ((size_t)64 << 10)

/* How much of a file's last bytes is left without the blank lines that are not rows. */
size_t skep_text_trim_end(const SkepTextFraming *framing, const char *tail, size_t n_bytes);
