/* Writes a result to standard output as it is fetched, in one of the formats of client/shell/formats.c. It
 * holds no more than one fetch. */
#pragma once

#include "client/job.h"
#include "client/shell/preferences.h"

#include <string.h>

typedef struct {
    const SkepPreferences *preferences;
    const SkepOutputFormat *format;
    const SkepHeading *headings;
    size_t n_columns;
    int terminal_width; /* 0 unless it writes to one */
    uint64_t n_rows;    /* written so far */

    GString *out;
    GPtrArray *labels; /* the columns' names, as the format writes them */
    size_t *widths;    /* of each column, for the format's own use */
    GString *rewritten, *escaped;
    char number[SKEP_SERIES_TEXT_BYTES];
} SkepPrinter;

/* Any function but `row` may be absent. */
struct SkepOutputFormat {
    const char *name;
    void (*label)(GString *out, SkepText name);
    /* Sees each fetch before any of it is written, the first before `begin`. */
    void (*measure)(SkepPrinter *printer, const SkepFetch *rows);
    void (*begin)(SkepPrinter *printer);
    void (*row)(SkepPrinter *printer, const SkepSeries *columns, size_t row);
    void (*end)(SkepPrinter *printer);
    const char *separator; /* of values; NULL for delimiterForDSV */
    bool escapes_itself, always_quotes;
};

const SkepOutputFormat *skep_output_format_find(const char *name, GError **error);

/* A value as beeline shows it, borrowed until the next one. */
SkepText skep_printer_cell(SkepPrinter *printer, const SkepSeries *columns, size_t column, size_t row);

/* GString's own function is several times slower on short texts. */
static inline void skep_put(GString *out, SkepText text) {
    if (out->len + text.length >= out->allocated_len) {
        g_string_append_len(out, text.bytes, (gssize)text.length);
        return;
    }
    memcpy(out->str + out->len, text.bytes, text.length);
    out->len += text.length;
    out->str[out->len] = '\0';
}

static inline SkepText skep_text_of(const char *string) {
    return (SkepText){string, strlen(string)};
}

/* If standard output cannot be written, the error is of G_FILE_ERROR. */
bool skep_print_result(SkepJob *job, const SkepPreferences *preferences, uint64_t *n_rows, GError **error);
bool skep_print_text(const char *text, GError **error);
