/* Renders each column as strings, and then joins them row by row. A value that would break its row is
 * escaped, or else refused. */
#include "storage/formats/text/writer.h"

#include "common/value_text.h"
#include "storage/formats/bytes.h"
#include "storage/formats/text/dialect.h"

#define BUFFERED_BYTES ((size_t)256 << 10)

typedef struct {
    SkepWriteSpec spec;
    SkepTextDialect dialect;
    bool is_special[256];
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
    for (uint32_t i = 0; i < spec->layout->n_fields; i++) {
        const SkepField *field = &spec->layout->fields[i];
        if (skep_type_is_nested(field->type)) {
            skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                           "Writing column %s of type %s as text is not supported", field->name,
                           field->type->name);
            return NULL;
        }
    }
    g_autofree Writer *writer = g_new0(Writer, 1);
    writer->spec = *spec;
    SkepTextDialect *dialect = &writer->dialect;
    if (!skep_text_dialect_init(dialect, spec->layout, error) ||
        !write_blank_lines(writer, dialect->n_header_lines, error))
        return NULL;
    writer->is_special['\n'] = writer->is_special['\r'] = writer->is_special[(uint8_t)dialect->delimiter] =
        true;
    writer->is_special[(uint8_t)dialect->escape] |= dialect->has_escape;
    if (spec->is_verbatim && !dialect->has_escape)
        memset(writer->is_special, false, sizeof writer->is_special);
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

static bool fail_unwritable(const SkepField *field, char byte, GError **error) {
    const char *what =
        byte == '\n' || byte == '\r' ? "a line end" : "the table's delimiter or escape character";
    const char *advice = skep_type_is_text(field->type)
                             ? "declare the table with ESCAPED BY '\\\\', or store it as Parquet"
                             : "choose another delimiter, or store the table as Parquet";
    return skep_fail(error, SKEP_ERROR_DATA, "A value of column %s holds %s, which would corrupt its row: %s",
                     field->name, what, advice);
}

/* Returns the end of what it wrote. Only text is unescaped when it is read. */
static uint8_t *write_escaped(const Writer *writer, uint32_t column, const SkepString *value, uint8_t *out,
                              GError **error) {
    const SkepTextDialect *dialect = &writer->dialect;
    const SkepField *field = &writer->spec.layout->fields[column];
    bool takes_rest = dialect->last_takes_rest && column + 1 == writer->spec.layout->n_fields;
    const char *bytes = skep_string_bytes(value);
    for (uint32_t i = 0; i < value->length; i++) {
        char byte = bytes[i];
        if (writer->is_special[(uint8_t)byte] && !(takes_rest && byte == dialect->delimiter)) {
            bool is_ambiguous = byte == 'n' || byte == 'r';
            if (!dialect->has_escape || !skep_type_is_text(field->type) || is_ambiguous) {
                fail_unwritable(field, byte, error);
                return NULL;
            }
            *out++ = (uint8_t)dialect->escape;
            byte = (char)(byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte);
        }
        *out++ = (uint8_t)byte;
    }
    return out;
}

static bool write_field(Writer *writer, uint32_t column, const SkepVector *strings, uint32_t row, char end,
                        GError **error) {
    const SkepTextDialect *dialect = &writer->dialect;
    const SkepString *value = (const SkepString *)strings->data + row;
    uint8_t *start = skep_bytes_room(&writer->out, writer->spec.budget,
                                     2 * (size_t)value->length + dialect->null_length + 1, error);
    if (!start)
        return false;
    uint8_t *out;
    if (skep_vector_is_null(strings, row)) {
        out = mempcpy(start, dialect->null_text, dialect->null_length);
    } else {
        const uint8_t *bytes = (const uint8_t *)skep_string_bytes(value);
        size_t length = value->length;
        bool has_special = false;
        for (size_t i = 0; i < length; i++) {
            has_special |= writer->is_special[bytes[i]];
            start[i] = bytes[i];
        }
        out = has_special ? write_escaped(writer, column, value, start, error) : start + length;
        if (!out)
            return false;
    }
    *out++ = (uint8_t)end;
    writer->out.size += (size_t)(out - start);
    return true;
}

static bool write_out(Writer *writer, GError **error) {
    size_t size = writer->out.size;
    writer->out.size = 0;
    return size == 0 || skep_output_write(writer->spec.output, writer->out.buffer.data, size, error);
}

bool skep_text_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    const SkepLayout *layout = writer->spec.layout;
    const SkepVector **strings = skep_arena_new0(batch->arena, const SkepVector *, layout->n_fields);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        if (!vector)
            return false;
        const SkepType *type = layout->fields[i].type;
        strings[i] = skep_format_vector(batch->arena, vector, type, writer->spec.environment);
        if (type->kind == SKEP_TYPE_BINARY && writer->dialect.has_base64)
            strings[i] = encode_base64(strings[i], batch->arena);
    }
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        for (uint32_t i = 0; i < layout->n_fields; i++) {
            char end = (char)(i + 1 < layout->n_fields ? writer->dialect.delimiter : '\n');
            if (!write_field(writer, i, strings[i], row, end, error))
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
