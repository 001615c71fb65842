/* Reading JSON text in place. As in Hive, a string may hold raw control characters and any escape, text after
 * the value is ignored, and of two members with one name the last counts. The text must be padded. */
#pragma once

#include "common/value_text.h"
#include "common/vector.h"

enum { SKEP_JSON_MAX_DEPTH = 1000 };

/* A value's text; `start` is NULL for no value. */
typedef struct {
    const char *start, *end;
} SkepJson;

/* Scanning. Each `skep_json_skip_` function returns where the thing ends, or NULL if it is malformed. */

SKEP_INLINE const char *skep_json_skip_space(const char *at, const char *end) {
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

/* The lowest bit set marks the first such byte. */
SKEP_INLINE uint64_t skep_json_mark_bytes(uint64_t word, uint8_t byte) {
    const uint64_t ones = UINT64_MAX / 255;
    word ^= ones * byte;
    return (word - ones) & ~word & ones << 7;
}

SKEP_INLINE const char *skep_json_skip_string(const char *at, const char *end, bool *has_escapes) {
    for (at++; at < end;) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t marks = skep_json_mark_bytes(GUINT64_FROM_LE(word), '"') |
                         skep_json_mark_bytes(GUINT64_FROM_LE(word), '\\');
        if (!marks) {
            at += sizeof word;
            continue;
        }
        at += __builtin_ctzll(marks) / 8;
        if (*at == '"')
            return at < end ? at + 1 : NULL;
        *has_escapes = true;
        for (int i = 2; at[1] == 'u' && i < 6; i++)
            if (!g_ascii_isxdigit(at[i]))
                return NULL;
        at += 2;
    }
    return NULL;
}

SKEP_INLINE const char *skep_json_skip_digits(const char *at, const char *end) {
    const char *stop = skep_parse_digits(at, end, &(uint64_t){0});
    return stop > at ? stop : NULL;
}

SKEP_INLINE const char *skep_json_skip_number(const char *at, const char *end) {
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : skep_json_skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skep_json_skip_digits(at + 1, end);
    if (at && at < end && (*at | 0x20) == 'e')
        at = skep_json_skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at;
}

SKEP_INLINE const char *skep_json_skip_word(const char *at, const char *end, const char *word) {
    return memcmp(at, word, strlen(word)) == 0 && at + strlen(word) <= end ? at + strlen(word) : NULL;
}

const char *skep_json_skip_container(const char *at, const char *end, int depth);

SKEP_INLINE const char *skep_json_skip_value(const char *at, const char *end, int depth) {
    if (at >= end)
        return NULL;
    switch (*at) {
    case '"':
        return skep_json_skip_string(at, end, &(bool){false});
    case '{':
    case '[':
        return skep_json_skip_container(at, end, depth);
    case 't':
        return skep_json_skip_word(at, end, "true");
    case 'f':
        return skep_json_skip_word(at, end, "false");
    case 'n':
        return skep_json_skip_word(at, end, "null");
    default:
        return skep_json_skip_number(at, end);
    }
}

/* Steps through an object or array. When it stops, `at` is past the end, or NULL if the text is malformed. */
typedef struct {
    const char *at, *end;
    char closer;
    int depth;
    SkepJson name, value; /* a name includes its quotes */
    bool name_has_escapes;
} SkepJsonWalk;

SKEP_INLINE SkepJsonWalk skep_json_start_walk(SkepJson container, int depth) {
    return (SkepJsonWalk){.at = container.start + 1,
                          .end = container.end,
                          .closer = *container.start == '{' ? '}' : ']',
                          .depth = depth + 1};
}

SKEP_INLINE const char *skep_json_skip_mark(const char *at, const char *end, char mark) {
    at = skep_json_skip_space(at, end);
    return at < end && *at == mark ? skep_json_skip_space(at + 1, end) : NULL;
}

SKEP_INLINE bool skep_json_next_item(SkepJsonWalk *walk) {
    const char *end = walk->end, *at = skep_json_skip_space(walk->at, end);
    if (at < end && *at == walk->closer) {
        walk->at = at + 1;
        return false;
    }
    walk->at = NULL;
    if (walk->value.start && (at = skep_json_skip_mark(at, end, ',')) == NULL)
        return false;
    if (walk->closer == '}') {
        walk->name_has_escapes = false;
        walk->name = (SkepJson){
            at, at < end && *at == '"' ? skep_json_skip_string(at, end, &walk->name_has_escapes) : NULL};
        if (!walk->name.end || (at = skep_json_skip_mark(walk->name.end, end, ':')) == NULL)
            return false;
    }
    walk->at = skep_json_skip_value(at, end, walk->depth);
    walk->value = (SkepJson){at, walk->at};
    return walk->at != NULL;
}

/* Reading values that a scan has checked */

/* From the opening bracket of an object or array to the end of the text. No value if it is neither. */
SkepJson skep_json_document(const SkepValue *text);
/* Appends a string decoded, or else quoted and escaped anew. */
void skep_json_append_string(GString *out, SkepJson string, bool as_json);
/* Appends a value as compact JSON. */
void skep_json_append(GString *out, SkepJson value);
/* A string's contents, or any other value's JSON: part of its own text where that will do, or else no value,
 * having appended it to `scratch`. */
SkepJson skep_json_contents(SkepJson value, GString *scratch);
bool skep_json_string_is(SkepJson string, const char *text, size_t length);

SKEP_INLINE bool skep_json_is_named(const SkepJsonWalk *walk, const char *name, size_t length) {
    if (walk->name_has_escapes)
        return skep_json_string_is(walk->name, name, length);
    return (size_t)(walk->name.end - walk->name.start) == length + 2 &&
           (length == 0 || walk->name.start[1] == *name) && memcmp(walk->name.start + 1, name, length) == 0;
}

/* The text of a member, whose name has its quotes, or of an element, whose name is empty. */
typedef struct {
    SkepValue name, value;
} SkepJsonItem;

/* Replaces `items` with those of an object or array. False if the text is neither, or is malformed. */
bool skep_json_items(const SkepValue *json, GArray *items);
/* An item's name or value as get_json_object() shows it. It may borrow from the text. */
SkepValue skep_json_show(const SkepValue *item, GString *scratch, SkepArena *arena);
