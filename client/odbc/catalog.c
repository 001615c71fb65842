/* Turns the server's metadata results, which are JDBC's, into ODBC's columns, types and order. */
#include "client/odbc/catalog.h"

#include <fnmatch.h>

#define NAME_CHARACTERS 128
#define MAX_VARCHAR_LENGTH 65535
#define MAX_CHAR_LENGTH 255
#define NONE ((OdbcValue){.kind = ODBC_NULL})
#define ORDER(...) ((const int[]){__VA_ARGS__, 0})

static OdbcValue text(const char *string) {
    return string ? (OdbcValue){.kind = ODBC_TEXT, .bytes = string, .length = strlen(string)} : NONE;
}

static OdbcValue number(int64_t value) {
    return (OdbcValue){.kind = ODBC_WHOLE, .whole = value};
}

static OdbcValue number_if(bool condition, int64_t value) {
    return condition ? number(value) : NONE;
}

static const char *text_of(OdbcValue value) {
    return value.kind == ODBC_TEXT ? value.bytes : "";
}

static int number_of(OdbcValue value) {
    return value.kind == ODBC_WHOLE ? (int)CLAMP(value.whole, 0, INT32_MAX) : 0;
}

static bool is_given(const char *name) {
    return name && *name;
}

/* A layout lists columns: a name, or NAME:s for SMALLINT, NAME:i for INTEGER and NAME:t for long text. */
static OdbcTable *open_result(OdbcStatement *statement, const char *layout) {
    odbc_forget_statement(statement);
    g_auto(GStrv) columns = g_strsplit(layout, " ", -1);
    for (unsigned i = 0; columns[i]; i++) {
        char *colon = strchrnul(columns[i], ':');
        SkepHeading heading = {.type = SKEP_HIVE_VARCHAR, .precision = *colon ? 0 : NAME_CHARACTERS};
        if (*colon)
            heading.type = colon[1] == 's'   ? SKEP_HIVE_SMALLINT
                           : colon[1] == 'i' ? SKEP_HIVE_INT
                                             : SKEP_HIVE_STRING;
        OdbcRecord *record = odbc_descriptor_reach(&statement->ird, i + 1);
        odbc_describe_type(&statement->connection->settings.types, &heading, record);
        record->name = g_strndup(columns[i], (size_t)(colon - columns[i]));
    }
    odbc_table_init(&statement->cursor.table, statement->ird.records->len);
    return &statement->cursor.table;
}

static bool finish_result(OdbcStatement *statement, const int *order) {
    OdbcCursor *cursor = &statement->cursor;
    odbc_table_sort(&cursor->table, order);
    cursor->n_rows = odbc_table_n_rows(&cursor->table);
    return cursor->is_open = true;
}

/* Takes the first `n_columns` of the server's answer. */
static bool ask(OdbcStatement *statement, SkepInquiry inquiry, size_t n_columns, OdbcTable *answer) {
    odbc_table_init(answer, n_columns);
    if (!odbc_begin_call(statement))
        return false;
    g_autoptr(GError) error = NULL;
    g_autoptr(SkepJob) job = skep_job_inquire(statement->connection->client, &inquiry, &error);
    for (const SkepFetch *fetch; job && (fetch = skep_job_fetch(job, &error)) != NULL && fetch->n_rows;)
        for (size_t row = 0; row < fetch->n_rows; row++)
            for (size_t i = 0; i < n_columns; i++)
                odbc_table_add(answer, i < fetch->n_columns
                                           ? odbc_series_value(&fetch->columns[i], row, ODBC_TEXT)
                                           : NONE);
    return odbc_end_call(statement, statement, error);
}

static const char *keep(OdbcStatement *statement, GString *string) {
    char *kept = g_string_free(string, false);
    g_ptr_array_add(statement->handle.temporaries, kept);
    return kept;
}

/* An argument that is no pattern. The server holds names in lower case. */
static const char *identifier(OdbcStatement *statement, const char *name) {
    if (!is_given(name))
        return NULL;
    size_t length = strlen(name);
    bool is_quoted = statement->metadata_id && length > 2 && name[0] == '`' && name[length - 1] == '`';
    GString *bare = g_string_new_len(name + is_quoted, (gssize)length - (is_quoted ? 2 : 0));
    if (is_quoted)
        g_string_replace(bare, "``", "`", 0);
    return keep(statement, g_string_ascii_down(bare));
}

/* Hive makes a regular expression of a pattern without quoting it. So it is asked for any character in place
 * of an odd one, and its answer is filtered here. */
typedef struct {
    const char *for_server, *glob;
} Pattern;

static Pattern pattern_of(OdbcStatement *statement, const char *argument) {
    bool has_wildcards = !statement->metadata_id;
    const char *at = identifier(statement, argument);
    if (!at)
        return (Pattern){"%", "*"};
    GString *for_server = g_string_new(NULL), *glob = g_string_new(NULL);
    for (; *at; at++) {
        if (has_wildcards && (*at == '%' || *at == '_')) {
            g_string_append_c(for_server, *at);
            g_string_append_c(glob, *at == '%' ? '*' : '?');
            continue;
        }
        at += has_wildcards && *at == '\\' && at[1];
        bool is_ascii = (uint8_t)*at < 0x80;
        g_string_append_c(for_server, (char)(g_ascii_isalnum(*at) || !is_ascii ? *at : '_'));
        g_string_append_c(g_string_append(glob, is_ascii ? "\\" : ""), *at);
    }
    return (Pattern){keep(statement, for_server), keep(statement, glob)};
}

static bool matches(Pattern pattern, OdbcValue name) {
    return fnmatch(pattern.glob, text_of(name), FNM_CASEFOLD) == 0;
}

/* "'TABLE', 'VIEW'" or "TABLE,VIEW". */
static bool is_listed(const char *types, const char *type) {
    g_auto(GStrv) words = g_strsplit(is_given(types) ? types : "%", ",", -1);
    for (char **word = words; *word; word++)
        if (g_str_equal(g_strstrip(g_strdelimit(*word, "'", ' ')), "%") ||
            g_ascii_strcasecmp(*word, type) == 0)
            return true;
    return false;
}

static bool is_empty(const char *name) {
    return name && !*name;
}

bool odbc_list_tables(OdbcStatement *statement, OdbcName name, const char *types) {
    OdbcTable *result = open_result(statement, "TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS:t");
    Pattern schema = pattern_of(statement, name.schema), table = pattern_of(statement, name.table);
    SkepInquiry inquiry = {SKEP_INQUIRY_TABLES, .schema = schema.for_server, .name = table.for_server};
    /* An empty table name, beside one % alone, asks for what that argument may be. */
    if (is_empty(name.table) && !g_strcmp0(name.schema, SQL_ALL_SCHEMAS))
        inquiry.kind = SKEP_INQUIRY_SCHEMAS;
    else if (is_empty(name.table) && !is_given(name.schema) && !g_strcmp0(name.catalog, SQL_ALL_CATALOGS))
        return finish_result(statement, ORDER(1));
    else if (is_empty(name.table) && !is_given(name.schema) && !g_strcmp0(types, SQL_ALL_TABLE_TYPES))
        inquiry.kind = SKEP_INQUIRY_TABLE_TYPES;
    g_auto(OdbcTable) answer = {0};
    if (!ask(statement, inquiry, result->n_columns, &answer))
        return false;
    for (size_t i = 0; i < odbc_table_n_rows(&answer); i++) {
        const OdbcValue *row = odbc_table_row(&answer, i);
        if (inquiry.kind == SKEP_INQUIRY_SCHEMAS)
            odbc_table_add_row(result, (OdbcValue[]){NONE, row[0], NONE, NONE, NONE});
        else if (inquiry.kind == SKEP_INQUIRY_TABLE_TYPES)
            odbc_table_add_row(result, (OdbcValue[]){NONE, NONE, NONE, row[0], NONE});
        else if (matches(schema, row[1]) && matches(table, row[2]) && is_listed(types, text_of(row[3])))
            odbc_table_add_row(result, (OdbcValue[]){NONE, row[1], row[2], row[3], row[4]});
    }
    return finish_result(statement, ORDER(4, 2, 3));
}

/* The columns of GetColumns. */
enum {
    SCHEMA = 1,
    TABLE,
    COLUMN,
    TYPE_NAME = 5,
    SIZE,
    DIGITS = 8,
    NULLABLE = 10,
    REMARKS,
    DEFAULT,
    POSITION = 16
};

static bool has_scale(const OdbcRecord *record) {
    return (record->kind == ODBC_WHOLE && record->radix) || record->kind == ODBC_DECIMAL ||
           record->kind == ODBC_TIMESTAMP;
}

static void add_column(const OdbcTypeOptions *options, const OdbcValue *row, OdbcTable *result) {
    SkepHeading heading = {.type = odbc_find_type(text_of(row[TYPE_NAME]))};
    if (heading.type == SKEP_HIVE_DECIMAL || heading.type == SKEP_HIVE_VARCHAR ||
        heading.type == SKEP_HIVE_CHAR) {
        heading.precision = number_of(row[SIZE]);
        heading.scale = number_of(row[DIGITS]);
    }
    OdbcRecord record = {0};
    odbc_describe_type(options, &heading, &record);
    bool is_nullable = number_of(row[NULLABLE]) != SQL_NO_NULLS;
    odbc_table_add_row(
        result,
        (OdbcValue[]){NONE, row[SCHEMA], row[TABLE], row[COLUMN],
                      number(odbc_type_code(options, record.concise_type)),
                      strchr(text_of(row[TYPE_NAME]), '<') ? row[TYPE_NAME] : text(record.type_name),
                      number((int64_t)record.length), number(record.octet_length),
                      number_if(has_scale(&record), record.scale), number_if(record.radix, record.radix),
                      number(is_nullable), row[REMARKS], row[DEFAULT], number(record.type),
                      number_if(record.interval_code, record.interval_code),
                      number_if(record.kind >= ODBC_TEXT, record.octet_length), row[POSITION],
                      text(is_nullable ? "YES" : "NO")});
}

bool odbc_list_columns(OdbcStatement *statement, OdbcName name, const char *column_name) {
    OdbcTable *result = open_result(
        statement,
        "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:s TYPE_NAME:t COLUMN_SIZE:i BUFFER_LENGTH:i "
        "DECIMAL_DIGITS:s NUM_PREC_RADIX:s NULLABLE:s REMARKS:t COLUMN_DEF:t SQL_DATA_TYPE:s "
        "SQL_DATETIME_SUB:s CHAR_OCTET_LENGTH:i ORDINAL_POSITION:i IS_NULLABLE");
    Pattern schema = pattern_of(statement, name.schema), table = pattern_of(statement, name.table),
            column = pattern_of(statement, column_name);
    SkepInquiry inquiry = {SKEP_INQUIRY_COLUMNS, .schema = schema.for_server, .name = table.for_server,
                           .column = column.for_server};
    g_auto(OdbcTable) answer = {0};
    if (!ask(statement, inquiry, POSITION + 1, &answer))
        return false;
    for (size_t i = 0; i < odbc_table_n_rows(&answer); i++) {
        const OdbcValue *row = odbc_table_row(&answer, i);
        if (matches(schema, row[SCHEMA]) && matches(table, row[TABLE]) && matches(column, row[COLUMN]))
            add_column(&statement->connection->settings.types, row, result);
    }
    return finish_result(statement, ORDER(2, 3, 17));
}

/* A table whose schema is not given is in the current one. */
static bool locate(OdbcStatement *statement, OdbcName name, const char **schema, const char **table) {
    *table = identifier(statement, name.table);
    *schema = identifier(statement, name.schema);
    if (*table && !*schema)
        *schema = odbc_current_database(statement, statement->connection);
    return odbc_is_sound(statement);
}

bool odbc_list_primary_keys(OdbcStatement *statement, OdbcName name) {
    OdbcTable *result =
        open_result(statement, "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:s PK_NAME");
    SkepInquiry inquiry = {.kind = SKEP_INQUIRY_PRIMARY_KEYS};
    g_auto(OdbcTable) answer = {0};
    if (!locate(statement, name, &inquiry.schema, &inquiry.name) ||
        !ask(statement, inquiry, result->n_columns, &answer))
        return false;
    for (size_t i = 0; i < odbc_table_n_rows(&answer); i++) {
        const OdbcValue *row = odbc_table_row(&answer, i);
        odbc_table_add_row(result, (OdbcValue[]){NONE, row[1], row[2], row[3], row[4], row[5]});
    }
    return finish_result(statement, ORDER(2, 3, 5));
}

bool odbc_list_foreign_keys(OdbcStatement *statement, OdbcName parent, OdbcName child) {
    OdbcTable *result = open_result(
        statement,
        "PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME "
        "FKCOLUMN_NAME KEY_SEQ:s UPDATE_RULE:s DELETE_RULE:s FK_NAME PK_NAME DEFERRABILITY:s");
    SkepInquiry inquiry = {.kind = SKEP_INQUIRY_CROSS_REFERENCE};
    g_auto(OdbcTable) answer = {0};
    if (!locate(statement, parent, &inquiry.parent_schema, &inquiry.parent_name) ||
        !locate(statement, child, &inquiry.schema, &inquiry.name) ||
        !ask(statement, inquiry, result->n_columns, &answer))
        return false;
    /* The server's rules read as CASCADE, and nothing is enforced. */
    for (size_t i = 0; i < odbc_table_n_rows(&answer); i++) {
        const OdbcValue *row = odbc_table_row(&answer, i);
        odbc_table_add_row(result, (OdbcValue[]){NONE, row[1], row[2], row[3], NONE, row[5], row[6], row[7],
                                                 row[8], NONE, NONE, row[11], row[12], NONE});
    }
    return finish_result(statement, ORDER(2, 3, 6, 7, 12, 9));
}

/* Those that a column can be declared as; of two with one code, the first is the better. */
static const SkepHeading declarable_types[] = {
    {.type = SKEP_HIVE_BOOLEAN},
    {.type = SKEP_HIVE_TINYINT},
    {.type = SKEP_HIVE_SMALLINT},
    {.type = SKEP_HIVE_INT},
    {.type = SKEP_HIVE_BIGINT},
    {.type = SKEP_HIVE_FLOAT},
    {.type = SKEP_HIVE_DOUBLE},
    {.type = SKEP_HIVE_DECIMAL},
    {.type = SKEP_HIVE_STRING},
    {.type = SKEP_HIVE_VARCHAR, .precision = MAX_VARCHAR_LENGTH},
    {.type = SKEP_HIVE_CHAR, .precision = MAX_CHAR_LENGTH},
    {.type = SKEP_HIVE_BINARY},
    {.type = SKEP_HIVE_DATE},
    {.type = SKEP_HIVE_TIMESTAMP},
};

static bool list_types(OdbcStatement *statement, SQLSMALLINT sql_type) {
    OdbcTable *result = open_result(
        statement,
        "TYPE_NAME DATA_TYPE:s COLUMN_SIZE:i LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:s "
        "CASE_SENSITIVE:s SEARCHABLE:s UNSIGNED_ATTRIBUTE:s FIXED_PREC_SCALE:s AUTO_UNIQUE_VALUE:s "
        "LOCAL_TYPE_NAME MINIMUM_SCALE:s MAXIMUM_SCALE:s SQL_DATA_TYPE:s SQL_DATETIME_SUB:s "
        "NUM_PREC_RADIX:i INTERVAL_PRECISION:s");
    const OdbcTypeOptions *options = &statement->connection->settings.types;
    for (size_t i = 0; i < G_N_ELEMENTS(declarable_types); i++) {
        OdbcRecord record = {0};
        odbc_describe_type(options, &declarable_types[i], &record);
        if (sql_type != SQL_ALL_TYPES && odbc_modern_type(sql_type) != record.concise_type)
            continue;
        bool is_decimal = record.kind == ODBC_DECIMAL;
        odbc_table_add_row(
            result,
            (OdbcValue[]){
                text(record.type_name), number(odbc_type_code(options, record.concise_type)),
                number((int64_t)record.length), text(record.literal_prefix), text(record.literal_suffix),
                text(is_decimal                      ? "precision,scale"
                     : declarable_types[i].precision ? "length"
                                                     : NULL),
                number(SQL_NULLABLE), number(record.is_case_sensitive), number(record.searchable),
                number_if(record.radix, SQL_FALSE), number(SQL_FALSE), number_if(record.radix, SQL_FALSE),
                text(record.type_name), number_if(has_scale(&record), record.scale),
                number_if(has_scale(&record), is_decimal ? SKEP_MAX_PRECISION : record.scale),
                number(record.type), number_if(record.interval_code, record.interval_code),
                number_if(record.radix, record.radix), NONE});
    }
    return finish_result(statement, ORDER(2));
}

SQLRETURN SQLGetTypeInfo(SQLHSTMT handle, SQLSMALLINT sql_type) {
    return odbc_leave(handle, list_types(odbc_enter(handle), sql_type));
}

SQLRETURN SQLGetTypeInfoW(SQLHSTMT handle, SQLSMALLINT sql_type) __attribute__((alias("SQLGetTypeInfo")));

bool odbc_list_nothing(OdbcStatement *statement, OdbcEmptyList list) {
    static const char *const layouts[] = {
        [ODBC_STATISTICS] =
            "TABLE_CAT TABLE_SCHEM TABLE_NAME NON_UNIQUE:s INDEX_QUALIFIER INDEX_NAME TYPE:s "
            "ORDINAL_POSITION:s COLUMN_NAME ASC_OR_DESC CARDINALITY:i PAGES:i FILTER_CONDITION",
        [ODBC_SPECIAL_COLUMNS] = "SCOPE:s COLUMN_NAME DATA_TYPE:s TYPE_NAME COLUMN_SIZE:i BUFFER_LENGTH:i "
                                 "DECIMAL_DIGITS:s PSEUDO_COLUMN:s",
        [ODBC_PROCEDURES] =
            "PROCEDURE_CAT PROCEDURE_SCHEM PROCEDURE_NAME NUM_INPUT_PARAMS:i NUM_OUTPUT_PARAMS:i "
            "NUM_RESULT_SETS:i REMARKS PROCEDURE_TYPE:s",
        [ODBC_PROCEDURE_COLUMNS] =
            "PROCEDURE_CAT PROCEDURE_SCHEM PROCEDURE_NAME COLUMN_NAME COLUMN_TYPE:s DATA_TYPE:s TYPE_NAME "
            "COLUMN_SIZE:i "
            "BUFFER_LENGTH:i DECIMAL_DIGITS:s NUM_PREC_RADIX:s NULLABLE:s REMARKS COLUMN_DEF SQL_DATA_TYPE:s "
            "SQL_DATETIME_SUB:s CHAR_OCTET_LENGTH:i ORDINAL_POSITION:i IS_NULLABLE",
    };
    open_result(statement, layouts[list]);
    return finish_result(statement, ORDER(1));
}
