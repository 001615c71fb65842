/* Formats a column at a time. */
#include "server/web/cells.h"

#include "common/value_text.h"

bool skep_cells_read(SkepOperation *operation, uint64_t start_row, uint64_t max_rows, SkepArena *arena,
                     SkepCells *cells, GError **error) {
    const SkepBatch *batch = skep_operation_read(operation, start_row, max_rows, arena, error);
    if (!batch)
        return false;
    *cells = (SkepCells){.n_rows = batch->n_rows, .arena = arena};
    cells->columns = skep_result_columns(skep_operation_result(operation), &cells->n_columns);
    cells->texts = skep_arena_new0(arena, const SkepVector *, cells->n_columns);
    for (uint32_t i = 0; i < cells->n_columns && cells->n_rows; i++)
        cells->texts[i] = skep_format_vector(arena, batch->columns[i], cells->columns[i].type,
                                             &skep_operation_request(operation)->environment);
    return true;
}

const char *skep_cell(const SkepCells *cells, uint32_t row, uint32_t column, size_t *length) {
    static const char digits[] = "0123456789ABCDEF";
    if (skep_vector_is_null(cells->texts[column], row))
        return NULL;
    const SkepString *string = (const SkepString *)cells->texts[column]->data + row;
    const char *bytes = skep_string_bytes(string);
    *length = string->length;
    if (cells->columns[column].type->kind != SKEP_TYPE_BINARY)
        return bytes;
    *length *= 2;
    char *text = skep_arena_buffer(cells->arena, *length);
    for (size_t i = 0; i < string->length; i++) {
        text[2 * i] = digits[(uint8_t)bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xF];
    }
    return text;
}
