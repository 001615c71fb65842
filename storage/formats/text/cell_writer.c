/* Rendering cells. A value that would break its row is escaped, or else refused. */
#include "storage/formats/text/cells.h"

#include "common/value_text.h"
#include "storage/formats/bytes.h"
#include "storage/formats/text/render.h"
#include "storage/formats/text/search.h"
#include "storage/formats/text/text.h"

#define ALWAYS_SPECIAL ((uint64_t)1 << SKEP_TEXT_LEVELS)

struct SkepCellWriter {
    const SkepWriteSpec *spec;
    SkepTextDialect dialect;
    bool is_joined;
    uint64_t meanings[256]; /* of each byte: a bit for each level that it separates, or ALWAYS_SPECIAL */
    SkepBytes out;          /* one cell, if it is nested or escaped */
};

SkepCellWriter *skep_cell_writer_new(const SkepWriteSpec *spec, bool is_joined, GError **error) {
    g_autofree SkepCellWriter *writer = g_new0(SkepCellWriter, 1);
    writer->spec = spec;
    writer->is_joined = is_joined;
    SkepTextDialect *dialect = &writer->dialect;
    if (!skep_text_dialect_init(dialect, spec->layout, error))
        return NULL;
    for (unsigned level = 0; level < SKEP_TEXT_LEVELS; level++)
        writer->meanings[(uint8_t)dialect->separators[level]] |= (uint64_t)1 << level;
    if (spec->layout->format == &skep_text_format)
        writer->meanings['\n'] = writer->meanings['\r'] = ALWAYS_SPECIAL;
    if (dialect->has_escape)
        writer->meanings[(uint8_t)dialect->escape] = ALWAYS_SPECIAL;
    else if (spec->is_verbatim)
        memset(writer->meanings, 0, sizeof writer->meanings);
    return g_steal_pointer(&writer);
}

void skep_cell_writer_free(SkepCellWriter *writer) {
    if (writer)
        skep_bytes_clear(&writer->out);
    g_free(writer);
}

/* The same shape, with every primitive value as its text. */
static const SkepVector *render(const SkepCellWriter *writer, const SkepVector *vector, const SkepType *type,
                                SkepArena *arena) {
    if (!skep_type_is_nested(type))
        return skep_text_render(arena, vector, type, writer->dialect.has_base64, writer->spec->environment);
    vector = skep_vector_pack_list(arena, vector);
    SkepVector *rendered = skep_vector_alias(arena, vector);
    rendered->children = skep_arena_copy(arena, vector->children, vector->n_children * sizeof(void *));
    for (uint32_t i = 0; i < type->n_children; i++)
        rendered->children[i] = render(writer, vector->children[i], type->children[i], arena);
    return rendered;
}

/* Where a value is being written. */
typedef struct {
    const SkepField *field;
    const SkepType *type;
    uint32_t level;    /* of the separator that a nested value would use */
    uint64_t specials; /* the meanings that would cut it short */
} Place;

static bool fail_unwritable(const Place *place, char byte, GError **error) {
    const char *what = byte == '\n' || byte == '\r' ? "a line end" : "one of the table's delimiters";
    const char *advice = skep_type_is_text(place->type)
                             ? "declare the table with ESCAPED BY '\\\\', or store it as Parquet"
                             : "choose another delimiter, or store the table as Parquet";
    return skep_fail(error, SKEP_ERROR_DATA, "A value of column %s holds %s, which would corrupt its row: %s",
                     place->field->name, what, advice);
}

/* There is room. Only text is unescaped when it is read. */
static bool write_escaped(SkepCellWriter *writer, const Place *place, const SkepString *value,
                          GError **error) {
    char *out = writer->out.buffer.data;
    const char *bytes = skep_string_bytes(value);
    for (uint32_t i = 0; i < value->length; i++) {
        char byte = bytes[i];
        if (writer->meanings[(uint8_t)byte] & place->specials) {
            bool is_ambiguous = byte == 'n' || byte == 'r';
            if (!writer->dialect.has_escape || !skep_type_is_text(place->type) || is_ambiguous)
                return fail_unwritable(place, byte, error);
            out[writer->out.size++] = writer->dialect.escape;
            byte = (char)(byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte);
        }
        out[writer->out.size++] = byte;
    }
    return true;
}

SKEP_INLINE bool write_string(SkepCellWriter *writer, const Place *place, const SkepString *value,
                              GError **error) {
    size_t length = value->length;
    uint8_t *out = skep_bytes_room(&writer->out, writer->spec->budget, 2 * length, error);
    if (!out)
        return false;
    const uint8_t *bytes = (const uint8_t *)skep_string_bytes(value);
    uint64_t meanings = 0;
    for (size_t i = 0; i < length; i++) {
        meanings |= writer->meanings[bytes[i]];
        out[i] = bytes[i];
    }
    if (meanings & place->specials)
        return write_escaped(writer, place, value, error);
    writer->out.size += length;
    return true;
}

SKEP_INLINE bool write_byte(SkepCellWriter *writer, char byte, GError **error) {
    return skep_bytes_append(&writer->out, writer->spec->budget, &byte, 1, error);
}

static bool write_nested(SkepCellWriter *writer, const Place *place, const SkepVector *vector, uint32_t row,
                         GError **error);

SKEP_INLINE bool write_value(SkepCellWriter *writer, const Place *place, const SkepVector *vector,
                             uint32_t row, GError **error) {
    if (skep_vector_is_null(vector, row))
        return skep_bytes_append(&writer->out, writer->spec->budget, writer->dialect.null.text,
                                 writer->dialect.null.length, error);
    if (vector->phys == SKEP_PHYS_STRING)
        return write_string(writer, place, (const SkepString *)vector->data + row, error);
    return write_nested(writer, place, vector, row, error);
}

/* A MAP's second separator, and a union's only one, are sought just once: what follows may hold them. */
static bool write_child(SkepCellWriter *writer, const Place *parent, const SkepVector *vector, uint32_t child,
                        uint32_t row, GError **error) {
    SkepTypeKind kind = parent->type->kind;
    uint64_t ends = kind == SKEP_TYPE_UNION ? 0 : kind == SKEP_TYPE_MAP && child == 0 ? 3 : 1;
    Place place = {parent->field, parent->type->children[child], parent->level + 1 + (kind == SKEP_TYPE_MAP),
                   parent->specials | ends << parent->level};
    return write_value(writer, &place, vector->children[child], row, error);
}

static bool write_nested(SkepCellWriter *writer, const Place *place, const SkepVector *vector, uint32_t row,
                         GError **error) {
    const char *separators = writer->dialect.separators + place->level;
    if (place->type->kind == SKEP_TYPE_UNION) {
        uint32_t tag = (uint32_t)skep_vector_value(vector->children[place->type->n_children], row).integer;
        char text[SKEP_VALUE_TEXT_BYTES];
        return skep_bytes_append(&writer->out, writer->spec->budget, text, skep_format_integer(text, tag),
                                 error) &&
               write_byte(writer, separators[0], error) &&
               write_child(writer, place, vector, tag, row, error);
    }
    SkepSpan span =
        vector->phys == SKEP_PHYS_LIST ? ((const SkepSpan *)vector->data)[row] : (SkepSpan){row, 1};
    for (uint32_t i = 0; i < span.length; i++) {
        for (uint32_t child = 0; child < vector->n_children; child++) {
            char separator = separators[place->type->kind == SKEP_TYPE_MAP && child > 0];
            if ((i + child > 0 && !write_byte(writer, separator, error)) ||
                !write_child(writer, place, vector, child, span.start + i, error))
                return false;
        }
    }
    return true;
}

/* Whether a primitive column might hold a byte that is special to it. */
static bool may_be_special(const SkepCellWriter *writer, const SkepType *type, const SkepVector *strings) {
    char separator = writer->dialect.separators[0],
         escape = (char)(writer->dialect.has_escape ? writer->dialect.escape : '\n');
    if (type->phys != SKEP_PHYS_STRING && !skep_text_may_render(separator) && !skep_text_may_render(escape))
        return false;
    for (const SkepString *at = strings->data, *last = at + strings->n_rows; at < last; at++) {
        const char *bytes = skep_string_bytes(at), *end = bytes + at->length;
        if (skep_find_any(bytes, end, separator, escape, '\n', '\r') < end)
            return true;
    }
    return false;
}

const SkepString *skep_cell_writer_render(SkepCellWriter *writer, uint32_t field, const SkepVector *vector,
                                          SkepArena *arena, GError **error) {
    const SkepLayout *layout = writer->spec->layout;
    bool is_cut = writer->is_joined && !(writer->dialect.last_takes_rest && field + 1 == layout->n_fields);
    Place place = {&layout->fields[field], layout->fields[field].type, 1, ALWAYS_SPECIAL | is_cut};
    vector = render(writer, vector, place.type, arena);
    if (!skep_type_is_nested(place.type) && !may_be_special(writer, place.type, vector))
        return skep_text_spell_nulls(arena, vector, writer->dialect.null.text);
    SkepString *cells = skep_arena_array(arena, SkepString, vector->n_rows);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        writer->out.size = 0;
        if (!write_value(writer, &place, vector, row, error))
            return NULL;
        cells[row] = skep_text_keep(arena, writer->out.buffer.data, writer->out.size);
    }
    return cells;
}
