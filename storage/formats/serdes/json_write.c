/* Writing with JsonSerDe. Each column becomes cells, a nested one from the cells of its children. */
#include "storage/formats/serdes/json.h"

#include "storage/formats/text/render.h"
#include "storage/formats/text/search.h"

#define LONGEST_ESCAPE 6

typedef struct {
    const SkepWriteSpec *spec;
    bool has_base64;
} Encoder;

void *skep_json_encoder_open(const SkepWriteSpec *spec, GError **error G_GNUC_UNUSED) {
    return g_memdup2(&(Encoder){spec, skep_json_has_base64(spec->layout)}, sizeof(Encoder));
}

SKEP_INLINE bool needs_escapes(const char *at, const char *end) {
    for (; at < end; at += SKEP_SEARCH_BYTES) {
        uint32_t found = skep_match_byte(at, '"') | skep_match_byte(at, '\\') | skep_match_controls(at);
        if (found)
            return at + __builtin_ctz(found) < end;
    }
    return false;
}

static SkepString escape(const char *at, const char *end, SkepArena *arena) {
    static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    size_t n_escapes = 0;
    for (const char *byte = at; byte < end; byte++)
        n_escapes += (uint8_t)*byte < ' ' || *byte == '"' || *byte == '\\';
    char *text = skep_arena_buffer(arena, (size_t)(end - at) + n_escapes * LONGEST_ESCAPE), *out = text;
    for (; at < end; at++) {
        const char *special = (uint8_t)*at <= '\\' ? memchr(specials, *at, sizeof specials - 1) : NULL;
        if (special) {
            *out++ = '\\';
            *out++ = letters[special - specials];
        } else if ((uint8_t)*at < ' ') {
            out += g_snprintf(out, LONGEST_ESCAPE + 1, "\\u%04X", *at);
        } else {
            *out++ = *at;
        }
    }
    return skep_string(text, (uint32_t)(out - text));
}

/* As Hive writes them, NaN and the infinities are strings, and a decimal has no zeros at the end of its
 * fraction. */
static SkepTextColumn render_primitive(const Encoder *encoder, const SkepVector *vector, const SkepType *type,
                                       SkepArena *arena) {
    const SkepVector *strings =
        skep_text_render(arena, vector, type, encoder->has_base64, encoder->spec->environment);
    SkepTextColumn column = {.cells = skep_text_spell_nulls(arena, strings, "null"),
                             .quoted = strings->valid};
    bool is_real = type->phys == SKEP_PHYS_F64,
         has_fraction = type->kind == SKEP_TYPE_DECIMAL && type->scale > 0;
    column.quote = is_real || type->kind >= SKEP_TYPE_STRING ? '"' : 0;
    if (!is_real && !has_fraction && type->phys != SKEP_PHYS_STRING)
        return column;
    SkepString *cells = skep_arena_array(arena, SkepString, strings->n_rows);
    uint64_t *words = is_real ? skep_bits_new(arena, strings->n_rows, false) : NULL;
    for (uint32_t row = 0; row < strings->n_rows; row++) {
        const char *at = skep_string_bytes(&column.cells[row]), *end = at + column.cells[row].length;
        cells[row] = column.cells[row];
        if (is_real) {
            if (end[-1] == 'N' || end[-1] == 'y')
                skep_bit_set(words, row);
        } else if (has_fraction) {
            while (end[-1] == '0')
                end--;
            cells[row] = skep_string(at, (uint32_t)(end - at) - (end[-1] == '.'));
        } else if (needs_escapes(at, end)) {
            cells[row] = escape(at, end, arena);
        }
    }
    return (SkepTextColumn){.cells = cells, .quote = column.quote, .quoted = is_real ? words : column.quoted};
}

/* What comes before a member's value: "{" or "," and its name. */
static SkepString member_opening(const char *name, bool is_first, SkepArena *arena) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    SkepString escaped = escape(lower, lower + strlen(lower), arena);
    return skep_text_word(arena, skep_arena_printf(arena, "%c\"%.*s\":", is_first ? '{' : ',',
                                                   (int)escaped.length, skep_string_bytes(&escaped)));
}

static bool render(const Encoder *encoder, const SkepVector *vector, const SkepType *type, SkepArena *arena,
                   SkepTextColumn *column, GError **error);

/* Joins the children of a nested vector into items: a STRUCT's whole text, or an element with a comma after
 * it. */
static bool render_items(const Encoder *encoder, const SkepVector *vector, const SkepType *type,
                         SkepArena *arena, SkepRecords *items, GError **error) {
    SkepTextColumn *parts = skep_arena_new0(arena, SkepTextColumn, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++) {
        if (!render(encoder, vector->children[i], type->children[i], arena, &parts[i], error))
            return false;
        if (type->kind == SKEP_TYPE_STRUCT)
            parts[i].before = member_opening(type->child_names[i], i == 0, arena);
    }
    if (type->kind == SKEP_TYPE_MAP)
        parts[0] =
            (SkepTextColumn){.cells = parts[0].cells, .quote = '"', .after = skep_text_word(arena, ":")};
    parts[type->n_children - 1].after = skep_text_word(arena, type->kind == SKEP_TYPE_STRUCT ? "}\n" : ",");
    return skep_text_join(parts, type->n_children, vector->children[0]->n_rows, arena, items, error);
}

static SkepString enclose(const SkepRecords *items, SkepSpan list, bool is_map, SkepArena *arena) {
    uint32_t start = list.length ? items->spans[list.start].start : 0;
    SkepSpan last = list.length ? items->spans[list.start + list.length - 1] : (SkepSpan){0, 0};
    uint32_t length = last.start + last.length - start;
    char *text = skep_arena_buffer(arena, length + 2);
    text[0] = is_map ? '{' : '[';
    *(char *)mempcpy(text + 1, items->bytes + start, length) = is_map ? '}' : ']';
    return skep_string(text, length + 2);
}

static bool render(const Encoder *encoder, const SkepVector *vector, const SkepType *type, SkepArena *arena,
                   SkepTextColumn *column, GError **error) {
    if (type->kind == SKEP_TYPE_UNION ||
        (type->kind == SKEP_TYPE_MAP && skep_type_is_nested(type->children[0])))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "JsonSerDe cannot write the type %s", type->name);
    if (!skep_type_is_nested(type)) {
        *column = render_primitive(encoder, vector, type, arena);
        return true;
    }
    SkepRecords items;
    vector = skep_vector_pack_list(arena, vector);
    if (!render_items(encoder, vector, type, arena, &items, error))
        return false;
    SkepVector *strings = skep_vector_new(arena, SKEP_PHYS_STRING, vector->n_rows);
    strings->valid = vector->valid;
    for (uint32_t row = 0; row < vector->n_rows; row++)
        ((SkepString *)strings->data)[row] =
            type->kind == SKEP_TYPE_STRUCT
                ? skep_string(items.bytes + items.spans[row].start, items.spans[row].length)
                : enclose(&items, ((const SkepSpan *)vector->data)[row], type->kind == SKEP_TYPE_MAP, arena);
    *column = (SkepTextColumn){.cells = skep_text_spell_nulls(arena, strings, "null")};
    return true;
}

bool skep_json_encode(void *state, SkepBatch *batch, SkepRecords *out, GError **error) {
    const Encoder *encoder = state;
    const SkepLayout *layout = encoder->spec->layout;
    SkepTextColumn *columns = skep_arena_new0(batch->arena, SkepTextColumn, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        if (!vector || !render(encoder, vector, layout->fields[i].type, batch->arena, &columns[i], error))
            return false;
        columns[i].before = member_opening(layout->fields[i].name, i == 0, batch->arena);
    }
    columns[layout->n_fields - 1].after = skep_text_word(batch->arena, "}\n");
    return skep_text_join(columns, layout->n_fields, batch->n_rows, batch->arena, out, error);
}
