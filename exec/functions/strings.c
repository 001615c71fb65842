/* String functions. Text is UTF-8, positions count characters from 1, and a result that is part of an
 * argument borrows its bytes. */
#include "exec/functions/nested.h"
#include "exec/functions/search.h"

#include <stdatomic.h>

enum { SOUNDEX_LENGTH = 4, IOTA_SUBSCRIPT = 0x345, CAPITAL_SIGMA = 0x3A3 };

#define NO_TWIN UINT32_MAX
#define HIGH_BITS UINT64_C(0x8080808080808080)

static const char *end_of(const SkepValue *text) {
    return text->bytes + text->length;
}

/* Reads whole words, so the bytes must be padded. */
SKEP_INLINE bool is_ascii(const char *text, size_t length) {
    uint64_t word, seen = 0;
    for (; length >= sizeof word; length -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        seen |= word;
    }
    memcpy(&word, text, sizeof word);
    return ((seen | (GUINT64_FROM_LE(word) & ((UINT64_C(1) << 8 * length) - 1))) & HIGH_BITS) == 0;
}

SKEP_INLINE size_t count_characters(const char *text, size_t length) {
    return is_ascii(text, length) ? length : skep_utf8_length(text, length);
}

SKEP_INLINE size_t prefix_bytes(const char *text, size_t length, size_t n_characters) {
    if (n_characters >= length)
        return length;
    return is_ascii(text, n_characters) ? n_characters : skep_utf8_prefix_bytes(text, length, n_characters);
}

/* Lengths and parts */

static const SkepVector *run_octet_length(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const SkepString *strings = skep_vector_flatten(call->arena, call->args[0])->data;
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_I32, call->n_rows);
    for (size_t i = 0; i < call->n_rows; i++)
        ((int32_t *)result->data)[i] = (int32_t)strings[i].length;
    return skep_vector_narrow(call->arena, result);
}

/* Whole blocks, into the padding, so that there is no tail to mispredict. */
SKEP_INLINE void measure_body(int32_t *restrict out, const SkepString *strings, size_t n_rows) {
    for (size_t row = 0; row < n_rows; row++) {
        const int8_t *text = (const int8_t *)skep_string_bytes(&strings[row]);
        int32_t count = 0;
        for (int64_t left = strings[row].length; left > 0;
             left -= SKEP_PADDING_BYTES, text += SKEP_PADDING_BYTES) {
            uint8_t n_starts = 0;
            for (int8_t i = 0, n = (int8_t)MIN(left, SKEP_PADDING_BYTES); i < SKEP_PADDING_BYTES; i++)
                n_starts += (i < n) & (text[i] >= (int8_t)0xC0);
            count += n_starts;
        }
        out[row] = count;
    }
}
SKEP_DEFINE_KERNEL(measure, (int32_t *restrict out, const SkepString *strings, size_t n_rows),
                   (out, strings, n_rows))

static const SkepVector *run_length(const SkepCall *call, GError **error) {
    if (call->arg_types[0]->kind == SKEP_TYPE_BINARY)
        return run_octet_length(call, error);
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_I32, call->n_rows);
    measure(result->data, skep_vector_flatten(call->arena, call->args[0])->data, call->n_rows);
    return skep_vector_narrow(call->arena, result);
}

static bool resolve_substr(SkepSignature *signature, GError **error) {
    if (!skep_resolve_usage(signature, error))
        return false;
    if (signature->args[0]->kind == SKEP_TYPE_BINARY)
        signature->result = signature->args[0];
    return true;
}

SKEP_INLINE SkepString substring(const SkepString *string, int64_t start, int64_t count, bool is_binary) {
    const char *text = skep_string_bytes(string);
    size_t length = string->length;
    if (start < 0)
        start += (int64_t)(is_binary ? length : count_characters(text, length));
    else
        start -= start > 0;
    if (start < 0 || count <= 0)
        return (SkepString){.words = {0, 0}};
    size_t skipped = is_binary ? MIN((size_t)start, length) : prefix_bytes(text, length, start);
    text += skipped;
    length -= skipped;
    return skep_string(text, is_binary ? MIN((size_t)count, length) : prefix_bytes(text, length, count));
}

static const SkepVector *run_substr(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    static const int64_t everything = INT64_MAX;
    const SkepString *strings = skep_vector_flatten(call->arena, call->args[0])->data;
    const int64_t *starts = skep_vector_resize(call->arena, call->args[1], SKEP_PHYS_I64)->data;
    const int64_t *counts =
        call->n_args > 2 ? skep_vector_resize(call->arena, call->args[2], SKEP_PHYS_I64)->data : &everything;
    size_t start_stride = skep_stride(call->args[1]),
           count_stride = call->n_args > 2 && skep_stride(call->args[2]);
    bool is_binary = call->result_type->kind == SKEP_TYPE_BINARY;
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_STRING, call->n_rows);
    SkepString *out = result->data;
    for (size_t i = 0, n_rows = call->n_rows; i < n_rows; i++)
        out[i] = substring(&strings[i], starts[i * start_stride], counts[i * count_stride], is_binary);
    return result;
}

static const char *find(const char *from, const char *end, const SkepValue *part) {
    return skep_find_bytes(from, end, part->bytes, part->length);
}

SKEP_ROW_FUNCTION(substring_index) {
    const SkepValue *text = &row->args[0], *delimiter = &row->args[1];
    const char *end = end_of(text);
    int64_t count = (int64_t)row->args[2].integer;
    if (count == 0 || delimiter->length == 0)
        return skep_return_slice(row, text->bytes, 0);
    for (const char *at = text->bytes; count > 0 && (at = find(at, end, delimiter)) != NULL; at++)
        if (--count == 0)
            return skep_return_slice(row, text->bytes, at - text->bytes);
    for (const char *at = end; count < 0 && at - text->bytes >= delimiter->length; at--)
        if (memcmp(at - delimiter->length, delimiter->bytes, delimiter->length) == 0 && ++count == 0) {
            at -= delimiter->length;
            at += skep_character_bytes(at, end); /* Hive drops only the delimiter's first character */
            return skep_return_slice(row, at, end - at);
        }
    return skep_return_slice(row, text->bytes, text->length);
}

static bool trim_ends(SkepRow *row, bool left, bool right) {
    const char *start = row->args[0].bytes, *end = end_of(&row->args[0]);
    if (row->call->n_args == 1) {
        while (left && start < end && *start == ' ')
            start++;
        while (right && start < end && end[-1] == ' ')
            end--;
        return skep_return_slice(row, start, end - start);
    }
    SkepValue set = row->args[1];
    while (left && start < end && memmem(set.bytes, set.length, start, skep_character_bytes(start, end)))
        start += skep_character_bytes(start, end);
    while (right && start < end) {
        const char *last = end - 1;
        while (last > start && (*last & 0xC0) == 0x80)
            last--;
        if (!memmem(set.bytes, set.length, last, end - last))
            break;
        end = last;
    }
    return skep_return_slice(row, start, end - start);
}

SKEP_ROW_FUNCTION(trim) {
    return trim_ends(row, true, true);
}

SKEP_ROW_FUNCTION(ltrim) {
    return trim_ends(row, true, false);
}

SKEP_ROW_FUNCTION(rtrim) {
    return trim_ends(row, false, true);
}

/* Searches */

static bool return_position(SkepRow *row, const SkepValue *text, const SkepValue *part, int64_t start) {
    size_t skipped = start < 1 ? text->length : prefix_bytes(text->bytes, text->length, start - 1);
    if (skipped == text->length || part->length == 0)
        return skep_return_integer(row, skipped < text->length);
    const char *found = find(text->bytes + skipped, end_of(text), part);
    return skep_return_integer(row, found ? count_characters(text->bytes, found - text->bytes) + 1 : 0);
}

SKEP_ROW_FUNCTION(instr) {
    return return_position(row, &row->args[0], &row->args[1], 1);
}

SKEP_ROW_FUNCTION(locate) {
    const SkepValue *args = row->args;
    int64_t start = row->call->n_args < 3 ? 1 : args[2].is_null ? 0 : (int64_t)args[2].integer;
    if (args[0].is_null || args[1].is_null)
        return false;
    if (args[0].length == 0) { /* Unlike instr, it finds the empty string at the very end too. */
        int64_t n_characters = (int64_t)count_characters(args[1].bytes, args[1].length);
        return skep_return_integer(row, start >= 1 && start <= n_characters + 1);
    }
    return return_position(row, &args[1], &args[0], start);
}

SKEP_ROW_FUNCTION(find_in_set) {
    const SkepValue *item = &row->args[0];
    const char *at = row->args[1].bytes, *end = end_of(&row->args[1]);
    for (int position = 1;; position++) {
        const char *comma = memchr(at, ',', end - at);
        if ((comma ? comma : end) - at == item->length && memcmp(at, item->bytes, item->length) == 0)
            return skep_return_integer(row, position);
        if (!comma)
            return skep_return_integer(row, 0);
        at = comma + 1;
    }
}

SKEP_ROW_FUNCTION(field) {
    const SkepType *const *types = row->call->arg_types;
    const SkepValue *args = row->args;
    for (uint32_t i = 1; i < row->call->n_args && !args[0].is_null; i++)
        if (!args[i].is_null && types[i]->kind == types[0]->kind && types[i]->scale == types[0]->scale &&
            skep_value_compare(types[0], &args[0], &args[i]) == 0)
            return skep_return_integer(row, i);
    return skep_return_integer(row, 0);
}

SKEP_ROW_FUNCTION(elt) {
    const SkepValue *args = row->args;
    if (args[0].is_null || args[0].integer < 1 || args[0].integer >= row->call->n_args)
        return false;
    row->result = args[args[0].integer];
    return !row->result.is_null;
}

/* Building */

/* Of CHARs a CHAR, and of CHARs and VARCHARs a VARCHAR, if the sum of their lengths allows. */
static bool resolve_concat(SkepSignature *signature, GError **error) {
    if (!skep_resolve_usage(signature, error))
        return false;
    int64_t length = 0;
    bool are_chars = true;
    for (uint32_t i = 0; i < signature->n_args; i++) {
        if (signature->args[i]->length == 0)
            return true;
        length += signature->args[i]->length;
        are_chars = are_chars && signature->args[i]->kind == SKEP_TYPE_CHAR;
    }
    if (length <= (are_chars ? SKEP_MAX_CHAR_LENGTH : SKEP_MAX_VARCHAR_LENGTH))
        signature->result = skep_type_chars(are_chars ? SKEP_TYPE_CHAR : SKEP_TYPE_VARCHAR, (int)length);
    return true;
}

/* Joins the arguments from number `first` on, leaving out NULLs. */
SKEP_INLINE bool join(SkepRow *row, uint32_t first, const SkepValue *separator) {
    const SkepValue *start = row->args + first, *end = row->args + row->call->n_args;
    uint64_t length = 0, n_parts = 0;
    for (const SkepValue *part = start; part < end; part++)
        if (!part->is_null)
            length += part->length + (separator && n_parts++ > 0 ? separator->length : 0);
    char *out = skep_return_space(row, length);
    if (!out)
        return false;
    for (const SkepValue *part = start; part < end; part++)
        if (!part->is_null) {
            out = mempcpy(out, part->bytes, part->length);
            if (separator && --n_parts > 0)
                out = mempcpy(out, separator->bytes, separator->length);
        }
    return true;
}

SKEP_ROW_FUNCTION(concat) {
    return join(row, 0, NULL);
}

static bool concat_ws_row(SkepRow *row) {
    return !row->args[0].is_null && join(row, 1, &row->args[0]);
}

static bool resolve_concat_ws(SkepSignature *signature, GError **error) {
    const SkepType *string = skep_type(SKEP_TYPE_STRING);
    for (uint32_t i = 0; i < signature->n_args; i++) {
        bool is_array = i > 0 && signature->args[i]->kind == SKEP_TYPE_ARRAY;
        const SkepType *type = is_array ? signature->args[i]->children[0] : signature->args[i];
        if (!skep_type_is_text(type) && type->kind != SKEP_TYPE_VOID)
            return skep_wrong_argument(signature, i, i > 0 ? "string or array<string>" : "string", error);
        signature->args[i] = is_array ? skep_array_type(string) : string;
    }
    signature->result = string;
    return true;
}

/* Arrays are joined first. Hive writes a NULL element as "null". */
static const SkepVector *run_concat_ws(const SkepCall *call, GError **error) {
    const SkepVector **args = skep_arena_copy(call->arena, call->args, call->n_args * sizeof(void *));
    const SkepVector *null_text = skep_vector_constant(
        call->arena, call->result_type, &(SkepValue){.bytes = "null", .length = 4}, call->n_rows);
    for (uint32_t i = 1; i < call->n_args; i++)
        if (args[i]->phys == SKEP_PHYS_LIST &&
            !(args[i] = skep_join_strings(call, args[i], args[0], null_text, error)))
            return NULL;
    SkepCall of_strings = *call;
    of_strings.args = args;
    return skep_map_rows(&of_strings, concat_ws_row, error);
}

/* Fills `length` bytes with copies of `unit`, doubling what is there. */
static void fill(char *out, size_t length, const char *unit, size_t unit_bytes) {
    if (unit_bytes == 1) {
        memset(out, *unit, length);
        return;
    }
    size_t done = MIN(length, unit_bytes);
    memcpy(out, unit, done);
    for (; done < length; done *= 2)
        memcpy(out + done, out, MIN(done, length - done));
}

static bool return_repeated(SkepRow *row, const char *unit, size_t unit_bytes, SkepInt128 count) {
    char *out = skep_return_space(row, (uint64_t)MAX(count, 0) * unit_bytes);
    if (out)
        fill(out, row->result.length, unit, unit_bytes);
    return out != NULL;
}

SKEP_ROW_FUNCTION(repeat) {
    return return_repeated(row, row->args[0].bytes, row->args[0].length, row->args[1].integer);
}

SKEP_ROW_FUNCTION(space) {
    return return_repeated(row, " ", 1, row->args[0].integer);
}

static bool pad(SkepRow *row, bool on_left) {
    const SkepValue *text = &row->args[0], *unit = &row->args[2];
    size_t unit_characters = count_characters(unit->bytes, unit->length);
    if (row->args[1].integer < 0 || unit_characters == 0)
        return false;
    size_t wanted = (size_t)row->args[1].integer, present = count_characters(text->bytes, text->length);
    if (wanted <= present)
        return skep_return_slice(row, text->bytes, prefix_bytes(text->bytes, text->length, wanted));
    uint64_t pad_bytes =
        unit->length == unit_characters
            ? wanted - present
            : (wanted - present) / unit_characters * unit->length +
                  prefix_bytes(unit->bytes, unit->length, (wanted - present) % unit_characters);
    char *out = skep_return_space(row, pad_bytes + text->length);
    if (!out)
        return false;
    fill(out + (on_left ? 0 : text->length), pad_bytes, unit->bytes, unit->length);
    memcpy(out + (on_left ? pad_bytes : 0), text->bytes, text->length);
    return true;
}

SKEP_ROW_FUNCTION(lpad) {
    return pad(row, true);
}

SKEP_ROW_FUNCTION(rpad) {
    return pad(row, false);
}

/* Returns the result's length, and writes it if there is an `out`. `at` is the first match. An empty `old` is
 * found before each character, and at the end. */
SKEP_INLINE uint64_t write_replaced(char *out, const SkepValue *args, const char *at) {
    const SkepValue *old = &args[1], *new = &args[2];
    const char *copied = args[0].bytes, *end = end_of(&args[0]);
    uint64_t length = 0;
    while (at) {
        if (out)
            memcpy(mempcpy(out + length, copied, at - copied), new->bytes, new->length);
        length += at - copied + new->length;
        copied = at + old->length;
        at = at == end ? NULL : find(old->length ? copied : at + skep_character_bytes(at, end), end, old);
    }
    if (out)
        memcpy(out + length, copied, end - copied);
    return length + (end - copied);
}

SKEP_ROW_FUNCTION(replace) {
    const SkepValue *args = row->args;
    const char *first = find(args[0].bytes, end_of(&args[0]), &args[1]);
    if (!first)
        return skep_return_slice(row, args[0].bytes, args[0].length);
    bool surely_fits = args[2].length <= args[1].length && args[0].length <= row->space_bytes;
    char *out = skep_row_room(row, surely_fits ? args[0].length : write_replaced(NULL, args, first));
    return out && skep_return_space(row, write_replaced(out, args, first));
}

SKEP_ROW_FUNCTION(translate) {
    const SkepValue *from = &row->args[1], *to = &row->args[2];
    const char *end = end_of(&row->args[0]);
    for (const char *at = row->args[0].bytes; at < end;) {
        size_t n_bytes = skep_character_bytes(at, end);
        const char *found = memmem(from->bytes, from->length, at, n_bytes);
        if (found) {
            size_t index = count_characters(from->bytes, found - from->bytes);
            const char *twin = to->bytes + prefix_bytes(to->bytes, to->length, index);
            if (twin < end_of(to))
                g_string_append_len(row->text, twin, (gssize)skep_character_bytes(twin, end_of(to)));
        } else {
            g_string_append_len(row->text, at, (gssize)n_bytes);
        }
        at += n_bytes;
    }
    return skep_return_text(row);
}

SKEP_ROW_FUNCTION(reverse) {
    const char *at = row->args[0].bytes, *end = end_of(&row->args[0]);
    char *out = skep_return_space(row, end - at);
    for (size_t n_bytes; out && at < end; at += n_bytes) {
        n_bytes = skep_character_bytes(at, end);
        memcpy(out + (end - at) - n_bytes, at, n_bytes);
    }
    return out != NULL;
}

SKEP_ROW_FUNCTION(quote) {
    g_string_append_c(row->text, '\'');
    for (const char *at = row->args[0].bytes; at < end_of(&row->args[0]); at++) {
        if (*at == '\'')
            g_string_append_c(row->text, '\\');
        g_string_append_c(row->text, *at);
    }
    g_string_append_c(row->text, '\'');
    return skep_return_text(row);
}

/* Letters */

/* CHAR and VARCHAR keep their type. */
static bool resolve_case(SkepSignature *signature, GError **error) {
    if (!skep_resolve_usage(signature, error))
        return false;
    if (skep_type_is_text(signature->args[0]))
        signature->result = signature->args[0];
    return true;
}

/* A NUL, or a byte that is not UTF-8, stays as it is. */
static bool change_unicode_case(SkepRow *row, bool to_upper) {
    for (const char *at = row->args[0].bytes, *end = end_of(&row->args[0]), *stop; at < end; at = stop + 1) {
        g_utf8_validate_len(at, end - at, &stop);
        g_autofree char *changed = (to_upper ? g_utf8_strup : g_utf8_strdown)(at, stop - at);
        g_string_append_len(g_string_append(row->text, changed), stop, stop < end);
    }
    return skep_return_copy(row, row->text->str,
                            skep_text_kept_bytes(row->text->str, row->text->len, row->call->result_type));
}

/* The character of two or three bytes in its other case, if that is as long and owes nothing to its
 * neighbours; else NO_TWIN. */
static uint32_t find_twin(const char *bytes, size_t n_bytes, bool to_upper) {
    gunichar letter = g_utf8_get_char(bytes);
    g_autofree char *changed = (to_upper ? g_utf8_strup : g_utf8_strdown)(bytes, (gssize)n_bytes);
    uint32_t twin = NO_TWIN;
    if (letter != (to_upper ? IOTA_SUBSCRIPT : CAPITAL_SIGMA) && strlen(changed) == n_bytes &&
        g_utf8_strlen(changed, -1) == 1)
        memcpy(&twin, changed, n_bytes);
    return twin;
}

/* Changes what is not ASCII in place, by a table that fills as characters are met. False if one needs more.
 */
static bool change_twins(uint8_t *at, const uint8_t *end, bool to_upper) {
    static _Atomic uint32_t twins[2][0x10000];
    while (at < end) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        if (*at < 0x80) {
            at += word & HIGH_BITS ? __builtin_ctzll(GUINT64_FROM_LE(word) & HIGH_BITS) / 8 : 8;
            continue;
        }
        ptrdiff_t n_bytes = *at < 0xE0 ? 2 : 3;
        uint32_t letter = n_bytes == 2 ? (at[0] & 0x1F) << 6 | (at[1] & 0x3F)
                                       : (at[0] & 0x0F) << 12 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F);
        if (*at < 0xC2 || *at >= 0xF0 || n_bytes > end - at || (at[1] & 0xC0) != 0x80 ||
            (n_bytes == 3 && ((at[2] & 0xC0) != 0x80 || letter < 0x800 || letter >> 11 == 0xD800 >> 11)))
            return false;
        uint32_t twin = atomic_load_explicit(&twins[to_upper][letter], memory_order_relaxed);
        if (!twin)
            twins[to_upper][letter] = twin = find_twin((const char *)at, n_bytes, to_upper);
        if (twin == NO_TWIN)
            return false;
        memcpy(at, &twin, 2);
        if (n_bytes == 3)
            memcpy(at, &twin, 3);
        at += n_bytes;
    }
    return true;
}

SKEP_INLINE bool change_case(SkepRow *row, bool to_upper) {
    const char *text = row->args[0].bytes;
    size_t length = row->args[0].length;
    char *restrict out = skep_row_room(row, length);
    if (!out)
        return false;
    /* Whole blocks, into the padding, so that there is no tail to mispredict. */
    for (size_t start = 0; start < length; start += SKEP_PADDING_BYTES)
        for (size_t i = start; i < start + SKEP_PADDING_BYTES; i++)
            out[i] = (char)(text[i] ^ ((uint8_t)(text[i] - (to_upper ? 'a' : 'A')) < 26 ? 0x20 : 0));
    return is_ascii(text, length) || change_twins((uint8_t *)out, (uint8_t *)out + length, to_upper)
               ? skep_return_space(row, length) != NULL
               : change_unicode_case(row, to_upper);
}

SKEP_ROW_FUNCTION(upper) {
    return change_case(row, true);
}

SKEP_ROW_FUNCTION(lower) {
    return change_case(row, false);
}

SKEP_ROW_FUNCTION(initcap) {
    const char *at = row->args[0].bytes, *end = end_of(&row->args[0]);
    for (bool starts_word = true; at < end;) {
        gunichar character = skep_next_character(&at, end);
        g_string_append_unichar(row->text,
                                starts_word ? g_unichar_toupper(character) : g_unichar_tolower(character));
        starts_word = g_unichar_isspace(character);
    }
    return skep_return_text(row);
}

SKEP_ROW_FUNCTION(levenshtein) {
    const SkepValue *a = &row->args[0], *b = &row->args[1];
    SkepArenaMark mark = skep_arena_mark(row->call->arena);
    gunichar *letters = skep_arena_array(row->call->arena, gunichar, b->length);
    uint32_t *costs = skep_arena_array(row->call->arena, uint32_t, b->length + 1);
    uint32_t n_letters = 0;
    for (const char *at = b->bytes; at < end_of(b);)
        letters[n_letters++] = skep_next_character(&at, end_of(b));
    for (uint32_t i = 0; i <= n_letters; i++)
        costs[i] = i;
    for (const char *at = a->bytes; at < end_of(a);) {
        gunichar letter = skep_next_character(&at, end_of(a));
        uint32_t diagonal = costs[0]++;
        for (uint32_t i = 0; i < n_letters; i++) {
            uint32_t changed = diagonal + (letters[i] != letter);
            diagonal = costs[i + 1];
            costs[i + 1] = MIN(changed, MIN(costs[i], diagonal) + 1);
        }
    }
    uint32_t distance = costs[n_letters];
    skep_arena_release(row->call->arena, mark);
    return skep_return_integer(row, distance);
}

SKEP_ROW_FUNCTION(soundex) {
    static const char codes[] = "0123012-02245501262301-202"; /* H and W do not part equal sounds */
    char previous = 0;
    for (const char *at = row->args[0].bytes, *end = end_of(&row->args[0]);
         at < end && row->text->len < SOUNDEX_LENGTH;) {
        gunichar letter = g_unichar_toupper(skep_next_character(&at, end));
        if (!g_unichar_isalpha(letter))
            continue;
        if (letter > 'Z')
            return false;
        char code = codes[letter - 'A'];
        if (row->text->len == 0)
            g_string_append_c(row->text, (char)letter);
        else if (code == '-')
            continue;
        else if (code != '0' && code != previous)
            g_string_append_c(row->text, code);
        previous = code;
    }
    while (row->text->len % SOUNDEX_LENGTH != 0)
        g_string_append_c(row->text, '0');
    return skep_return_text(row);
}

SKEP_ROW_FUNCTION(ascii) {
    return skep_return_integer(row, row->args[0].length > 0 ? (int8_t)row->args[0].bytes[0] : 0);
}

SKEP_ROW_FUNCTION(chr) {
    double code = row->args[0].real;
    if (code > -1 && code < (double)INT64_MAX)
        g_string_append_unichar(row->text, (int64_t)code & 0xFF);
    return skep_return_text(row);
}

static bool resolve_field(SkepSignature *signature, GError **error) {
    for (uint32_t i = 0; i < signature->n_args; i++)
        if (skep_type_is_nested(signature->args[i]))
            return skep_wrong_argument(signature, i, "of a primitive type", error);
    return skep_resolve_usage(signature, error);
}

// clang-format off
const SkepFunction skep_string_functions[] = {
    {.name = "length", .flags = SKEP_STRICT, .run = run_length, .usage = "length(string text) -> int",
     .summary = "The characters in text, or the bytes in a binary.",
     .example = "length('café')", .result = "4"},
    {.name = "octet_length", .flags = SKEP_STRICT, .run = run_octet_length,
     .usage = "octet_length(string text) -> int",
     .summary = "The bytes in text or a binary.", .example = "octet_length('café')", .result = "5"},
    {.name = "substr", .flags = SKEP_STRICT, .resolve = resolve_substr, .run = run_substr,
     .usage = "substr(string text, bigint start[, bigint length]) -> string",
     .summary = "Part of text or a binary. A negative start counts from the end.",
     .example = "substr('warehouse', 5, 3)", .result = "hou"},
    {.name = "substring_index", .flags = SKEP_STRICT, .run = run_substring_index,
     .usage = "substring_index(string text, string delimiter, int n) -> string",
     .summary = "The text before the nth delimiter. A negative n counts from the end and keeps what follows.",
     .example = "substring_index('a.b.c', '.', -2)", .result = "b.c"},
    {.name = "trim", .flags = SKEP_STRICT, .run = run_trim,
     .usage = "trim(string text[, string characters]) -> string",
     .summary = "Drops spaces, or the given characters, from both ends.",
     .example = "trim('  a b ')", .result = "a b"},
    {.name = "ltrim", .flags = SKEP_STRICT, .run = run_ltrim,
     .usage = "ltrim(string text[, string characters]) -> string",
     .summary = "Drops spaces, or the given characters, from the start.",
     .example = "ltrim('0070', '0')", .result = "70"},
    {.name = "rtrim", .flags = SKEP_STRICT, .run = run_rtrim,
     .usage = "rtrim(string text[, string characters]) -> string",
     .summary = "Drops spaces, or the given characters, from the end.",
     .example = "rtrim('0070', '0')", .result = "007"},
    {.name = "instr", .flags = SKEP_STRICT, .run = run_instr,
     .usage = "instr(string text, string part) -> int",
     .summary = "Where part first occurs, or 0.", .example = "instr('banana', 'an')", .result = "2"},
    {.name = "locate", .run = run_locate, .usage = "locate(string part, string text[, int start]) -> int",
     .summary = "Where part first occurs at or after start, or 0.",
     .example = "locate('an', 'banana', 3)", .result = "4"},
    {.name = "find_in_set", .flags = SKEP_STRICT, .run = run_find_in_set,
     .usage = "find_in_set(string item, string list) -> int",
     .summary = "The item's place in a comma-separated list, or 0.",
     .example = "find_in_set('b', 'a,b,c')", .result = "2"},
    {.name = "field", .resolve = resolve_field, .run = run_field,
     .usage = "field(any value, any choice, ...) -> int",
     .summary = "The value's place among the choices, or 0. Types must match.",
     .example = "field('b', 'a', 'b')", .result = "2"},
    {.name = "elt", .run = run_elt, .usage = "elt(int n, string choice, ...) -> string",
     .summary = "The nth choice, or NULL.", .example = "elt(2, 'a', 'b')", .result = "b"},
    {.name = "concat", .flags = SKEP_STRICT, .resolve = resolve_concat, .run = run_concat,
     .usage = "concat(string text, ...) -> string",
     .summary = "Joins its arguments. NULL if any is NULL.",
     .example = "concat('a', 1, 'b')", .result = "a1b"},
    {.name = "concat_ws", .resolve = resolve_concat_ws, .run = run_concat_ws,
     .usage = "concat_ws(string separator, string text, ...) -> string",
     .summary = "Joins the strings, or arrays of strings, that are not NULL, with a separator.",
     .example = "concat_ws('-', 'a', NULL, 'b')", .result = "a-b"},
    {.name = "repeat", .flags = SKEP_STRICT | SKEP_FN_UNBOUNDED, .run = run_repeat,
     .usage = "repeat(string text, int n) -> string",
     .summary = "The text n times over.", .example = "repeat('ab', 3)", .result = "ababab"},
    {.name = "space", .flags = SKEP_STRICT | SKEP_FN_UNBOUNDED, .run = run_space,
     .usage = "space(int n) -> string",
     .summary = "A string of n spaces.", .example = "length(space(3))", .result = "3"},
    {.name = "lpad", .flags = SKEP_STRICT | SKEP_FN_UNBOUNDED, .run = run_lpad,
     .usage = "lpad(string text, int length, string pad) -> string",
     .summary = "Pads text on the left, or cuts it, to a length.",
     .example = "lpad('7', 3, '0')", .result = "007"},
    {.name = "rpad", .flags = SKEP_STRICT | SKEP_FN_UNBOUNDED, .run = run_rpad,
     .usage = "rpad(string text, int length, string pad) -> string",
     .summary = "Pads text on the right, or cuts it, to a length.",
     .example = "rpad('7', 4, 'ab')", .result = "7aba"},
    {.name = "replace", .flags = SKEP_STRICT, .run = run_replace,
     .usage = "replace(string text, string old, string new) -> string",
     .summary = "Replaces each occurrence of old.", .example = "replace('a-b-c', '-', '')", .result = "abc"},
    {.name = "translate", .flags = SKEP_STRICT, .run = run_translate,
     .usage = "translate(string text, string old, string new) -> string",
     .summary = "Replaces each character of old by the one at its place in new, or by nothing.",
     .example = "translate('abcd', 'abc', '12')", .result = "12d"},
    {.name = "reverse", .flags = SKEP_STRICT, .run = run_reverse, .usage = "reverse(string text) -> string",
     .summary = "The characters in reverse order.", .example = "reverse('café')", .result = "éfac"},
    {.name = "quote", .flags = SKEP_STRICT, .run = run_quote, .usage = "quote(string text) -> string",
     .summary = "The text in single quotes, with a backslash before any inside it.",
     .example = "quote('a')", .result = "'a'"},
    {.name = "upper", .flags = SKEP_STRICT, .resolve = resolve_case, .run = run_upper,
     .usage = "upper(string text) -> string",
     .summary = "The text in upper case.", .example = "upper('café')", .result = "CAFÉ"},
    {.name = "lower", .flags = SKEP_STRICT, .resolve = resolve_case, .run = run_lower,
     .usage = "lower(string text) -> string",
     .summary = "The text in lower case.", .example = "lower('Hive')", .result = "hive"},
    {.name = "initcap", .flags = SKEP_STRICT, .run = run_initcap, .usage = "initcap(string text) -> string",
     .summary = "Each word with a capital first letter and the rest in lower case.",
     .example = "initcap('new YORK')", .result = "New York"},
    {.name = "levenshtein", .flags = SKEP_STRICT | SKEP_FN_UNBOUNDED, .run = run_levenshtein,
     .usage = "levenshtein(string a, string b) -> int",
     .summary = "The fewest one-character edits that turn a into b.",
     .example = "levenshtein('kitten', 'sitting')", .result = "3"},
    {.name = "soundex", .flags = SKEP_STRICT, .run = run_soundex, .usage = "soundex(string name) -> string",
     .summary = "The Soundex code of an English name.", .example = "soundex('Ashcraft')", .result = "A261"},
    {.name = "ascii", .flags = SKEP_STRICT, .run = run_ascii, .usage = "ascii(string text) -> int",
     .summary = "The first byte as a signed number, or 0.", .example = "ascii('A')", .result = "65"},
    {.name = "chr", .flags = SKEP_STRICT, .run = run_chr, .usage = "chr(double code) -> string",
     .summary = "The character with this code, modulo 256.", .example = "chr(65)", .result = "A"},
    {0}};
// clang-format on
