/* The input is a server's reply to the client. Its first byte says to which call. Rows are read twice by one
 * reader, as a second fetch would be, and then every value is looked at. */
#include "client/calls.h"
#include "client/row_reader.h"
#include "tests/fuzz/fuzz.h"
#include "thrift/guard.h"

static void look_at(const SkepFetch *rows) {
    g_autoptr(GString) copy = g_string_new(NULL);
    for (size_t column = 0; column < rows->n_columns; column++) {
        const SkepSeries *series = &rows->columns[column];
        for (size_t row = 0; row < rows->n_rows; row++) {
            char scratch[SKEP_SERIES_TEXT_BYTES];
            if (skep_series_is_null(series, row))
                continue;
            SkepText text = skep_series_text(series, row, scratch);
            g_string_append_len(g_string_truncate(copy, 0), text.bytes, (gssize)text.length);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    /* As `replies` in seeds.py. */
    const GType types[] = {
        HS_TYPE_FETCH_REPLY,        HS_TYPE_SCHEMA_REPLY,    HS_TYPE_OPERATION_STATUS_REPLY,
        HS_TYPE_OPEN_SESSION_REPLY, HS_TYPE_OPERATION_REPLY, HS_TYPE_INFO_REPLY};
    if (n_bytes == 0 || bytes[0] >= G_N_ELEMENTS(types))
        return -1;
    g_autoptr(SkepWire) wire = skep_wire_new(NULL, n_bytes * 2);
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    g_autoptr(SkepRowReader) reader = skep_row_reader_new();
    skep_wire_load(wire, bytes + 1, n_bytes - 1);
    for (int i = 0; i < 2; i++) {
        SKEP_AUTO_STRUCT ThriftStruct *reply = g_object_new(types[bytes[0]], NULL);
        if (HS_IS_FETCH_REPLY(reply))
            g_object_set(reply, "row_set", reader, NULL);
        g_autoptr(GError) error = NULL;
        if (thrift_struct_read(reply, protocol, &error) < 0)
            break;
        look_at(skep_row_reader_rows(reader));
    }
    return 0;
}
