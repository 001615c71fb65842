/* Fetching rows into bound columns, and reading values with SQLGetData. */
#include "client/odbc/statement.h"

void odbc_close_cursor(OdbcStatement *statement) {
    OdbcCursor *cursor = &statement->cursor;
    g_clear_pointer(&cursor->job, skep_job_free);
    odbc_table_clear(&cursor->table);
    *cursor = (OdbcCursor){0};
}

SQLRETURN SQLCloseCursor(SQLHSTMT handle) {
    OdbcStatement *statement = odbc_enter(handle);
    bool was_open = statement->cursor.is_open;
    odbc_close_cursor(statement);
    return odbc_leave(handle, was_open || odbc_post(handle, "24000", "No cursor is open"));
}

SQLRETURN SQLMoreResults(SQLHSTMT handle) {
    odbc_close_cursor(odbc_enter(handle));
    ((OdbcHandle *)handle)->outcome = SQL_NO_DATA;
    return odbc_leave(handle, true);
}

static bool is_bound(const OdbcRecord *record) {
    return record->data || record->indicator || record->length_pointer;
}

SQLRETURN SQLBindCol(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT c_type, SQLPOINTER data,
                     SQLLEN capacity, SQLLEN *indicator) {
    OdbcDescriptor *ard = ((OdbcStatement *)odbc_enter(handle))->ard;
    if (number < 1 || number > INT16_MAX)
        return odbc_leave(handle, odbc_post(handle, "07009", "There is no column %u", number));
    if (data && c_type != SQL_C_DEFAULT && odbc_c_type_bytes(c_type) < 0)
        return odbc_leave(handle, odbc_post(handle, "HY003", "There is no C type %d", c_type));
    OdbcRecord *record = odbc_descriptor_reach(ard, number);
    odbc_record_set_type(record, c_type);
    record->data = data;
    record->octet_length = MAX(capacity, 0);
    record->indicator = record->length_pointer = indicator;
    while (ard->records->len && !is_bound(odbc_record(ard, ard->records->len - 1)))
        odbc_descriptor_resize(ard, ard->records->len - 1);
    return odbc_leave(handle, true);
}

SKEP_INLINE OdbcValue value_at(const OdbcStatement *statement, size_t row, size_t column) {
    const OdbcCursor *cursor = &statement->cursor;
    if (cursor->series)
        return odbc_series_value(&cursor->series[column], row, odbc_record(&statement->ird, column)->kind);
    return g_array_index(cursor->table.values, OdbcValue, row * statement->ird.records->len + column);
}

/* As binary, a number or a time is the bytes of its own C type. */
static const char *resolve_type(const OdbcRecord *column, OdbcBuffer *buffer) {
    if (buffer->type != SQL_C_DEFAULT && buffer->type != SQL_C_BINARY)
        return NULL;
    SQLSMALLINT own_type = odbc_default_c_type(column->concise_type);
    if (buffer->type == SQL_C_BINARY && odbc_c_type_bytes(own_type) == 0)
        return NULL;
    if (buffer->type == SQL_C_BINARY && buffer->capacity < odbc_c_type_bytes(own_type))
        return "22003";
    buffer->type = own_type;
    return NULL;
}

SKEP_INLINE const char *deliver(const OdbcValue *value, OdbcBuffer *buffer, OdbcBinding binding,
                                OdbcPieces *pieces) {
    if (value->kind == ODBC_NULL) {
        if (!binding.indicator)
            return "22002";
        memcpy(binding.indicator, &(SQLLEN){SQL_NULL_DATA}, sizeof(SQLLEN));
        return NULL;
    }
    buffer->data = binding.data;
    const char *state = odbc_value_store(value, buffer, pieces);
    if (state && !odbc_is_warning(state))
        return state;
    if (binding.indicator && binding.indicator != binding.length)
        memset(binding.indicator, 0, sizeof(SQLLEN));
    if (binding.length)
        memcpy(binding.length, &buffer->length, sizeof(SQLLEN));
    return state;
}

/* One call's rows. */
typedef struct {
    SQLULEN size;
    SQLUSMALLINT *statuses;
    SQLULEN *n_fetched;
    bool has_failed_row;
} Rowset;

/* Fills one column of the rowset, from row `place` of it on, with the cursor's next rows. */
static void fill_column(OdbcStatement *statement, Rowset *rowset, size_t column, size_t place,
                        size_t n_rows) {
    const OdbcDescriptor ard = *statement->ard; /* a copy, which the application's buffers cannot alias */
    const OdbcRecord record = *odbc_record(&ard, column);
    OdbcBuffer buffer = {record.concise_type, record.precision, record.scale,
                         .capacity = record.octet_length};
    const char *type_state = resolve_type(odbc_record(&statement->ird, column), &buffer);
    size_t n_bytes = odbc_element_bytes(
        &record, (SQLSMALLINT)(record.concise_type == SQL_C_BINARY ? SQL_C_BINARY : buffer.type));
    SQL_INTERVAL_STRUCT unwanted; /* for a column that is bound only for its lengths */
    buffer.capacity = record.data ? buffer.capacity : 0;
    for (size_t i = 0; i < n_rows; i++) {
        OdbcValue value = value_at(statement, statement->cursor.next_row + i, column);
        OdbcBinding binding = odbc_binding(&ard, &record, place + i, n_bytes);
        binding.data = binding.data ? binding.data : &unwanted;
        OdbcPieces pieces = {.converted = statement->pieces.converted};
        const char *state = type_state ? type_state : deliver(&value, &buffer, binding, &pieces);
        if (G_LIKELY(!state) || !record.data)
            continue;
        bool is_warning = odbc_post_at(statement, state, (SQLLEN)(place + i + 1), (SQLINTEGER)column + 1);
        rowset->has_failed_row |= !is_warning;
        if (rowset->statuses && rowset->statuses[place + i] != SQL_ROW_ERROR)
            rowset->statuses[place + i] = is_warning ? SQL_ROW_SUCCESS_WITH_INFO : SQL_ROW_ERROR;
    }
}

static bool refill(OdbcStatement *statement) {
    OdbcCursor *cursor = &statement->cursor;
    cursor->is_at_end = !cursor->job;
    if (cursor->is_at_end)
        return true;
    g_autoptr(GError) error = NULL;
    if (!odbc_begin_call(statement))
        return false;
    const SkepFetch *fetch = skep_job_fetch(cursor->job, &error);
    cursor->series = fetch ? fetch->columns : NULL;
    cursor->n_rows = fetch ? fetch->n_rows : 0;
    cursor->next_row = 0;
    cursor->is_at_end = fetch && !fetch->n_rows;
    return odbc_end_call(statement, statement, error);
}

/* A rowset is filled a column at a time, in as many rows as stay in the cache. */
#define ROWS_AT_ONCE 256

static bool fetch_rowset(OdbcStatement *statement, SQLSMALLINT orientation, Rowset rowset) {
    OdbcCursor *cursor = &statement->cursor;
    const OdbcDescriptor *ard = statement->ard;
    if (!cursor->is_open)
        return odbc_post(statement, "24000", "No cursor is open");
    if (orientation != SQL_FETCH_NEXT)
        return odbc_post(statement, "HY106", "Cursors are forward-only");
    for (guint column = statement->ird.records->len; column < ard->records->len; column++)
        if (is_bound(odbc_record(ard, column)))
            return odbc_post(statement, "07009", "Column %u is bound, and the result has fewer", column + 1);
    size_t n_wanted = rowset.size, n_filled = 0;
    if (statement->max_rows)
        n_wanted = MIN(n_wanted, statement->max_rows - MIN(statement->max_rows, cursor->n_delivered));
    cursor->n_in_rowset = cursor->piece_column = 0;
    while (n_filled < n_wanted && !cursor->is_at_end) {
        if (cursor->next_row == cursor->n_rows && !refill(statement))
            return false;
        size_t n_rows = MIN(MIN(n_wanted - n_filled, ROWS_AT_ONCE), cursor->n_rows - cursor->next_row);
        for (size_t i = 0; rowset.statuses && i < n_rows; i++)
            rowset.statuses[n_filled + i] = SQL_ROW_SUCCESS;
        for (guint column = 0; column < ard->records->len && statement->retrieve_data; column++)
            if (is_bound(odbc_record(ard, column)))
                fill_column(statement, &rowset, column, n_filled, n_rows);
        cursor->next_row += n_rows;
        n_filled += n_rows;
    }
    cursor->n_in_rowset = n_filled;
    cursor->n_delivered += n_filled;
    for (size_t i = n_filled; rowset.statuses && i < rowset.size; i++)
        rowset.statuses[i] = SQL_ROW_NOROW;
    if (rowset.n_fetched)
        *rowset.n_fetched = n_filled;
    if (n_filled == 0)
        statement->handle.outcome = SQL_NO_DATA;
    /* Without a status array, nothing else would tell the application which rows to distrust. */
    return !rowset.has_failed_row || (n_filled > 1 && rowset.statuses);
}

static bool fetch(OdbcStatement *statement, SQLSMALLINT orientation) {
    return fetch_rowset(
        statement, orientation,
        (Rowset){statement->ard->array_size, statement->ird.statuses, statement->ird.n_processed, false});
}

SQLRETURN SQLFetch(SQLHSTMT handle) {
    return odbc_leave(handle, fetch(odbc_enter(handle), SQL_FETCH_NEXT));
}

SQLRETURN SQLFetchScroll(SQLHSTMT handle, SQLSMALLINT orientation, SQLLEN offset G_GNUC_UNUSED) {
    return odbc_leave(handle, fetch(odbc_enter(handle), orientation));
}

SQLRETURN SQLExtendedFetch(SQLHSTMT handle, SQLUSMALLINT orientation, SQLLEN offset G_GNUC_UNUSED,
                           SQLULEN *n_fetched, SQLUSMALLINT *statuses) {
    OdbcStatement *statement = odbc_enter(handle);
    Rowset rowset = {statement->old_rowset_size, statuses, n_fetched, false};
    return odbc_leave(handle, fetch_rowset(statement, (SQLSMALLINT)orientation, rowset));
}

static bool get_data(OdbcStatement *statement, unsigned number, OdbcBuffer *buffer, SQLLEN *indicator) {
    OdbcCursor *cursor = &statement->cursor;
    if (cursor->n_in_rowset != 1 || !cursor->next_row)
        return cursor->n_in_rowset ? odbc_post(statement, "HYC00", "SQLGetData needs a rowset of one row")
                                   : odbc_post(statement, "24000", "The cursor is not on a row");
    if (number < 1 || number > statement->ird.records->len ||
        (buffer->type == SQL_ARD_TYPE && number > statement->ard->records->len))
        return odbc_post(statement, "07009", "There is no column %u", number);
    if (buffer->type == SQL_ARD_TYPE) {
        const OdbcRecord *record = odbc_record(statement->ard, number - 1);
        buffer->type = record->concise_type;
        buffer->precision = record->precision;
        buffer->scale = record->scale;
    }
    if (cursor->piece_column != number) {
        cursor->piece_column = number;
        statement->pieces.n_given_bytes = 0;
        statement->pieces.is_converted = false;
    } else if (cursor->is_piece_last) {
        statement->handle.outcome = SQL_NO_DATA;
        return true;
    }
    OdbcValue value = value_at(statement, cursor->next_row - 1, number - 1);
    const char *state = resolve_type(odbc_record(&statement->ird, number - 1), buffer);
    if (!buffer->data && (buffer->capacity || odbc_c_type_bytes(buffer->type)))
        state = "HY009";
    if (!state)
        state =
            deliver(&value, buffer, (OdbcBinding){buffer->data, indicator, indicator}, &statement->pieces);
    cursor->is_piece_last = !state || g_str_equal(state, "01S07");
    if (state && statement->pieces.n_given_bytes == 0) /* the next call may ask for another type */
        statement->pieces.is_converted = false;
    return !state || odbc_post_at(statement, state, 1, (SQLINTEGER)number);
}

SQLRETURN SQLGetData(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT c_type, SQLPOINTER data,
                     SQLLEN capacity, SQLLEN *indicator) {
    OdbcBuffer buffer = {.type = c_type, .data = data, .capacity = MAX(capacity, 0)};
    return odbc_leave(handle, get_data(odbc_enter(handle), number, &buffer, indicator));
}
