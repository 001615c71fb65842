/* Finding the end of a CSV field, for both the cutting of records and OpenCSVSerde.
 *
 * A field is quoted if it starts with a quote, spaces aside; in any other, a quote is just a character. An
 * escape keeps a quote, a separator or another escape, and before anything else is just a character. */
#pragma once

#include "storage/formats/serde.h"
#include "storage/formats/text/search.h"

typedef struct {
    const char *start, *stop; /* of the contents, within the quotes */
    const char *end;          /* its separator, or the end of the text */
    bool has_pairs;           /* escapes or doubled quotes, which stand for their second byte */
    bool is_open;             /* the text ended within quotes */
    bool has_stray_quote;     /* neither doubled nor at the end: it is kept, and still closes or opens */
} SkepCsvField;

SKEP_INLINE bool skep_csv_is_escape(const SkepLineRules *rules, const char *at, const char *end) {
    return *at == rules->escape && at + 1 < end &&
           (at[1] == rules->quote || at[1] == rules->escape || at[1] == *rules->separator);
}

SKEP_INLINE bool skep_csv_is_separator(const SkepLineRules *rules, const char *at, const char *end) {
    return skep_starts_with(at, end, rules->separator, rules->separator_length);
}

SKEP_INLINE const char *skep_csv_skip_spaces(const SkepLineRules *rules, const char *at, const char *end) {
    while (at < end && *at == ' ' && *rules->separator != ' ')
        at++;
    return at;
}

/* From within a field, and maybe within its quotes. */
SKEP_INLINE SkepCsvField skep_csv_resume(const SkepLineRules *rules, const char *at, const char *end,
                                         bool is_quoted) {
    SkepCsvField field = {.start = at, .is_open = is_quoted};
    for (;; at++) {
        char quote = (char)(is_quoted ? rules->quote : rules->escape);
        at = skep_find_any(at, end, rules->escape, quote, (char)(field.is_open ? quote : *rules->separator),
                           quote);
        if (at == end || (!field.is_open && skep_csv_is_separator(rules, at, end))) {
            field.stop = field.end = at;
            return field;
        }
        bool is_quote = is_quoted && *at == quote;
        if (is_quote ? at + 1 < end && at[1] == quote : skep_csv_is_escape(rules, at, end)) {
            field.has_pairs = true;
            at++;
        } else if (is_quote) {
            field.is_open = !field.is_open;
            field.stop = at;
            field.end = skep_csv_skip_spaces(rules, at + 1, end);
            if (!field.is_open && (field.end == end || skep_csv_is_separator(rules, field.end, end)))
                return field;
            field.has_stray_quote = true;
        }
    }
}

SKEP_INLINE SkepCsvField skep_csv_field(const SkepLineRules *rules, const char *at, const char *end) {
    const char *first = skep_csv_skip_spaces(rules, at, end);
    if (first < end && *first == rules->quote)
        return skep_csv_resume(rules, first + 1, end, true);
    return skep_csv_resume(rules, at, end, false);
}

/* Whether a line has no escape and an even number of quotes, as most do. */
SKEP_INLINE bool skep_csv_is_plainly_closed(const SkepLineRules *rules, const char *at, const char *end) {
    uint32_t quotes = 0, escapes = 0;
    for (; at < end; at += SKEP_SEARCH_BYTES) {
        uint32_t live = end - at < SKEP_SEARCH_BYTES ? (1U << (end - at)) - 1 : UINT32_MAX;
        quotes ^= skep_match_byte(at, rules->quote) & live;
        escapes |= skep_match_byte(at, rules->escape) & live;
    }
    return !escapes && !__builtin_parity(quotes);
}

/* Copies the contents of a field that has pairs, and returns where the copy ends. */
static inline char *skep_csv_undo_pairs(const SkepLineRules *rules, const char *at, const char *end,
                                        char *out) {
    while (at < end) {
        at += *at == rules->quote ? at + 1 < end && at[1] == *at : skep_csv_is_escape(rules, at, end);
        *out++ = *at++;
    }
    return out;
}
