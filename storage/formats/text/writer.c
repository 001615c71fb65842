/* Renders each column as strings, and then joins them row by row. A value that would break its row is
 * escaped, or else refused. */
#include "storage/formats/text/writer.h"

#include "common/value_text.h"
#include "storage/formats/bytes.h"
#include "storage/formats/text/dialect.h"

#define ALWAYS_SPECIAL ((uint64_t)1 << SKEP_TEXT_LEVELS)
#define BUFFERED_BYTES ((size_t)256 << 10)

typedef struct {
    SkepWriteSpec spec;
    SkepTextDialect dialect;
    uint64_t meanings[256]; /* of each byte: a bit for each level that it separates, or ALWAYS_SPECIAL */
    SkepBytes out;
} Writer;

/* Readers skip the header and footer, so the file must have them. */
static bool write_blank_lines(Writer *writer, uint32_t n_lines, GError **error) {
    uint8_t *room = skep_bytes_room(&writer->out, writer->spec.budget, n_lines, error);
    if (!room)
        return false;
    memset(room, '\n', n_lines);
    writer->out.size += n_lines;
    return true;
}

void *skep_text_writer_open(const SkepWriteSpec *spec, GError **error) {
    g_autofree Writer *writer = g_new0(Writer, 1);
    writer->spec = *spec;
    SkepTextDialect *dialect = &writer->dialect;
    if (!skep_text_dialect_init(dialect, spec->layout, error) ||
        !write_blank_lines(writer, dialect->n_header_lines, error))
        return NULL;
    for (unsigned level = 0; level < SKEP_TEXT_LEVELS; level++)
        writer->meanings[(uint8_t)dialect->separators[level]] |= (uint64_t)1 << level;
    writer->meanings['\n'] = writer->meanings['\r'] = ALWAYS_SPECIAL;
    if (dialect->has_escape)
        writer->meanings[(uint8_t)dialect->escape] = ALWAYS_SPECIAL;
    else if (spec->is_verbatim)
        memset(writer->meanings, 0, sizeof writer->meanings);
    return g_steal_pointer(&writer);
}

static const SkepVector *encode_base64(const SkepVector *binary, SkepArena *arena) {
    SkepVector *encoded = skep_vector_new(arena, SKEP_PHYS_STRING, binary->n_rows);
    encoded->valid = binary->valid;
    for (uint32_t i = 0; i < binary->n_rows; i++) {
        const SkepString *value = (const SkepString *)binary->data + i;
        char *text = skep_arena_buffer(arena, ((size_t)value->length / 3 + 2) * 4);
        int state = 0, saved = 0;
        size_t length = g_base64_encode_step((const guchar *)skep_string_bytes(value), value->length, false,
                                             text, &state, &saved);
        length += g_base64_encode_close(false, text + length, &state, &saved);
        ((SkepString *)encoded->data)[i] = skep_string(text, (uint32_t)length);
    }
    return encoded;
}

/* The same shape, with every primitive value as its text. */
static const SkepVector *render(const Writer *writer, const SkepVector *vector, const SkepType *type,
                                SkepArena *arena) {
    if (!skep_type_is_nested(type)) {
        const SkepVector *strings = skep_format_vector(arena, vector, type, writer->spec.environment);
        return type->kind == SKEP_TYPE_BINARY && writer->dialect.has_base64 ? encode_base64(strings, arena)
                                                                            : strings;
    }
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
static bool write_escaped(Writer *writer, const Place *place, const SkepString *value, GError **error) {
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

SKEP_INLINE bool write_string(Writer *writer, const Place *place, const SkepString *value, GError **error) {
    size_t length = value->length;
    uint8_t *out = skep_bytes_room(&writer->out, writer->spec.budget, 2 * length, error);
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

SKEP_INLINE bool write_byte(Writer *writer, char byte, GError **error) {
    return skep_bytes_append(&writer->out, writer->spec.budget, &byte, 1, error);
}

static bool write_nested(Writer *writer, const Place *place, const SkepVector *vector, uint32_t row,
                         GError **error);

SKEP_INLINE bool write_value(Writer *writer, const Place *place, const SkepVector *vector, uint32_t row,
                             GError **error) {
    if (skep_vector_is_null(vector, row))
        return skep_bytes_append(&writer->out, writer->spec.budget, writer->dialect.null_text,
                                 writer->dialect.null_length, error);
    if (vector->phys == SKEP_PHYS_STRING)
        return write_string(writer, place, (const SkepString *)vector->data + row, error);
    return write_nested(writer, place, vector, row, error);
}

/* A MAP's second separator, and a union's only one, are sought just once: what follows may hold them. */
static bool write_child(Writer *writer, const Place *parent, const SkepVector *vector, uint32_t child,
                        uint32_t row, GError **error) {
    SkepTypeKind kind = parent->type->kind;
    uint64_t ends = kind == SKEP_TYPE_UNION ? 0 : kind == SKEP_TYPE_MAP && child == 0 ? 3 : 1;
    Place place = {parent->field, parent->type->children[child], parent->level + 1 + (kind == SKEP_TYPE_MAP),
                   parent->specials | ends << parent->level};
    return write_value(writer, &place, vector->children[child], row, error);
}

static bool write_nested(Writer *writer, const Place *place, const SkepVector *vector, uint32_t row,
                         GError **error) {
    const char *separators = writer->dialect.separators + place->level;
    if (place->type->kind == SKEP_TYPE_UNION) {
        uint32_t tag = (uint32_t)skep_vector_value(vector->children[place->type->n_children], row).integer;
        char text[SKEP_VALUE_TEXT_BYTES];
        return skep_bytes_append(&writer->out, writer->spec.budget, text, skep_format_integer(text, tag),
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

static bool write_out(Writer *writer, GError **error) {
    gsize size = writer->out.size;
    const char *text = writer->out.buffer.data, *encoding = writer->dialect.encoding;
    writer->out.size = 0;
    if (size == 0 || !*encoding)
        return size == 0 || skep_output_write(writer->spec.output, text, size, error);
    gsize n_converted;
    g_autofree char *encoded = g_convert(text, (gssize)size, encoding, "UTF-8", &n_converted, &size, NULL);
    if (!encoded)
        return skep_fail(error, SKEP_ERROR_DATA,
                         "A value holds the character U+%04X, which the table's encoding %s lacks",
                         g_utf8_get_char(text + n_converted), encoding);
    return skep_output_write(writer->spec.output, encoded, size, error);
}

bool skep_text_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    const SkepLayout *layout = writer->spec.layout;
    const SkepVector **columns = skep_arena_new0(batch->arena, const SkepVector *, layout->n_fields);
    Place *places = skep_arena_new0(batch->arena, Place, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        if (!vector)
            return false;
        bool takes_rest = writer->dialect.last_takes_rest && i + 1 == layout->n_fields;
        places[i] = (Place){&layout->fields[i], layout->fields[i].type, 1, ALWAYS_SPECIAL | !takes_rest};
        columns[i] = render(writer, vector, places[i].type, batch->arena);
    }
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        for (uint32_t i = 0; i < layout->n_fields; i++) {
            char end = (char)(i + 1 < layout->n_fields ? writer->dialect.separators[0] : '\n');
            if (!write_value(writer, &places[i], columns[i], row, error) || !write_byte(writer, end, error))
                return false;
        }
        if (writer->out.size >= BUFFERED_BYTES && !write_out(writer, error))
            return false;
    }
    return true;
}

bool skep_text_writer_flush(void *state, GError **error) {
    Writer *writer = state;
    bool ok = write_out(writer, error);
    skep_bytes_clear(&writer->out);
    return ok;
}

bool skep_text_writer_finish(void *state, GError **error) {
    Writer *writer = state;
    return write_blank_lines(writer, writer->dialect.n_footer_lines, error) &&
           skep_text_writer_flush(writer, error);
}

void skep_text_writer_close(void *state) {
    Writer *writer = state;
    if (writer)
        skep_bytes_clear(&writer->out);
    g_free(writer);
}
