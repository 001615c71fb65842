/* Scanning and showing JSON values. */
#include "common/json.h"

#include <float.h>

const char *skep_json_skip_container(const char *at, const char *end, int depth) {
    if (depth >= SKEP_JSON_MAX_DEPTH)
        return NULL;
    SkepJsonWalk walk = skep_json_start_walk((SkepJson){at, end}, depth);
    while (skep_json_next_item(&walk))
        continue;
    return walk.at;
}

/* Showing values. They have been checked. */

static const char control_bytes[] = "\b\f\n\r\t", control_letters[] = "bfnrt";

static gunichar read_code_unit(const char *at) {
    gunichar unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | g_ascii_xdigit_value(at[i]);
    return unit;
}

/* Reads what follows a backslash. Half a surrogate pair becomes '?', as it does in Java. */
static gunichar read_escape(const char **at) {
    char letter = *(*at)++;
    const char *control = memchr(control_letters, letter, sizeof control_letters - 1);
    if (letter != 'u')
        return control ? (gunichar)control_bytes[control - control_letters] : (gunichar)letter;
    gunichar high = read_code_unit(*at);
    *at += 4;
    if (high >> 11 != 0xD800 >> 11)
        return high;
    gunichar low = (*at)[0] == '\\' && (*at)[1] == 'u' ? read_code_unit(*at + 2) : 0;
    if (high >= 0xDC00 || low >> 10 != 0xDC00 >> 10)
        return '?';
    *at += 6;
    return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

void skep_json_append_string(GString *out, SkepJson string, bool as_json) {
    g_string_append_len(out, "\"", as_json);
    for (const char *at = string.start + 1; at < string.end - 1;) {
        gunichar character = (uint8_t)*at++;
        if (character >= 0x80 || (character == '\\' && (uint8_t)*at >= 0x80)) {
            g_string_append_len(out, at - 1, character != '\\');
            continue;
        }
        if (character == '\\')
            character = read_escape(&at);
        const char *control =
            character < ' ' ? memchr(control_bytes, (int)character, sizeof control_bytes - 1) : NULL;
        if (as_json && (control || character == '"' || character == '\\'))
            g_string_append_printf(out, "\\%c",
                                   control ? control_letters[control - control_bytes] : (char)character);
        else if (as_json && character < ' ')
            g_string_append_printf(out, "\\u%04X", character);
        else
            g_string_append_unichar(out, character);
    }
    g_string_append_len(out, "\"", as_json);
}

/* Hive reads a fraction as a DOUBLE, and shows that: with the fewest digits, and from 0.001 to 10^7 with no
 * exponent. */
static bool shows_as_written(SkepJson number) {
    const char *digits = number.start + (*number.start == '-');
    if (*digits > '9')
        return true;
    const char *point = skep_json_skip_digits(digits, number.end);
    if (point == number.end)
        return digits == number.start || *digits != '0';
    return *point == '.' && skep_json_skip_digits(point + 1, number.end) == number.end &&
           point - digits <= 7 && number.end - digits <= DBL_DIG + 1 &&
           (number.end[-1] != '0' || number.end == point + 2) && memcmp(digits, "0.000", 5) != 0;
}

static void append_object(GString *out, SkepJson object) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (SkepJsonWalk walk = skep_json_start_walk(object, 0); skep_json_next_item(&walk);) {
        GString *name = g_string_new(NULL);
        skep_json_append_string(name, walk.name, true);
        g_ptr_array_add(names, g_string_free(name, false));
        g_hash_table_insert(values, names->pdata[names->len - 1], g_memdup2(&walk.value, sizeof(SkepJson)));
    }
    g_string_append_c(out, '{');
    for (guint i = 0; i < names->len; i++) {
        const SkepJson *value = g_hash_table_lookup(values, names->pdata[i]);
        if (!value)
            continue;
        g_string_append_printf(out, "%s%s:", i > 0 ? "," : "", (char *)names->pdata[i]);
        skep_json_append(out, *value);
        g_hash_table_remove(values, names->pdata[i]);
    }
    g_string_append_c(out, '}');
}

void skep_json_append(GString *out, SkepJson value) {
    if (*value.start == '"') {
        skep_json_append_string(out, value, true);
    } else if (*value.start == '{') {
        append_object(out, value);
    } else if (*value.start == '[') {
        g_string_append_c(out, '[');
        SkepJsonWalk walk = skep_json_start_walk(value, 0);
        for (bool is_first = true; skep_json_next_item(&walk); is_first = false)
            skep_json_append(g_string_append_len(out, ",", !is_first), walk.value);
        g_string_append_c(out, ']');
    } else if (shows_as_written(value)) {
        g_string_append_len(out, value.start, value.end - value.start);
    } else if (value.end - value.start == 2) { /* "-0" */
        g_string_append_c(out, '0');
    } else {
        double real = 0;
        char text[SKEP_VALUE_TEXT_BYTES];
        skep_parse_double(value.start, value.end - value.start, &real);
        g_string_append_len(out, text, (gssize)skep_format_double(text, real));
    }
}

SkepJson skep_json_contents(SkepJson value, GString *scratch) {
    if (*value.start == '"' && !memchr(value.start, '\\', value.end - value.start))
        return (SkepJson){value.start + 1, value.end - 1};
    if (*value.start == '"')
        skep_json_append_string(scratch, value, false);
    else if (*value.start == '{' || *value.start == '[' || !shows_as_written(value))
        skep_json_append(scratch, value);
    else
        return value;
    return (SkepJson){NULL, NULL};
}

SkepJson skep_json_document(const SkepValue *text) {
    const char *end = text->bytes + text->length, *start = skep_json_skip_space(text->bytes, end);
    return (SkepJson){start < end && (*start == '{' || *start == '[') ? start : NULL, end};
}

static SkepValue text_of(SkepJson value) {
    return (SkepValue){.bytes = value.start, .length = (uint32_t)(value.end - value.start)};
}

bool skep_json_items(const SkepValue *json, GArray *items) {
    SkepJson container = skep_json_document(json);
    if (!container.start)
        return false;
    guint n_items = 0;
    SkepJsonWalk walk = skep_json_start_walk(container, 0);
    for (; skep_json_next_item(&walk); n_items++) {
        if (n_items == items->len)
            g_array_set_size(items, n_items + 1);
        g_array_index(items, SkepJsonItem, n_items) = (SkepJsonItem){text_of(walk.name), text_of(walk.value)};
    }
    if (n_items < items->len)
        g_array_set_size(items, n_items);
    return walk.at != NULL;
}

SkepValue skep_json_show(const SkepValue *item, GString *scratch, SkepArena *arena) {
    if (*item->bytes == 'n')
        return (SkepValue){.is_null = true};
    if (scratch->len > 0)
        g_string_truncate(scratch, 0);
    SkepJson shown = skep_json_contents((SkepJson){item->bytes, item->bytes + item->length}, scratch);
    if (shown.start)
        return text_of(shown);
    return (SkepValue){.bytes = memcpy(skep_arena_buffer(arena, scratch->len), scratch->str, scratch->len),
                       .length = (uint32_t)scratch->len};
}

bool skep_json_string_is(SkepJson string, const char *text, size_t length) {
    g_autoptr(GString) decoded = g_string_new(NULL);
    skep_json_append_string(decoded, string, false);
    return decoded->len == length && memcmp(decoded->str, text, length) == 0;
}
