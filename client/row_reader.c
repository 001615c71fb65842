/* Nothing is sized by a length that the server claims: a buffer grows as the bytes arrive. Numbers are
 * swapped where they land, and texts are views of the bytes as they were sent. */
#include "client/row_reader.h"

#include "client/target.h"
#include "thrift/guard.h"

#include <string.h>

#define STEP_BYTES ((size_t)1 << 20)
#define MAX_COLUMNS 100000
#define LENGTH_BYTES sizeof(uint32_t)
#define COLUMNS_FIELD 3
#define VALUES_FIELD 1
#define NULLS_FIELD 2

typedef struct {
    GString *values, *nulls;
    GArray *texts;
    size_t n_rows;
} Store;

struct _SkepRowReader { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    HsRowSet parent;
    GArray *stores, *series;
    SkepFetch rows;
};

G_DEFINE_TYPE(SkepRowReader, skep_row_reader,
              HS_TYPE_ROW_SET) // NOLINT(performance-no-int-to-ptr): inside GLib

static const struct {
    ThriftType type;
    size_t width; /* 0 if it varies */
} layouts[] = {
    [SKEP_SERIES_BOOLS] = {T_BOOL, 1},   [SKEP_SERIES_I8] = {T_BYTE, 1},
    [SKEP_SERIES_I16] = {T_I16, 2},      [SKEP_SERIES_I32] = {T_I32, 4},
    [SKEP_SERIES_I64] = {T_I64, 8},      [SKEP_SERIES_DOUBLES] = {T_DOUBLE, 8},
    [SKEP_SERIES_TEXTS] = {T_STRING, 0}, [SKEP_SERIES_BINARIES] = {T_STRING, 0},
};

SkepRowReader *skep_row_reader_new(void) {
    return g_object_new(skep_row_reader_get_type(), NULL);
}

const SkepFetch *skep_row_reader_rows(const SkepRowReader *reader) {
    return &reader->rows;
}

static bool malformed(GError **error, const char *cause) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "Malformed rows: %s", cause);
}

/* Reads on until the buffer holds `n_bytes`. */
static bool fill(ThriftProtocol *protocol, GString *buffer, size_t n_bytes, GError **error) {
    SkepWire *wire = (SkepWire *)protocol->transport;
    if (n_bytes > buffer->len && !skep_wire_check_room(wire, n_bytes - buffer->len, error))
        return false;
    while (buffer->len < n_bytes) {
        size_t start = buffer->len, n_more = MIN(n_bytes - start, STEP_BYTES);
        if (!skep_wire_read(wire, g_string_set_size(buffer, start + n_more)->str + start, n_more, error))
            return false;
    }
    return true;
}

static void to_native(void *values, size_t n_rows, SkepSeriesKind kind) {
    uint8_t *u8 = values;
    uint16_t *u16 = values;
    uint32_t *u32 = values;
    uint64_t *u64 = values;
    if (kind == SKEP_SERIES_BOOLS)
        for (size_t i = 0; i < n_rows; i++)
            u8[i] = u8[i] != 0;
    else if (kind == SKEP_SERIES_I16)
        for (size_t i = 0; i < n_rows; i++)
            u16[i] = GUINT16_FROM_BE(u16[i]);
    else if (kind == SKEP_SERIES_I32)
        for (size_t i = 0; i < n_rows; i++)
            u32[i] = GUINT32_FROM_BE(u32[i]);
    else if (kind != SKEP_SERIES_I8)
        for (size_t i = 0; i < n_rows; i++)
            u64[i] = GUINT64_FROM_BE(u64[i]);
}

/* Nothing says where the list ends, but each text still to come has a length. So that many bytes can be read
 * at once, and a few hundred reads take the whole column. */
static bool read_texts(ThriftProtocol *protocol, Store *store, GError **error) {
    GString *bytes = store->values;
    size_t n_rows = store->n_rows, end = 0;
    if (!fill(protocol, bytes, n_rows * LENGTH_BYTES, error))
        return false;
    SkepText *texts = (SkepText *)g_array_set_size(store->texts, (guint)n_rows)->data;
    for (size_t row = 0; row < n_rows; row++) {
        uint32_t length = 0;
        if (end + LENGTH_BYTES > bytes->len &&
            !fill(protocol, bytes, end + (n_rows - row) * LENGTH_BYTES, error))
            return false;
        memcpy(&length, bytes->str + end, LENGTH_BYTES);
        texts[row].length = GUINT32_FROM_BE(length);
        end += LENGTH_BYTES + texts[row].length;
    }
    if (!fill(protocol, bytes, end, error))
        return false;
    const char *at = bytes->str;
    for (size_t row = 0; row < n_rows; row++) {
        texts[row].bytes = at + LENGTH_BYTES;
        at += LENGTH_BYTES + texts[row].length;
    }
    return true;
}

static bool read_values(ThriftProtocol *protocol, SkepSeriesKind kind, Store *store, GError **error) {
    ThriftType type = T_STOP;
    guint32 n_rows = 0;
    if (thrift_protocol_read_list_begin(protocol, &type, &n_rows, error) < 0 ||
        thrift_protocol_read_list_end(protocol, error) < 0)
        return false;
    if (n_rows > SKEP_MAX_FETCH_ROWS)
        return malformed(error, "there are more than were asked for");
    if (type != layouts[kind].type)
        return malformed(error, "a column's values are not of its type");
    store->n_rows = n_rows;
    g_string_truncate(store->values, 0);
    if (type == T_STRING)
        return read_texts(protocol, store, error);
    if (!fill(protocol, store->values, n_rows * layouts[kind].width, error))
        return false;
    to_native(store->values->str, n_rows, kind);
    return true;
}

static bool read_nulls(ThriftProtocol *protocol, Store *store, GError **error) {
    gint32 length = 0;
    return thrift_protocol_read_i32(protocol, &length, error) >= 0 &&
           fill(protocol, g_string_truncate(store->nulls, 0), (guint32)length, error);
}

typedef struct {
    ThriftType type;
    gint16 id;
} Field;

/* False at the end of the struct, and after an error. */
static bool next_field(ThriftProtocol *protocol, Field *field, GError **error) {
    return !*error &&
           thrift_protocol_read_field_begin(protocol, &(char *){NULL}, &field->type, &field->id, error) >=
               0 &&
           field->type != T_STOP;
}

/* The library can fail here without saying why. */
static void skip_field(ThriftProtocol *protocol, Field field, GError **error) {
    if (thrift_protocol_skip(protocol, field.type, error) < 0 && !*error)
        malformed(error, "a field is of no known type");
}

/* A server may leave the bitmap short. */
static const uint8_t *whole_nulls(const Store *store) {
    GString *nulls = store->nulls;
    size_t n_sent = nulls->len, n_needed = (store->n_rows + 7) / 8;
    uint8_t any = 0;
    for (size_t i = 0; i < n_sent; i++)
        any |= (uint8_t)nulls->str[i];
    if (any && n_sent < n_needed)
        memset(g_string_set_size(nulls, n_needed)->str + n_sent, 0, n_needed - n_sent);
    return any ? (const uint8_t *)nulls->str : NULL;
}

static void read_member(ThriftProtocol *protocol, SkepSeriesKind kind, Store *store, GError **error) {
    store->n_rows = 0;
    g_string_truncate(store->nulls, 0);
    for (Field field; next_field(protocol, &field, error);) {
        if (field.id == VALUES_FIELD && field.type == T_LIST)
            read_values(protocol, kind, store, error);
        else if (field.id == NULLS_FIELD && field.type == T_STRING)
            read_nulls(protocol, store, error);
        else
            skip_field(protocol, field, error);
    }
}

static bool read_column(SkepRowReader *reader, ThriftProtocol *protocol, GError **error) {
    if (reader->series->len == reader->stores->len) {
        Store fresh = {.values = g_string_new(NULL),
                       .nulls = g_string_new(NULL),
                       .texts = g_array_new(FALSE, FALSE, sizeof(SkepText))};
        g_array_append_val(reader->stores, fresh);
    }
    Store *store = &g_array_index(reader->stores, Store, reader->series->len);
    SkepSeries series = {0};
    for (Field field; next_field(protocol, &field, error);) {
        if (field.type != T_STRUCT || field.id < SKEP_SERIES_BOOLS || field.id > SKEP_SERIES_BINARIES)
            return malformed(error, "a column is of no known type");
        series.kind = (SkepSeriesKind)field.id;
        read_member(protocol, series.kind, store, error);
    }
    if (*error)
        return false;
    if (!series.kind || store->n_rows != g_array_index(reader->stores, Store, 0).n_rows)
        return malformed(error, "the columns differ in length");
    series.nulls = whole_nulls(store);
    series.values = layouts[series.kind].width ? store->values->str : store->texts->data;
    g_array_append_val(reader->series, series);
    return true;
}

static bool read_columns(SkepRowReader *reader, ThriftProtocol *protocol, GError **error) {
    ThriftType type = T_STOP;
    guint32 n_columns = 0;
    if (thrift_protocol_read_list_begin(protocol, &type, &n_columns, error) < 0)
        return false;
    if (type != T_STRUCT || n_columns > MAX_COLUMNS)
        return malformed(error, "they are not a list of at most " G_STRINGIFY(MAX_COLUMNS) " columns");
    g_array_set_size(reader->series, 0);
    for (guint32 i = 0; i < n_columns; i++)
        if (!read_column(reader, protocol, error))
            return false;
    size_t n_rows = n_columns ? g_array_index(reader->stores, Store, 0).n_rows : 0;
    reader->rows = (SkepFetch){n_rows, n_rows ? n_columns : 0, (const SkepSeries *)reader->series->data};
    return thrift_protocol_read_list_end(protocol, error) >= 0;
}

static gint32 read_row_set(ThriftStruct *object, ThriftProtocol *protocol, GError **error) {
    SkepRowReader *reader = (SkepRowReader *)object;
    GError *failure = NULL;
    reader->rows = (SkepFetch){0};
    for (Field field; next_field(protocol, &field, &failure);) {
        if (field.id == COLUMNS_FIELD && field.type == T_LIST)
            read_columns(reader, protocol, &failure);
        else
            skip_field(protocol, field, &failure);
    }
    if (!failure)
        return 0;
    reader->rows = (SkepFetch){0};
    g_propagate_error(error, failure);
    return -1;
}

static void clear_store(void *data) {
    Store *store = data;
    g_string_free(store->values, TRUE);
    g_string_free(store->nulls, TRUE);
    g_array_unref(store->texts);
}

static void finalize(GObject *object) {
    g_array_unref(SKEP_ROW_READER(object)->stores);
    g_array_unref(SKEP_ROW_READER(object)->series);
    G_OBJECT_CLASS(skep_row_reader_parent_class)->finalize(object);
}

static void skep_row_reader_init(SkepRowReader *reader) {
    reader->stores = g_array_new(FALSE, FALSE, sizeof(Store));
    g_array_set_clear_func(reader->stores, clear_store);
    reader->series = g_array_new(FALSE, FALSE, sizeof(SkepSeries));
}

static void skep_row_reader_class_init(SkepRowReaderClass *class) {
    THRIFT_STRUCT_CLASS(class)->read = read_row_set;
    G_OBJECT_CLASS(class)->finalize = finalize;
}
