/* Each column keeps its values as they will be sent: big-endian numbers, or strings after their lengths. */
#include "thrift/row_set.h"

#include "common/value_text.h"
#include "thrift/wire.h"

/* A member of the Column union, and the type of its list's elements. */
typedef struct {
    gint16 field;
    ThriftType element;
} Member;

typedef struct {
    const SkepType *type;
    GString *values;
    GByteArray *nulls; /* a bit a row, up to the last NULL */
} Column;

struct _SkepRowSet { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    HsRowSet parent;
    GArray *columns;
    size_t n_rows, n_bytes;
};

G_DEFINE_TYPE(SkepRowSet, skep_row_set, HS_TYPE_ROW_SET) // NOLINT(performance-no-int-to-ptr): inside GLib

static Member member_of(const SkepType *type) {
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        return (Member){1, T_BOOL};
    case SKEP_TYPE_TINYINT:
        return (Member){2, T_BYTE};
    case SKEP_TYPE_SMALLINT:
        return (Member){3, T_I16};
    case SKEP_TYPE_INT:
        return (Member){4, T_I32};
    case SKEP_TYPE_BIGINT:
        return (Member){5, T_I64};
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        return (Member){6, T_DOUBLE};
    case SKEP_TYPE_BINARY:
        return (Member){8, T_STRING};
    default:
        return (Member){7, T_STRING};
    }
}

SkepRowSet *skep_row_set_new(int64_t start_row) {
    SkepRowSet *row_set = g_object_new(skep_row_set_get_type(), NULL);
    row_set->parent.start_row = start_row;
    return row_set;
}

void skep_row_set_add_column(SkepRowSet *row_set, const SkepType *type) {
    Column column = {type, g_string_new(NULL), g_byte_array_append(g_byte_array_new(), (guint8[]){0}, 1)};
    g_array_append_val(row_set->columns, column);
}

static char *extend(GString *values, size_t n_bytes) {
    return g_string_set_size(values, values->len + n_bytes)->str + values->len - n_bytes;
}

/* A NULL's slot is sent as zero. */
SKEP_INLINE void encode_numbers(char *out, const SkepVector *vector, const void *data, SkepPhys width) {
    size_t size = skep_phys_size(width);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        uint64_t value = skep_vector_is_null(vector, row) ? 0 : (uint64_t)skep_load(data, width, row);
        value = GUINT64_TO_BE(value << (64 - 8 * size));
        memcpy(out + row * size, &value, size);
    }
}

/* Hive sends the double that a float's shortest text reads as, so that 0.1 arrives as 0.1. */
static const double *widen_floats(SkepArena *arena, const SkepVector *vector) {
    double *doubles = skep_arena_array(arena, double, vector->n_rows);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        char text[SKEP_VALUE_TEXT_BYTES];
        doubles[row] = 0;
        if (!skep_vector_is_null(vector, row))
            skep_parse_double(text, skep_format_float(text, ((const double *)vector->data)[row]),
                              &doubles[row]);
    }
    return doubles;
}

static void append_numbers(Column *column, SkepArena *arena, const SkepVector *vector) {
    SkepPhys phys = column->type->phys;
    vector = skep_vector_flatten(arena, vector);
    if (skep_phys_is_integer(phys))
        vector = skep_vector_resize(arena, vector, phys);
    const void *data = column->type->kind == SKEP_TYPE_FLOAT ? widen_floats(arena, vector) : vector->data;
    char *out = extend(column->values, vector->n_rows * skep_phys_size(phys));
    SKEP_WITH_WIDTH(phys, width, encode_numbers(out, vector, data, width));
}

/* Unlike g_utf8_make_valid(), it keeps NULs, which are characters like any other here. */
static void append_as_utf8(GString *out, const char *text, size_t length) {
    const char *end = text + length, *stop = NULL;
    while (!g_utf8_validate_len(text, (gsize)(end - text), &stop)) {
        g_string_append_len(out, text, stop - text);
        g_string_append_unichar(out, *stop ? 0xFFFD : 0);
        text = stop + 1;
    }
    g_string_append_len(out, text, end - text);
}

static void put_length(char *out, size_t length) {
    uint32_t encoded = GUINT32_TO_BE((uint32_t)length);
    memcpy(out, &encoded, sizeof encoded);
}

/* Copies a string and says whether it was all ASCII. May overwrite 7 bytes past its end. */
SKEP_INLINE bool copy_string(char *out, const char *bytes, size_t length) {
    uint64_t seen = 0;
    for (size_t i = 0; i < length; i += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + i, 8);
        memcpy(out + i, &word, 8);
        seen |= length - i >= 8 ? word : GUINT64_FROM_LE(word) << (8 * (8 - (length - i)));
    }
    return !(seen & UINT64_C(0x8080808080808080));
}

/* Returns false at the first text that is not plain UTF-8. */
static bool copy_strings(GString *values, const SkepVector *vector, bool is_text) {
    const SkepString *strings = vector->data;
    size_t n_bytes = 0;
    for (uint32_t row = 0; row < vector->n_rows; row++)
        n_bytes += 4 + (skep_vector_is_null(vector, row) ? 0 : strings[row].length);
    char *out = extend(values, n_bytes + 8);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        size_t length = skep_vector_is_null(vector, row) ? 0 : strings[row].length;
        put_length(out, length);
        out += 4;
        if (!copy_string(out, skep_string_bytes(&strings[row]), length) && is_text &&
            !g_utf8_validate_len(out, length, NULL))
            return false;
        out += length;
    }
    g_string_truncate(values, values->len - 8);
    return true;
}

static void append_strings(Column *column, const SkepVector *vector) {
    GString *values = column->values;
    size_t start = values->len;
    if (copy_strings(values, vector, column->type->kind != SKEP_TYPE_BINARY))
        return;
    g_string_truncate(values, start);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        const SkepString *string = (const SkepString *)vector->data + row;
        start = values->len;
        extend(values, 4);
        if (!skep_vector_is_null(vector, row))
            append_as_utf8(values, skep_string_bytes(string), string->length);
        put_length(values->str + start, values->len - start - 4);
    }
}

static void append_nulls(GByteArray *nulls, size_t first_row, const uint64_t *valid, uint32_t n_rows) {
    for (size_t word = 0; valid && word < skep_bits_words(n_rows); word++) {
        for (uint64_t bits = ~valid[word] & skep_bits_live(word, n_rows); bits; bits &= bits - 1) {
            size_t row = first_row + word * 64 + (size_t)__builtin_ctzll(bits);
            while (nulls->len <= row / 8)
                g_byte_array_append(nulls, (guint8[]){0}, 1);
            nulls->data[row / 8] |= (guint8)(1 << row % 8);
        }
    }
}

void skep_row_set_append(SkepRowSet *row_set, const SkepBatch *batch, const SkepEnvironment *environment) {
    row_set->n_bytes = 0;
    for (guint i = 0; i < row_set->columns->len; i++) {
        Column *column = &g_array_index(row_set->columns, Column, i);
        const SkepVector *vector = batch->columns[i];
        SkepArenaMark mark = skep_arena_mark(batch->arena);
        if (member_of(column->type).element == T_STRING)
            append_strings(column, skep_format_vector(batch->arena, vector, column->type, environment));
        else
            append_numbers(column, batch->arena, vector);
        append_nulls(column->nulls, row_set->n_rows, skep_vector_validity(batch->arena, vector),
                     batch->n_rows);
        skep_arena_release(batch->arena, mark);
        row_set->n_bytes += column->values->len;
    }
    row_set->n_rows += batch->n_rows;
}

size_t skep_row_set_n_rows(const SkepRowSet *row_set) {
    return row_set->n_rows;
}

size_t skep_row_set_n_bytes(const SkepRowSet *row_set) {
    return row_set->n_bytes;
}

static void write_list_field(ThriftProtocol *protocol, gint16 field, ThriftType element, size_t n_items) {
    thrift_protocol_write_field_begin(protocol, "", T_LIST, field, NULL);
    thrift_protocol_write_list_begin(protocol, element, (guint32)n_items, NULL);
}

/* Writing to a SkepWire cannot fail, and no caller uses the count of bytes. */
static gint32 write_row_set(ThriftStruct *object, ThriftProtocol *protocol, GError **error G_GNUC_UNUSED) {
    const SkepRowSet *row_set = SKEP_ROW_SET(object);
    thrift_protocol_write_field_begin(protocol, "", T_I64, 1, NULL);
    thrift_protocol_write_i64(protocol, row_set->parent.start_row, NULL);
    write_list_field(protocol, 2, T_STRUCT, 0);
    write_list_field(protocol, 3, T_STRUCT, row_set->columns->len);
    for (guint i = 0; i < row_set->columns->len; i++) {
        const Column *column = &g_array_index(row_set->columns, Column, i);
        Member member = member_of(column->type);
        thrift_protocol_write_field_begin(protocol, "", T_STRUCT, member.field, NULL);
        write_list_field(protocol, 1, member.element, row_set->n_rows);
        skep_wire_write(SKEP_WIRE(protocol->transport), column->values->str, column->values->len);
        thrift_protocol_write_field_begin(protocol, "", T_STRING, 2, NULL);
        thrift_protocol_write_binary(protocol, column->nulls->data, column->nulls->len, NULL);
        thrift_protocol_write_field_stop(protocol, NULL); /* of the member */
        thrift_protocol_write_field_stop(protocol, NULL); /* of the union */
    }
    return thrift_protocol_write_field_stop(protocol, NULL);
}

static void clear_column(void *data) {
    Column *column = data;
    g_string_free(column->values, TRUE);
    g_byte_array_unref(column->nulls);
}

static void finalize(GObject *object) {
    g_array_unref(SKEP_ROW_SET(object)->columns);
    G_OBJECT_CLASS(skep_row_set_parent_class)->finalize(object);
}

static void skep_row_set_init(SkepRowSet *row_set) {
    row_set->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    g_array_set_clear_func(row_set->columns, clear_column);
}

static void skep_row_set_class_init(SkepRowSetClass *class) {
    THRIFT_STRUCT_CLASS(class)->write = write_row_set;
    G_OBJECT_CLASS(class)->finalize = finalize;
}
