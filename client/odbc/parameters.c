/* Binding parameters, taking their values at execution, and putting them in the statement's text. */
#include "client/odbc/statement.h"

#include <stdlib.h>

/* A server takes no larger request unless it is told to. */
#define MAX_LATE_BYTES (1 << 30)

static bool bind_parameter(OdbcStatement *statement, SQLUSMALLINT number, SQLSMALLINT direction,
                           const OdbcRecord *buffer, const OdbcRecord *parameter) {
    if (number < 1 || number > INT16_MAX)
        return odbc_post(statement, "07009", "There is no parameter %u", number);
    /* Applications that call no procedure still say INPUT_OUTPUT. */
    if (direction != SQL_PARAM_INPUT && direction != SQL_PARAM_INPUT_OUTPUT)
        return odbc_post(statement, "HY105", "Parameters are only for input");
    if (buffer->concise_type != SQL_C_DEFAULT && odbc_c_type_bytes(buffer->concise_type) < 0)
        return odbc_post(statement, "HY003", "There is no C type %d", buffer->concise_type);
    if (!odbc_default_c_type(parameter->concise_type))
        return odbc_post(statement, "HY004", "There is no SQL type %d", parameter->concise_type);
    OdbcRecord *records[] = {odbc_descriptor_reach(statement->apd, number),
                             odbc_descriptor_reach(&statement->ipd, number)};
    for (int i = 0; i < 2; i++) {
        g_free(records[i]->name);
        *records[i] = i ? *parameter : *buffer;
    }
    return true;
}

SQLRETURN SQLBindParameter(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT direction, SQLSMALLINT c_type,
                           SQLSMALLINT sql_type, SQLULEN size, SQLSMALLINT digits, SQLPOINTER data,
                           SQLLEN capacity, SQLLEN *indicator) {
    OdbcRecord buffer = {
        .data = data, .octet_length = capacity, .indicator = indicator, .length_pointer = indicator};
    OdbcRecord parameter = {.parameter_type = SQL_PARAM_INPUT, .nullable = SQL_NULLABLE, .length = size};
    odbc_record_set_type(&buffer, c_type);
    odbc_record_set_type(&parameter, sql_type);
    parameter.precision =
        (SQLSMALLINT)(parameter.type == SQL_DATETIME ? (SQLULEN)digits : MIN(size, INT16_MAX));
    parameter.scale = digits;
    return odbc_leave(handle, bind_parameter(odbc_enter(handle), number, direction, &buffer, &parameter));
}

SQLRETURN SQLNumParams(SQLHSTMT handle, SQLSMALLINT *n_parameters) {
    const OdbcSql *sql = ((OdbcStatement *)odbc_enter(handle))->sql;
    return odbc_leave(
        handle, odbc_give_number((OdbcOut){.buffer = n_parameters}, ODBC_SHORT, sql ? sql->n_parameters : 0));
}

static SQLSMALLINT c_type_of(const OdbcStatement *statement, unsigned parameter) {
    SQLSMALLINT c_type = odbc_record(statement->apd, parameter)->concise_type;
    if (c_type == SQL_C_DEFAULT)
        return odbc_default_c_type(odbc_record(&statement->ipd, parameter)->concise_type);
    return c_type;
}

typedef struct {
    void *data;
    SQLLEN indicator, length;
} Argument;

static Argument argument_of(const OdbcStatement *statement, size_t row, unsigned parameter) {
    const OdbcRecord *record = odbc_record(statement->apd, parameter);
    size_t n_bytes = odbc_element_bytes(record, c_type_of(statement, parameter));
    OdbcBinding binding = odbc_binding(statement->apd, record, row, n_bytes);
    Argument argument = {.data = binding.data, .length = SQL_NTS};
    if (binding.indicator)
        memcpy(&argument.indicator, binding.indicator, sizeof(SQLLEN));
    if (binding.length)
        memcpy(&argument.length, binding.length, sizeof(SQLLEN));
    return argument;
}

static bool comes_late(Argument argument) {
    return argument.indicator != SQL_NULL_DATA &&
           (argument.length == SQL_DATA_AT_EXEC || argument.length <= SQL_LEN_DATA_AT_EXEC_OFFSET);
}

bool odbc_is_row_ignored(const OdbcStatement *statement, size_t row) {
    return statement->sql->n_parameters && statement->apd->statuses &&
           statement->apd->statuses[row] == SQL_PARAM_IGNORE;
}

void odbc_forget_late_values(OdbcStatement *statement) {
    g_array_set_size(statement->late_values, 0);
    statement->n_late_asked = 0;
    statement->awaits_data = false;
}

bool odbc_check_parameters(OdbcStatement *statement) {
    unsigned n_parameters = statement->sql->n_parameters;
    odbc_forget_late_values(statement);
    for (unsigned i = 0; i < n_parameters; i++) {
        const OdbcRecord *record = i < statement->apd->records->len ? odbc_record(statement->apd, i) : NULL;
        if (!record || i >= statement->ipd.records->len ||
            !(record->data || record->indicator || record->length_pointer))
            return odbc_post(statement, "07002", "Parameter %u is not bound", i + 1);
    }
    for (size_t row = 0; n_parameters && row < statement->apd->array_size; row++)
        for (unsigned i = 0; i < n_parameters && !odbc_is_row_ignored(statement, row); i++)
            if (comes_late(argument_of(statement, row, i)))
                g_array_append_val(statement->late_values, ((OdbcLateValue){.row = row, .parameter = i}));
    return true;
}

bool odbc_ask_late_value(OdbcStatement *statement, void **token) {
    if (statement->n_late_asked == statement->late_values->len)
        return false;
    const OdbcLateValue *late =
        &g_array_index(statement->late_values, OdbcLateValue, statement->n_late_asked++);
    if (token)
        *token = argument_of(statement, late->row, late->parameter).data;
    if (statement->ipd.n_processed)
        *statement->ipd.n_processed = late->row + 1;
    statement->handle.outcome = SQL_NEED_DATA;
    return true;
}

static bool put_data(OdbcStatement *statement, const void *data, SQLLEN length) {
    if (!statement->n_late_asked)
        return odbc_post(statement, "HY010", "No parameter awaits data");
    OdbcLateValue *late = &g_array_index(statement->late_values, OdbcLateValue, statement->n_late_asked - 1);
    SQLSMALLINT c_type = c_type_of(statement, late->parameter);
    int n_fixed_bytes = odbc_c_type_bytes(c_type);
    if (late->is_null || (late->bytes && length == SQL_NULL_DATA))
        return odbc_post(statement, "HY020", "A NULL cannot be part of a value");
    if (late->bytes && n_fixed_bytes)
        return odbc_post(statement, "HY019", "Only text and binary values may come in pieces");
    late->is_null = length == SQL_NULL_DATA;
    if (late->is_null)
        return true;
    if (!data && (length || n_fixed_bytes))
        return odbc_post(statement, "HY009", "The data is a null pointer");
    if (n_fixed_bytes)
        length = n_fixed_bytes;
    else if (length == SQL_NTS)
        length = (SQLLEN)(c_type == SQL_C_WCHAR ? odbc_wide_length(data) * sizeof(SQLWCHAR) : strlen(data));
    late->bytes = late->bytes ? late->bytes : g_string_new(NULL);
    if (length < 0 || (size_t)length > MAX_LATE_BYTES - late->bytes->len)
        return odbc_post(statement, "HY090", "A value has from 0 to %d bytes", MAX_LATE_BYTES);
    g_string_append_len(late->bytes, data, length);
    return true;
}

SQLRETURN SQLPutData(SQLHSTMT handle, SQLPOINTER data, SQLLEN length) {
    bool is_ok = put_data(odbc_enter(handle), data, length);
    if (!is_ok)
        odbc_forget_late_values(handle);
    return odbc_leave(handle, is_ok);
}

static int compare_late_values(const void *any_a, const void *any_b) {
    const OdbcLateValue *a = any_a, *b = any_b;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row) : (int)a->parameter - (int)b->parameter;
}

static const char *load(const OdbcStatement *statement, size_t row, unsigned parameter, GString *scratch,
                        OdbcValue *value) {
    Argument argument = argument_of(statement, row, parameter);
    SQLSMALLINT c_type = c_type_of(statement, parameter);
    const GArray *all = statement->late_values;
    const OdbcLateValue *late = all->len ? bsearch(&(OdbcLateValue){.row = row, .parameter = parameter},
                                                   all->data, all->len, sizeof *late, compare_late_values)
                                         : NULL;
    /* Text for which no piece came is empty. */
    if (late && late->bytes)
        argument = (Argument){.data = late->bytes->str, .length = (SQLLEN)late->bytes->len};
    else if (late)
        argument = (Argument){.data = "",
                              .indicator = late->is_null || odbc_c_type_bytes(c_type) ? SQL_NULL_DATA : 0};
    *value = (OdbcValue){.kind = ODBC_NULL};
    if (argument.indicator == SQL_NULL_DATA)
        return NULL;
    if (argument.indicator == SQL_DEFAULT_PARAM)
        return "07S01";
    if (!argument.data && (argument.length || odbc_c_type_bytes(c_type)))
        return "HY009";
    return odbc_value_load(c_type, argument.data ? argument.data : "", argument.length, scratch, value);
}

/* Spaces keep a literal from joining its neighbours, as -1 would to make a comment of 2-?. */
bool odbc_splice_row(OdbcStatement *statement, size_t row, size_t offset, GString *out) {
    const OdbcSql *sql = statement->sql;
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (guint i = 0; i < sql->markers->len; i++) {
        const OdbcMarker *marker = &g_array_index(sql->markers, OdbcMarker, i);
        g_string_append_len(out, sql->text->str + offset, (gssize)(marker->offset - offset));
        size_t start = g_string_append_c(out, ' ')->len;
        OdbcValue value;
        const char *state = load(statement, row, marker->parameter, scratch, &value);
        if (!state)
            state =
                odbc_value_quote(&value, odbc_record(&statement->ipd, marker->parameter)->concise_type, out);
        if (!state && marker->like_escape && out->str[start] == '\'' &&
            !odbc_rewrite_like_pattern(out, start, marker->like_escape))
            state = "22025";
        if (state && !odbc_post_at(statement, state, (SQLLEN)row + 1, (SQLINTEGER)marker->parameter + 1))
            return false;
        g_string_append_c(out, ' ');
        offset = marker->offset + 1;
    }
    g_string_append(out, sql->text->str + offset);
    return true;
}

void odbc_splice_nulls(const OdbcStatement *statement, size_t end, GString *out) {
    const OdbcSql *sql = statement->sql;
    size_t offset = 0;
    for (guint i = 0; i < sql->markers->len && g_array_index(sql->markers, OdbcMarker, i).offset < end; i++) {
        const OdbcMarker *marker = &g_array_index(sql->markers, OdbcMarker, i);
        g_string_append_len(out, sql->text->str + offset, (gssize)(marker->offset - offset));
        bool is_bound = marker->parameter < statement->ipd.records->len;
        const char *type =
            is_bound ? odbc_hive_type(odbc_record(&statement->ipd, marker->parameter)->concise_type) : NULL;
        if (type && !marker->is_count)
            g_string_append_printf(out, " CAST(NULL AS %s) ", type);
        else
            g_string_append(out, marker->is_count ? " 0 " : " NULL ");
        offset = marker->offset + 1;
    }
    g_string_append_len(out, sql->text->str + offset, (gssize)(end - offset));
}
