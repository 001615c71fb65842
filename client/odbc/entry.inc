/* The includer defines CHARACTER, ENTRY(name), and the encodings of text whose length is IN_CHARACTERS and
 * IN_BYTES. */

#define TAKE(text, length) odbc_take_text(handle, IN_CHARACTERS, text, length)
#define TEXT_OUT(buffer, capacity, n_out)                                                                    \
    ((OdbcOut){IN_CHARACTERS, buffer, capacity, .short_length = (n_out)})
/* The arguments that name a table, and their OdbcName. */
#define NAME_ARGUMENTS(x)                                                                                    \
    CHARACTER *x##_catalog, SQLSMALLINT x##_n_catalog, CHARACTER *x##_schema, SQLSMALLINT x##_n_schema,      \
        CHARACTER *x##_table, SQLSMALLINT x##_n_table
#define TAKE_NAME(x)                                                                                         \
    ((OdbcName){TAKE(x##_catalog, x##_n_catalog), TAKE(x##_schema, x##_n_schema),                            \
                TAKE(x##_table, x##_n_table)})

SQLRETURN ENTRY(SQLConnect)(SQLHDBC handle, CHARACTER *source, SQLSMALLINT n_source, CHARACTER *user,
                            SQLSMALLINT n_user, CHARACTER *password, SQLSMALLINT n_password) {
    odbc_enter(handle);
    const char *texts[] = {TAKE(source, n_source), TAKE(user, n_user), TAKE(password, n_password)};
    return odbc_leave(handle,
                      odbc_is_sound(handle) && odbc_connect_to_source(handle, texts[0], texts[1], texts[2]));
}

/* It never prompts, so the string is complete as it came. */
SQLRETURN ENTRY(SQLDriverConnect)(SQLHDBC handle, SQLHWND window G_GNUC_UNUSED, CHARACTER *in,
                                  SQLSMALLINT n_in, CHARACTER *out, SQLSMALLINT capacity, SQLSMALLINT *n_out,
                                  SQLUSMALLINT completion G_GNUC_UNUSED) {
    odbc_enter(handle);
    const char *text = TAKE(in ? (void *)in : "", in ? n_in : 0);
    return odbc_leave(handle, text && odbc_connect(handle, text) &&
                                  odbc_give_text(handle, TEXT_OUT(out, capacity, n_out), text));
}

SQLRETURN ENTRY(SQLGetInfo)(SQLHDBC handle, SQLUSMALLINT id, SQLPOINTER value, SQLSMALLINT capacity,
                            SQLSMALLINT *length) {
    OdbcOut out = {IN_BYTES, value, capacity, .short_length = length};
    return odbc_leave(handle, odbc_get_info(odbc_enter(handle), id, out));
}

SQLRETURN ENTRY(SQLGetConnectAttr)(SQLHDBC handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                                   SQLINTEGER *length) {
    OdbcOut out = {IN_BYTES, value, capacity, .length = length};
    return odbc_leave(handle, odbc_get_connection_attribute(odbc_enter(handle), id, out));
}

SQLRETURN ENTRY(SQLSetConnectAttr)(SQLHDBC handle, SQLINTEGER id, SQLPOINTER value,
                                   SQLINTEGER length G_GNUC_UNUSED) {
    return odbc_leave(handle, odbc_set_connection_attribute(odbc_enter(handle), id, value));
}

SQLRETURN ENTRY(SQLNativeSql)(SQLHDBC handle, CHARACTER *in, SQLINTEGER n_in, CHARACTER *out,
                              SQLINTEGER capacity, SQLINTEGER *n_out) {
    odbc_enter(handle);
    const char *text = TAKE(in, n_in);
    return odbc_leave(
        handle, odbc_is_sound(handle) &&
                    give_native_sql(handle, text, (OdbcOut){IN_CHARACTERS, out, capacity, .length = n_out}));
}

SQLRETURN ENTRY(SQLGetStmtAttr)(SQLHSTMT handle, SQLINTEGER id, SQLPOINTER value, SQLINTEGER capacity,
                                SQLINTEGER *length) {
    OdbcOut out = {IN_BYTES, value, capacity, .length = length};
    return odbc_leave(handle, odbc_get_statement_attribute(odbc_enter(handle), id, out));
}

SQLRETURN ENTRY(SQLSetStmtAttr)(SQLHSTMT handle, SQLINTEGER id, SQLPOINTER value,
                                SQLINTEGER length G_GNUC_UNUSED) {
    return odbc_leave(handle, odbc_set_statement_attribute(odbc_enter(handle), id, value));
}

SQLRETURN ENTRY(SQLPrepare)(SQLHSTMT handle, CHARACTER *sql, SQLINTEGER length) {
    odbc_enter(handle);
    const char *text = TAKE(sql, length);
    return odbc_leave(handle, odbc_is_sound(handle) && odbc_prepare(handle, text));
}

SQLRETURN ENTRY(SQLExecDirect)(SQLHSTMT handle, CHARACTER *sql, SQLINTEGER length) {
    odbc_enter(handle);
    const char *text = TAKE(sql, length);
    return odbc_leave(handle, odbc_is_sound(handle) && odbc_prepare(handle, text) && odbc_execute(handle));
}

SQLRETURN ENTRY(SQLGetCursorName)(SQLHSTMT handle, CHARACTER *name, SQLSMALLINT capacity,
                                  SQLSMALLINT *length) {
    const OdbcStatement *statement = odbc_enter(handle);
    return odbc_leave(handle,
                      odbc_give_text(handle, TEXT_OUT(name, capacity, length), statement->cursor_name));
}

SQLRETURN ENTRY(SQLSetCursorName)(SQLHSTMT handle, CHARACTER *name, SQLSMALLINT length) {
    odbc_enter(handle);
    return odbc_leave(handle, set_cursor_name(handle, TAKE(name, length)));
}

SQLRETURN ENTRY(SQLDescribeCol)(SQLHSTMT handle, SQLUSMALLINT column, CHARACTER *name, SQLSMALLINT capacity,
                                SQLSMALLINT *length, SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *digits,
                                SQLSMALLINT *nullable) {
    OdbcStatement *statement = odbc_enter(handle);
    if (!give_column_attribute(statement, column, SQL_DESC_NAME, TEXT_OUT(name, capacity, length), NULL))
        return odbc_leave(handle, false);
    odbc_give_description(odbc_record(&statement->ird, column - 1U), type, size, digits, nullable);
    return odbc_leave(handle, true);
}

SQLRETURN ENTRY(SQLColAttribute)(SQLHSTMT handle, SQLUSMALLINT column, SQLUSMALLINT id, SQLPOINTER text,
                                 SQLSMALLINT capacity, SQLSMALLINT *length, SQLLEN *number) {
    OdbcOut out = {IN_BYTES, text, capacity, .short_length = length};
    return odbc_leave(handle, give_column_attribute(odbc_enter(handle), column, id, out, number));
}

SQLRETURN ENTRY(SQLGetDescField)(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT id, SQLPOINTER value,
                                 SQLINTEGER capacity, SQLINTEGER *length) {
    OdbcOut out = {IN_BYTES, value, capacity, .length = length};
    return odbc_leave(handle, odbc_get_descriptor_field(odbc_enter(handle), number, id, out));
}

SQLRETURN ENTRY(SQLSetDescField)(SQLHDESC handle, SQLSMALLINT number, SQLSMALLINT id, SQLPOINTER value,
                                 SQLINTEGER length) {
    odbc_enter(handle);
    if (id == SQL_DESC_NAME)
        value = (char *)odbc_take_text(handle, IN_BYTES, value, length);
    return odbc_leave(handle,
                      odbc_is_sound(handle) && odbc_descriptor_write(handle, handle, number, id, value));
}

SQLRETURN ENTRY(SQLGetDescRec)(SQLHDESC handle, SQLSMALLINT number, CHARACTER *name, SQLSMALLINT capacity,
                               SQLSMALLINT *length, SQLSMALLINT *type, SQLSMALLINT *subtype,
                               SQLLEN *octet_length, SQLSMALLINT *precision, SQLSMALLINT *scale,
                               SQLSMALLINT *nullable) {
    OdbcRecord record = {0};
    bool is_ok =
        odbc_get_descriptor_record(odbc_enter(handle), number, TEXT_OUT(name, capacity, length), &record);
    odbc_give_description(&record, NULL, NULL, scale, nullable);
    odbc_give_number((OdbcOut){.buffer = type}, ODBC_SHORT, record.type);
    odbc_give_number((OdbcOut){.buffer = subtype}, ODBC_SHORT, record.interval_code);
    odbc_give_number((OdbcOut){.buffer = octet_length}, ODBC_LENGTH, record.octet_length);
    odbc_give_number((OdbcOut){.buffer = precision}, ODBC_SHORT, record.precision);
    return odbc_leave(handle, is_ok);
}

SQLRETURN ENTRY(SQLGetDiagRec)(SQLSMALLINT type G_GNUC_UNUSED, SQLHANDLE handle, SQLSMALLINT number,
                               CHARACTER *state, SQLINTEGER *native, CHARACTER *message, SQLSMALLINT capacity,
                               SQLSMALLINT *length) {
    return give_diagnostic(handle, number, TEXT_OUT(state, SQL_SQLSTATE_SIZE + 1, NULL), native,
                           TEXT_OUT(message, capacity, length));
}

SQLRETURN ENTRY(SQLGetDiagField)(SQLSMALLINT type G_GNUC_UNUSED, SQLHANDLE handle, SQLSMALLINT number,
                                 SQLSMALLINT id, SQLPOINTER value, SQLSMALLINT capacity,
                                 SQLSMALLINT *length) {
    return give_diagnostic_field(handle, number, id,
                                 (OdbcOut){IN_BYTES, value, capacity, .short_length = length});
}

SQLRETURN ENTRY(SQLTables)(SQLHSTMT handle, NAME_ARGUMENTS(the), CHARACTER *types, SQLSMALLINT n_types) {
    odbc_enter(handle);
    OdbcName name = TAKE_NAME(the);
    const char *type_list = TAKE(types, n_types);
    return odbc_leave(handle, odbc_is_sound(handle) && odbc_list_tables(handle, name, type_list));
}

SQLRETURN ENTRY(SQLColumns)(SQLHSTMT handle, NAME_ARGUMENTS(the), CHARACTER *column, SQLSMALLINT n_column) {
    odbc_enter(handle);
    OdbcName name = TAKE_NAME(the);
    const char *column_name = TAKE(column, n_column);
    return odbc_leave(handle, odbc_is_sound(handle) && odbc_list_columns(handle, name, column_name));
}

SQLRETURN ENTRY(SQLPrimaryKeys)(SQLHSTMT handle, NAME_ARGUMENTS(the)) {
    odbc_enter(handle);
    OdbcName name = TAKE_NAME(the);
    return odbc_leave(handle, odbc_is_sound(handle) && odbc_list_primary_keys(handle, name));
}

SQLRETURN ENTRY(SQLForeignKeys)(SQLHSTMT handle, NAME_ARGUMENTS(parent), NAME_ARGUMENTS(child)) {
    odbc_enter(handle);
    OdbcName parent = TAKE_NAME(parent), child = TAKE_NAME(child);
    return odbc_leave(handle, odbc_is_sound(handle) && odbc_list_foreign_keys(handle, parent, child));
}

/* What is asked about makes no difference to these four. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

SQLRETURN ENTRY(SQLStatistics)(SQLHSTMT handle, NAME_ARGUMENTS(the), SQLUSMALLINT unique,
                               SQLUSMALLINT accuracy) {
    return odbc_leave(handle, odbc_list_nothing(odbc_enter(handle), ODBC_STATISTICS));
}

SQLRETURN ENTRY(SQLSpecialColumns)(SQLHSTMT handle, SQLUSMALLINT kind, NAME_ARGUMENTS(the),
                                   SQLUSMALLINT scope, SQLUSMALLINT nullable) {
    return odbc_leave(handle, odbc_list_nothing(odbc_enter(handle), ODBC_SPECIAL_COLUMNS));
}

SQLRETURN ENTRY(SQLProcedures)(SQLHSTMT handle, NAME_ARGUMENTS(the)) {
    return odbc_leave(handle, odbc_list_nothing(odbc_enter(handle), ODBC_PROCEDURES));
}

SQLRETURN ENTRY(SQLProcedureColumns)(SQLHSTMT handle, NAME_ARGUMENTS(the), CHARACTER *column,
                                     SQLSMALLINT n_column) {
    return odbc_leave(handle, odbc_list_nothing(odbc_enter(handle), ODBC_PROCEDURE_COLUMNS));
}

#pragma GCC diagnostic pop

#undef TAKE
#undef TEXT_OUT
#undef NAME_ARGUMENTS
#undef TAKE_NAME
#undef CHARACTER
#undef ENTRY
#undef IN_CHARACTERS
#undef IN_BYTES
