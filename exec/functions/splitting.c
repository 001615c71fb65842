/* Functions that cut text into arrays and maps. Pieces borrow the text's bytes. */
#include "common/regexp.h"
#include "exec/functions/nested.h"

/* A delimiter: plain text if the pattern means no more than that, or else a regular expression. */
typedef struct {
    GString *plain;
    SkepRegexp *regexp;
} Delimiter;

static void free_delimiter(void *data) {
    Delimiter *delimiter = data;
    g_string_free(delimiter->plain, true);
    if (delimiter->regexp)
        skep_regexp_free(delimiter->regexp);
    g_free(delimiter);
}

static void *compile_delimiter(const char *text, size_t length, GError **error) {
    Delimiter *delimiter = g_new(Delimiter, 1);
    *delimiter = (Delimiter){g_string_new(NULL), NULL};
    bool is_plain = length > 0;
    for (size_t i = 0; is_plain && i < length; i++) {
        bool is_escaped = text[i] == '\\' && i + 1 < length && g_ascii_ispunct(text[i + 1]);
        i += is_escaped;
        is_plain = is_escaped || !strchr(".$|()[{^?*+\\", text[i]);
        g_string_append_c(delimiter->plain, text[i]);
    }
    if (!is_plain && !(delimiter->regexp = skep_regexp_new(text, length, 0, error)))
        g_clear_pointer(&delimiter, free_delimiter);
    return delimiter;
}

/* `state` is the call's own, or part of it. */
static const Delimiter *delimiter_of(const SkepCall *call, void **state, const SkepValue *pattern,
                                     GError **error) {
    static const SkepCompiler compiler = {compile_delimiter, free_delimiter};
    SkepCall part = *call;
    part.state = state;
    return skep_compiled(&part, pattern, &compiler, error);
}

typedef struct {
    SkepArena *arena;
    SkepString *strings;
    uint32_t n, capacity;
    GError *error;
} Pieces;

static bool grow(Pieces *pieces) {
    if (!skep_check_elements((uint64_t)pieces->n + 1, pieces->error ? NULL : &pieces->error))
        return false;
    pieces->capacity = MAX(pieces->capacity * 2, 1024);
    SkepString *strings = skep_arena_array(pieces->arena, SkepString, pieces->capacity);
    pieces->strings = pieces->n ? memcpy(strings, pieces->strings, pieces->n * sizeof *strings) : strings;
    return true;
}

SKEP_INLINE void add_piece(Pieces *pieces, const char *bytes, size_t length) {
    if (pieces->n < pieces->capacity || grow(pieces))
        pieces->strings[pieces->n++] = skep_string(bytes, (uint32_t)length);
}

static const SkepVector *pieces_vector(Pieces *pieces) {
    if (!pieces->strings)
        return skep_vector_new(pieces->arena, SKEP_PHYS_STRING, 0);
    return skep_vector_wrap(pieces->arena, SKEP_PHYS_STRING, pieces->n, pieces->strings);
}

/* Finds the next delimiter from `offset` on. As in Java, an empty one at the very start does not count. */
SKEP_INLINE bool find_delimiter(const Delimiter *delimiter, const SkepValue *text, size_t offset,
                                size_t *span, GError **error) {
    const GString *plain = delimiter->plain;
    if (!delimiter->regexp) {
        const char *from = text->bytes + offset;
        const char *found = plain->len == 1 ? memchr(from, plain->str[0], text->length - offset)
                                            : memmem(from, text->length - offset, plain->str, plain->len);
        span[0] = found ? (size_t)(found - text->bytes) : 0;
        span[1] = span[0] + plain->len;
        return found != NULL;
    }
    const size_t *found = offset <= text->length
                              ? skep_regexp_find(delimiter->regexp, text->bytes, text->length, offset, error)
                              : NULL;
    if (found && found[1] == 0)
        found = text->length == 0
                    ? NULL
                    : skep_regexp_find(delimiter->regexp, text->bytes, text->length,
                                       skep_character_bytes(text->bytes, text->bytes + text->length), error);
    if (found)
        memcpy(span, found, 2 * sizeof *span);
    return found != NULL;
}

/* Java's String.split() with no limit, keeping empty pieces. */
SKEP_INLINE void split_text(Pieces *pieces, const Delimiter *delimiter, const SkepValue *text) {
    size_t start = 0, span[2];
    for (size_t offset = 0;
         !pieces->error && find_delimiter(delimiter, text, offset, span, &pieces->error);) {
        add_piece(pieces, text->bytes + start, span[0] - start);
        offset = start = span[1];
        if (span[0] == span[1])
            offset += offset < text->length
                          ? skep_character_bytes(text->bytes + offset, text->bytes + text->length)
                          : 1;
    }
    add_piece(pieces, text->bytes + start, text->length - start);
}

static bool resolve_split(SkepSignature *signature, GError **error) {
    if (!skep_resolve_usage(signature, error))
        return false;
    signature->result = skep_array_type(skep_type(SKEP_TYPE_STRING));
    return true;
}

static const SkepVector *run_split(const SkepCall *call, GError **error) {
    Pieces pieces = {.arena = call->arena};
    SkepSpan *spans = skep_arena_array(call->arena, SkepSpan, call->n_rows);
    const Delimiter *delimiter = NULL;
    for (uint32_t row = 0; row < call->n_rows && !pieces.error; row++) {
        uint32_t start = pieces.n;
        if (!call->valid || skep_bit_get(call->valid, row)) {
            SkepValue text = skep_vector_value(call->args[0], row);
            if (!delimiter || skep_stride(call->args[1])) {
                SkepValue pattern = skep_vector_value(call->args[1], row);
                if (!(delimiter = delimiter_of(call, call->state, &pattern, error)))
                    return NULL;
            }
            split_text(&pieces, delimiter, &text);
        }
        spans[row] = (SkepSpan){start, pieces.n - start};
    }
    if (pieces.error) {
        g_propagate_error(error, pieces.error);
        return NULL;
    }
    return skep_list_new(call->arena, call->n_rows, spans, NULL, pieces_vector(&pieces), NULL);
}

/* str_to_map */

static bool resolve_str_to_map(SkepSignature *signature, GError **error) {
    const SkepType *string = skep_type(SKEP_TYPE_STRING);
    for (uint32_t i = 0; i < signature->n_args; i++) {
        if (!skep_type_is_text(signature->args[i]) && signature->args[i]->kind != SKEP_TYPE_VOID)
            return skep_wrong_argument(signature, i, "string", error);
        signature->args[i] = string;
    }
    signature->result = skep_type_nested(SKEP_TYPE_MAP, 2, (const SkepType *[]){string, string}, NULL);
    return true;
}

static void free_two_delimiters(void *data) {
    void **states = data;
    for (int i = 0; states && i < 2; i++)
        skep_compiled_free(states[i]);
    g_free(states);
}

static const Delimiter *map_delimiter(const SkepCall *call, uint32_t row, uint32_t which, GError **error) {
    SkepValue pattern = which + 1 < call->n_args ? skep_vector_value(call->args[which + 1], row)
                                                 : (SkepValue){.is_null = true};
    if (pattern.is_null)
        pattern = (SkepValue){.bytes = &",:"[which], .length = 1};
    if (!*call->state)
        *call->state = g_new0(void *, 2);
    return delimiter_of(call, (void **)*call->state + which, &pattern, error);
}

/* Cuts a row's entries down to their keys, and notes those that have no value. */
static void split_entries(Pieces *keys, uint32_t first, Pieces *values, const Delimiter *delimiter,
                          GArray *missing) {
    for (uint32_t i = first; i < keys->n && !keys->error; i++) {
        char copy[SKEP_STRING_INLINE_BYTES * 2] = {0}; /* an inline entry is about to be overwritten */
        SkepValue entry = {.bytes = keys->strings[i].pointer, .length = keys->strings[i].length};
        if (entry.length <= SKEP_STRING_INLINE_BYTES)
            entry.bytes = memcpy(copy, keys->strings[i].inline_bytes, SKEP_STRING_INLINE_BYTES);
        size_t span[2];
        if (!find_delimiter(delimiter, &entry, 0, span, &keys->error)) {
            span[0] = span[1] = entry.length;
            g_array_append_val(missing, i);
        }
        add_piece(values, entry.bytes + span[1], entry.length - span[1]);
        keys->strings[i] = skep_string(entry.bytes, (uint32_t)span[0]);
    }
}

static const SkepVector *run_str_to_map(const SkepCall *call, GError **error) {
    Pieces keys = {.arena = call->arena}, values = keys;
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(uint32_t));
    SkepSpan *spans = skep_arena_array(call->arena, SkepSpan, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows && !keys.error; row++) {
        uint32_t start = keys.n;
        SkepValue text = skep_vector_value(call->args[0], row);
        if (!text.is_null) {
            const Delimiter *outer = map_delimiter(call, row, 0, error),
                            *inner = outer ? map_delimiter(call, row, 1, error) : NULL;
            if (!inner)
                return NULL;
            split_text(&keys, outer, &text);
            while (text.length > 0 && keys.n > start && keys.strings[keys.n - 1].length == 0)
                keys.n--;
            split_entries(&keys, start, &values, inner, missing);
        }
        spans[row] = (SkepSpan){start, keys.n - start};
    }
    if (keys.error) {
        g_propagate_error(error, keys.error);
        return NULL;
    }
    uint64_t *present = missing->len ? skep_bits_new(call->arena, keys.n, true) : NULL;
    for (guint i = 0; i < missing->len; i++)
        skep_bit_clear(present, g_array_index(missing, uint32_t, i));
    const SkepVector *map = skep_list_new(call->arena, call->n_rows, spans, NULL, pieces_vector(&keys),
                                          skep_vector_mask(call->arena, pieces_vector(&values), present));
    return skep_list_distinct(call->arena, map, true);
}

/* sentences: the rules of Java's BreakIterator for languages that put spaces between words. */

typedef struct {
    const char *at, *end;
} Cursor;

/* 0 at the end. */
static gunichar peek(Cursor cursor) {
    gunichar character =
        cursor.at < cursor.end ? g_utf8_get_char_validated(cursor.at, cursor.end - cursor.at) : 0;
    return character > 0x10FFFF ? '?' : character;
}

static Cursor step(Cursor cursor) {
    return (Cursor){cursor.at + (cursor.at < cursor.end ? skep_character_bytes(cursor.at, cursor.end) : 0),
                    cursor.end};
}

static bool is_one_of(gunichar character, const char *ascii) {
    return character > 0 && character < 128 && strchr(ascii, (int)character);
}

/* One mark may join two letters or two digits. */
static Cursor end_of_word(Cursor cursor) {
    for (;;) {
        gunichar last = peek(cursor);
        cursor = step(cursor);
        gunichar next = peek(cursor), after = peek(step(cursor));
        if (g_unichar_isalnum(next) || g_unichar_ismark(next))
            continue;
        if (g_unichar_isdigit(last) && is_one_of(next, "%&"))
            return step(cursor);
        if (g_unichar_isdigit(last) ? !is_one_of(next, "\"',.") || !g_unichar_isdigit(after)
                                    : !is_one_of(next, "-_\"'.") || !g_unichar_isalpha(after))
            return cursor;
        cursor = step(cursor);
    }
}

/* A full stop ends a sentence only before a space and something other than a small letter or a digit. */
static bool ends_sentence(gunichar mark, Cursor *cursor) {
    if (mark != '.' && !is_one_of(mark, "!?") && mark != 0x3002 && mark != 0xFF01 && mark != 0xFF1F)
        return false;
    while (is_one_of(peek(*cursor), ".!?\"')]}")) {
        mark = is_one_of(peek(*cursor), "!?") ? '!' : mark;
        *cursor = step(*cursor);
    }
    bool has_space = g_unichar_isspace(peek(*cursor));
    while (g_unichar_isspace(peek(*cursor)))
        *cursor = step(*cursor);
    return mark != '.' ||
           (has_space && !g_unichar_islower(peek(*cursor)) && !g_unichar_isdigit(peek(*cursor)));
}

/* Adds the words of one sentence, and returns where the next starts. */
static Cursor read_sentence(Pieces *words, Cursor cursor) {
    while (cursor.at < cursor.end) {
        gunichar character = peek(cursor);
        Cursor next = step(cursor);
        if (g_unichar_isalnum(character)) {
            next = end_of_word(cursor);
            add_piece(words, cursor.at, (size_t)(next.at - cursor.at));
        } else if (is_one_of(character, "$#") && g_unichar_isdigit(peek(next))) {
            next = end_of_word(next); /* an amount is not a word */
        } else if (ends_sentence(character, &next)) {
            return next;
        }
        cursor = next;
    }
    return cursor;
}

static bool resolve_sentences(SkepSignature *signature, GError **error) {
    if (!resolve_split(signature, error))
        return false;
    signature->result = skep_array_type(signature->result);
    return true;
}

static const SkepVector *run_sentences(const SkepCall *call, GError **error) {
    SkepArena *arena = call->arena;
    Pieces words = {.arena = arena};
    g_autoptr(GArray) sentences = g_array_new(false, false, sizeof(SkepSpan));
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        SkepValue text = skep_vector_value(call->args[0], row);
        uint32_t first = sentences->len;
        for (Cursor cursor = {text.bytes, text.is_null ? NULL : text.bytes + text.length};
             cursor.at < cursor.end;) {
            SkepSpan sentence = {words.n, 0};
            cursor = read_sentence(&words, cursor);
            sentence.length = words.n - sentence.start;
            g_array_append_val(sentences, sentence);
        }
        spans[row] = (SkepSpan){first, sentences->len - first};
    }
    if (words.error) {
        g_propagate_error(error, words.error);
        return NULL;
    }
    SkepSpan *inner = skep_arena_array(arena, SkepSpan, sentences->len);
    for (guint i = 0; i < sentences->len; i++)
        inner[i] = g_array_index(sentences, SkepSpan, i);
    return skep_list_new(arena, call->n_rows, spans, skep_vector_validity(arena, call->args[0]),
                         skep_list_new(arena, sentences->len, inner, NULL, pieces_vector(&words), NULL),
                         NULL);
}

// clang-format off
const SkepFunction skep_splitting_functions[] = {
    {.name = "split", .flags = SKEP_CHECKS_PARAMETERS, .resolve = resolve_split, .run = run_split,
     .usage = "split(string text, string pattern) -> array",
     .summary = "The pieces between the matches of a regular expression.",
     .example = "split('a,b,', ',')", .result = "[\"a\",\"b\",\"\"]"},
    {.name = "str_to_map", .flags = SKEP_FN_MAY_FAIL | SKEP_FN_FAILS_ON_PARAMETERS,
     .resolve = resolve_str_to_map, .run = run_str_to_map, .free_state = free_two_delimiters,
     .usage = "str_to_map(string text[, string between_pairs[, string within_pairs]]) -> map",
     .summary = "Splits text into keys and values at two regular expressions, by default a comma and a colon.",
     .example = "str_to_map('a:1,b')", .result = "{\"a\":\"1\",\"b\":null}"},
    {.name = "sentences", .resolve = resolve_sentences, .run = run_sentences,
     .usage = "sentences(string text[, string language[, string country]]) -> array",
     .summary = "The words of each sentence. The rules are the same for every language.",
     .example = "sentences('Hi there! Bye.')", .result = "[[\"Hi\",\"there\"],[\"Bye\"]]"},
    {0}};
// clang-format on
