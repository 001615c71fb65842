/* The embedded metastore: an SQLite file in WAL mode, synced at every commit. */
#include "storage/metastore/driver.h"

#include <sqlite3.h>

#define BUSY_TIMEOUT_MILLIS 60000

typedef struct {
    sqlite3 *database;
    GHashTable *statements; /* by text, of which there is a fixed set */
} Connection;

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

static void close_connection(void *state) {
    Connection *connection = state;
    g_hash_table_unref(connection->statements);
    sqlite3_close(connection->database);
    g_free(connection);
}

/* MySQL's function, which SQLite has only from 3.41. */
static void unhex(sqlite3_context *context, int n_arguments G_GNUC_UNUSED, sqlite3_value **arguments) {
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    if (!text)
        return;
    size_t n_bytes = strlen(text) / 2;
    uint8_t *bytes = g_malloc(n_bytes + 1);
    for (size_t i = 0; i < n_bytes; i++)
        bytes[i] = (uint8_t)(g_ascii_xdigit_value(text[2 * i]) * 16 + g_ascii_xdigit_value(text[2 * i + 1]));
    sqlite3_result_blob64(context, bytes, n_bytes, g_free);
}

static void *connect_to(const SkepCatalogOptions *options, bool create G_GNUC_UNUSED, GError **error) {
    const char *path = options->url + strlen("jdbc:sqlite:");
    if (!g_path_is_absolute(path)) {
        skep_set_error(error, SKEP_ERROR_METASTORE, SKEP_NO_POS,
                       "The metastore URL %s needs an absolute path", options->url);
        return NULL;
    }
    Connection *connection = g_new0(Connection, 1);
    connection->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    const char *pragmas =
        options->is_scratch ? "PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL"
                            : "PRAGMA page_size = 1024; PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL";
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &connection->database, flags, NULL) == SQLITE_OK &&
        sqlite3_busy_timeout(connection->database, BUSY_TIMEOUT_MILLIS) == SQLITE_OK &&
        sqlite3_create_function(connection->database, "unhex", 1, SQLITE_UTF8, NULL, unhex, NULL, NULL) ==
            SQLITE_OK &&
        sqlite3_exec(connection->database, pragmas, NULL, NULL, NULL) == SQLITE_OK)
        return connection;
    skep_set_error(error, SKEP_ERROR_METASTORE, SKEP_NO_POS, "Cannot open the metastore %s: %s", path,
                   sqlite3_errmsg(connection->database));
    close_connection(connection);
    return NULL;
}

/* SQLite's own text of a REAL has only 15 digits. */
static const char *cell_text(sqlite3_stmt *statement, int column, char buffer[G_ASCII_DTOSTR_BUF_SIZE]) {
    if (sqlite3_column_type(statement, column) == SQLITE_FLOAT)
        return g_ascii_dtostr(buffer, G_ASCII_DTOSTR_BUF_SIZE, sqlite3_column_double(statement, column));
    return (const char *)sqlite3_column_text(statement, column);
}

static bool run(void *state, const char *sql, const SkepSqlArgument *arguments, SkepArena *arena,
                SkepRows *rows, GError **error) {
    Connection *connection = state;
    sqlite3_stmt *statement = g_hash_table_lookup(connection->statements, sql);
    int status = SQLITE_OK;
    char buffer[G_ASCII_DTOSTR_BUF_SIZE];
    if (!statement) {
        status = sqlite3_prepare_v2(connection->database, sql, -1, &statement, NULL);
        if (status == SQLITE_OK)
            g_hash_table_insert(connection->statements, g_strdup(sql), statement);
    }
    for (int i = 0; status == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); i++)
        status = arguments[i].kind == SKEP_SQL_INTEGER
                     ? sqlite3_bind_int64(statement, i + 1, arguments[i].integer)
                     : sqlite3_bind_text(statement, i + 1, arguments[i].text, -1, SQLITE_STATIC);
    rows->n_columns = (uint32_t)sqlite3_column_count(statement);
    while ((status == SQLITE_OK || status == SQLITE_ROW) &&
           (status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (uint32_t i = 0; i < rows->n_columns; i++)
            skep_rows_append(rows, i, cell_text(statement, (int)i, buffer), arena);
        rows->n_rows++;
    }
    bool done = status == SQLITE_DONE || skep_fail(error, SKEP_ERROR_METASTORE, "The metastore failed: %s",
                                                   sqlite3_errmsg(connection->database));
    sqlite3_reset(statement);
    return done;
}

const SkepSqlDriver skep_sqlite_driver = {
    .name = "SQLITE",
    .begin_read = (const char *const[]){"BEGIN", NULL},
    .begin_change = (const char *const[]){"BEGIN IMMEDIATE", NULL},
    .begin_schema = (const char *const[]){"BEGIN IMMEDIATE", NULL},
    .table_count = "SELECT count(*) FROM sqlite_master WHERE name = %s",
    .index_count = "SELECT count(*) FROM sqlite_master WHERE name = %s",
    .columns = "SELECT T.name, C.name, C.type FROM sqlite_master T, pragma_table_info(T.name) C "
               "WHERE T.type = 'table' AND substr(T.name, 1, 7) <> 'sqlite_' ORDER BY T.name, C.cid",
    .connect = connect_to,
    .run = run,
    .close = close_connection,
};
