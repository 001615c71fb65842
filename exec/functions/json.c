/* get_json_object(). No tree is built: the scan that looks for the path's first step also checks the whole
 * text, and each later step scans only the value that the one before it found. */
#include "exec/functions/json.h"

#include "exec/functions/scalar.h"

enum { MAX_DEPTH = 1000, EVERY_INDEX = -1, NO_INDEX = -2 };

/* A value's text; `start` is NULL for no value. */
typedef struct {
    const char *start, *end;
} Json;

/* Scanning. Each `skip_` function returns where the thing ends, or NULL if it is malformed. */

SKEP_INLINE const char *skip_space(const char *at, const char *end) {
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

/* The lowest bit set marks the first such byte. */
SKEP_INLINE uint64_t mark_bytes(uint64_t word, uint8_t byte) {
    const uint64_t ones = UINT64_MAX / 255;
    word ^= ones * byte;
    return (word - ones) & ~word & ones << 7;
}

SKEP_INLINE const char *skip_string(const char *at, const char *end, bool *has_escapes) {
    for (at++; at < end;) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t marks = mark_bytes(GUINT64_FROM_LE(word), '"') | mark_bytes(GUINT64_FROM_LE(word), '\\');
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

SKEP_INLINE const char *skip_digits(const char *at, const char *end) {
    const char *stop = skep_parse_digits(at, end, &(uint64_t){0});
    return stop > at ? stop : NULL;
}

SKEP_INLINE const char *skip_number(const char *at, const char *end) {
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at;
}

SKEP_INLINE const char *skip_word(const char *at, const char *end, const char *word) {
    return memcmp(at, word, strlen(word)) == 0 && at + strlen(word) <= end ? at + strlen(word) : NULL;
}

static const char *skip_container(const char *at, const char *end, int depth);

SKEP_INLINE const char *skip_value(const char *at, const char *end, int depth) {
    if (at >= end)
        return NULL;
    switch (*at) {
    case '"':
        return skip_string(at, end, &(bool){false});
    case '{':
    case '[':
        return skip_container(at, end, depth);
    case 't':
        return skip_word(at, end, "true");
    case 'f':
        return skip_word(at, end, "false");
    case 'n':
        return skip_word(at, end, "null");
    default:
        return skip_number(at, end);
    }
}

/* Steps through an object or array. When it stops, `at` is past the end, or NULL if the text is malformed. */
typedef struct {
    const char *at, *end;
    char closer;
    int depth;
    Json name, value; /* a name includes its quotes */
    bool name_has_escapes;
} Walk;

SKEP_INLINE Walk start_walk(Json container, int depth) {
    return (Walk){.at = container.start + 1,
                  .end = container.end,
                  .closer = *container.start == '{' ? '}' : ']',
                  .depth = depth + 1};
}

SKEP_INLINE const char *skip_mark(const char *at, const char *end, char mark) {
    at = skip_space(at, end);
    return at < end && *at == mark ? skip_space(at + 1, end) : NULL;
}

SKEP_INLINE bool next_item(Walk *walk) {
    const char *end = walk->end, *at = skip_space(walk->at, end);
    if (at < end && *at == walk->closer) {
        walk->at = at + 1;
        return false;
    }
    walk->at = NULL;
    if (walk->value.start && (at = skip_mark(at, end, ',')) == NULL)
        return false;
    if (walk->closer == '}') {
        walk->name_has_escapes = false;
        walk->name =
            (Json){at, at < end && *at == '"' ? skip_string(at, end, &walk->name_has_escapes) : NULL};
        if (!walk->name.end || (at = skip_mark(walk->name.end, end, ':')) == NULL)
            return false;
    }
    walk->at = skip_value(at, end, walk->depth);
    walk->value = (Json){at, walk->at};
    return walk->at != NULL;
}

static const char *skip_container(const char *at, const char *end, int depth) {
    if (depth >= MAX_DEPTH)
        return NULL;
    Walk walk = start_walk((Json){at, end}, depth);
    while (next_item(&walk))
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

static void append_string(GString *out, Json string, bool as_json) {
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

/* Hive reads a fraction as a DOUBLE, and shows that. */
static bool shows_as_written(Json number) {
    const char *digits = number.start + (*number.start == '-');
    return *digits > '9' ||
           (skip_digits(digits, number.end) == number.end && (digits == number.start || *digits != '0'));
}

static void append_json(GString *out, Json value);

static void append_object(GString *out, Json object) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (Walk walk = start_walk(object, 0); next_item(&walk);) {
        GString *name = g_string_new(NULL);
        append_string(name, walk.name, true);
        g_ptr_array_add(names, g_string_free(name, false));
        g_hash_table_insert(values, names->pdata[names->len - 1], g_memdup2(&walk.value, sizeof(Json)));
    }
    g_string_append_c(out, '{');
    for (guint i = 0; i < names->len; i++) {
        const Json *value = g_hash_table_lookup(values, names->pdata[i]);
        if (!value)
            continue;
        g_string_append_printf(out, "%s%s:", i > 0 ? "," : "", (char *)names->pdata[i]);
        append_json(out, *value);
        g_hash_table_remove(values, names->pdata[i]);
    }
    g_string_append_c(out, '}');
}

static void append_json(GString *out, Json value) {
    if (*value.start == '"') {
        append_string(out, value, true);
    } else if (*value.start == '{') {
        append_object(out, value);
    } else if (*value.start == '[') {
        g_string_append_c(out, '[');
        Walk walk = start_walk(value, 0);
        for (bool is_first = true; next_item(&walk); is_first = false)
            append_json(g_string_append_len(out, ",", !is_first), walk.value);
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

/* Part of the value's own text where that will do, or else what it has appended to `scratch`. */
static Json show(Json value, GString *scratch) {
    if (*value.start == '"' && !memchr(value.start, '\\', value.end - value.start))
        return (Json){value.start + 1, value.end - 1};
    if (*value.start == '"')
        append_string(scratch, value, false);
    else if (*value.start == '{' || *value.start == '[' || !shows_as_written(value))
        append_json(scratch, value);
    else
        return value;
    return (Json){NULL, NULL};
}

/* Finding values */

static bool is_named(const Walk *walk, const char *name, size_t length) {
    if (!walk->name_has_escapes)
        return (size_t)(walk->name.end - walk->name.start) == length + 2 &&
               memcmp(walk->name.start + 1, name, length) == 0;
    g_autoptr(GString) decoded = g_string_new(NULL);
    append_string(decoded, walk->name, false);
    return decoded->len == length && memcmp(decoded->str, name, length) == 0;
}

static Json find_member(Json object, const char *name, size_t length) {
    Json found = {NULL, NULL};
    if (*object.start != '{')
        return found;
    Walk walk = start_walk(object, 0);
    while (next_item(&walk))
        if (is_named(&walk, name, length))
            found = walk.value;
    return walk.at && found.start && *found.start != 'n' ? found : (Json){NULL, NULL};
}

static Json whole_text(const SkepValue *text) {
    const char *end = text->bytes + text->length, *start = skip_space(text->bytes, end);
    return (Json){start < end && (*start == '{' || *start == '[') ? start : NULL, end};
}

static SkepValue text_of(Json value) {
    return (SkepValue){.bytes = value.start, .length = (uint32_t)(value.end - value.start)};
}

bool skep_json_items(const SkepValue *json, GArray *items) {
    Json container = whole_text(json);
    if (!container.start)
        return false;
    guint n_items = 0;
    Walk walk = start_walk(container, 0);
    for (; next_item(&walk); n_items++) {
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
    Json shown = show((Json){item->bytes, item->bytes + item->length}, scratch);
    if (shown.start)
        return text_of(shown);
    return (SkepValue){.bytes = memcpy(skep_arena_buffer(arena, scratch->len), scratch->str, scratch->len),
                       .length = (uint32_t)scratch->len};
}

/* Paths */

/* By name if it has one, or else by index. */
typedef struct {
    const char *name;
    size_t length;
    int64_t index;
    bool follows_index;
} Step;

typedef struct {
    char *text;
    bool is_valid, starts_at_array;
    GArray *steps;
    GArray *found, *next; /* of Json: working space for a step that yields several */
} Path;

static void free_path(void *data) {
    Path *path = data;
    g_array_unref(path->steps);
    g_array_unref(path->found);
    g_array_unref(path->next);
    g_free(path->text);
    g_free(path);
}

/* Hive takes the name that starts each part and the indexes anywhere in it, and ignores the rest. */
static void *compile_path(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    Path *path = g_new(Path, 1);
    *path = (Path){.text = g_strndup(text, length),
                   .steps = g_array_new(false, false, sizeof(Step)),
                   .found = g_array_new(false, false, sizeof(Json)),
                   .next = g_array_new(false, false, sizeof(Json))};
    const char *at = path->text;
    path->is_valid = *at == '$' && (at[1] == 0 || at[1] == '.' || at[1] == '[');
    path->starts_at_array = g_str_has_prefix(at, "$[") || g_str_has_prefix(at, "$.[");
    for (bool follows_index = false; path->is_valid && *++at;) {
        Step step = {.index = NO_INDEX, .follows_index = follows_index};
        if (*at == '.' && (at != path->text + 1 || at[1] != '[')) {
            step.name = at + 1;
            step.length = strspn(step.name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-: \t\n\r");
            path->is_valid = step.length > 0;
        } else if (g_str_has_prefix(at, "[*]")) {
            step.index = EVERY_INDEX;
        } else if (*at == '[' && g_ascii_isdigit(at[1]) && at[1 + strspn(at + 1, G_CSET_DIGITS)] == ']') {
            step.index = g_ascii_strtoll(at + 1, NULL, 10);
        } else {
            continue;
        }
        follows_index = !step.name;
        g_array_append_val(path->steps, step);
    }
    return path;
}

static void add_elements(GArray *out, Json array, int64_t index) {
    if (*array.start != '[')
        return;
    Walk walk = start_walk(array, 0);
    for (int64_t i = 0; next_item(&walk); i++)
        if (index == EVERY_INDEX || index == i)
            g_array_append_val(out, walk.value);
}

/* Takes a step from the values in `path->found`, which stand for an array of them if `*is_list`. */
static void take_step(Path *path, const Step *step, bool *is_list) {
    GArray *from = path->found, *to = g_array_set_size(path->next, 0);
    const Json *values = (const Json *)from->data;
    if (step->name && !*is_list && *values->start == '[') {
        Json array = *values;
        add_elements(g_array_set_size(from, 0), array, EVERY_INDEX);
        values = (const Json *)from->data;
        *is_list = true;
    }
    for (guint i = 0; i < from->len; i++) {
        Json value = step->name ? find_member(values[i], step->name, step->length) : values[i];
        if (step->name && value.start && *is_list && *value.start == '[')
            add_elements(to, value, EVERY_INDEX);
        else if (!step->name && (step->follows_index || !*is_list))
            add_elements(to, value, step->index);
        else if (step->name ? value.start != NULL : step->index == EVERY_INDEX || step->index == i)
            g_array_append_val(to, value);
    }
    if (!step->name)
        *is_list = to->len > 1;
    path->found = to;
    path->next = from;
}

SKEP_ROW_FUNCTION(get_json_object) {
    static const SkepCompiler compiler = {compile_path, free_path};
    Path *path = skep_compiled(row->call, &row->args[1], &compiler, NULL);
    Json value = whole_text(&row->args[0]);
    const Step *steps = (const Step *)path->steps->data;
    guint i = 0, n_steps = path->steps->len;
    if (!path->is_valid || !value.start || (path->starts_at_array && *value.start != '['))
        return false;
    if (n_steps > 0 && steps->name ? *value.start != '{'
                                   : (value.end = skip_value(value.start, value.end, 0)) == NULL)
        return false;
    for (; i < n_steps && steps[i].name && *value.start == '{'; i++)
        if ((value = find_member(value, steps[i].name, steps[i].length)).start == NULL)
            return false;
    bool is_list = false;
    if (i < n_steps) {
        g_array_append_val(g_array_set_size(path->found, 0), value);
        for (; i < n_steps && path->found->len > 0; i++)
            take_step(path, &steps[i], &is_list);
        if (path->found->len == 0)
            return false;
        value = g_array_index(path->found, Json, 0);
    }
    if (is_list) {
        for (i = 0; i < path->found->len; i++)
            append_json(g_string_append_c(row->text, i > 0 ? ',' : '['), g_array_index(path->found, Json, i));
        g_string_append_c(row->text, ']');
        return skep_return_text(row);
    }
    if (*value.start == 'n')
        return false;
    Json shown = show(value, row->text);
    return shown.start ? skep_return_slice(row, shown.start, shown.end - shown.start) : skep_return_text(row);
}

// clang-format off
const SkepFunction skep_json_functions[] = {
    {.name = "get_json_object", .flags = SKEP_STRICT, .run = run_get_json_object,
     .usage = "get_json_object(string json, string path) -> string",
     .summary = "The value at a path made of $, .name, [index] and [*]. NULL if the JSON is malformed.",
     .example = "get_json_object('{\"a\": [{\"b\": 1}, {\"b\": 2}]}', '$.a[1].b')", .result = "2"},
    {0}};
// clang-format on
