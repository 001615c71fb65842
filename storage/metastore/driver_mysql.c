/* A metastore in MySQL or MariaDB, through Connector/C's text protocol: one round trip for a statement. */
#include "storage/metastore/driver.h"

#include <mysql.h>

#define DEFAULT_PORT 3306
#define REQUIRING_MODES "|required|trust|"
#define VERIFYING_MODES "|verify_ca|verify_identity|verify-ca|verify-full|"
static const unsigned connect_timeout_seconds = 10, answer_timeout_seconds = 120;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL, mysql_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)

/* Whether a parameter of the URL is one of `values`, which are in lower case between bars. */
static bool parameter_is(GHashTable *parameters, const char *key, const char *values) {
    const char *value = g_hash_table_lookup(parameters, key);
    g_autofree char *lower = g_ascii_strdown(value ? value : "", -1);
    g_autofree char *wanted = g_strconcat("|", lower, "|", NULL);
    return strstr(values, wanted);
}

/* Under the names that MySQL's and MariaDB's JDBC drivers give them. Gives whether TLS is needed. */
static bool set_tls_options(MYSQL *mysql, GHashTable *parameters) {
    bool verify = parameter_is(parameters, "sslMode", VERIFYING_MODES) ||
                  parameter_is(parameters, "verifyServerCertificate", "|true|");
    bool enforce = verify || parameter_is(parameters, "sslMode", REQUIRING_MODES) ||
                   parameter_is(parameters, "useSSL", "|true|") ||
                   parameter_is(parameters, "requireSSL", "|true|");
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){(my_bool)enforce});
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){(my_bool)verify});
    if (g_hash_table_contains(parameters, "serverSslCert"))
        mysql_options(mysql, MYSQL_OPT_SSL_CA, g_hash_table_lookup(parameters, "serverSslCert"));
    return enforce;
}

static bool create_database(MYSQL *mysql, const char *name) {
    g_autoptr(GString) quoted = g_string_new(name);
    g_string_replace(quoted, "`", "``", 0);
    g_autofree char *sql = g_strdup_printf("CREATE DATABASE IF NOT EXISTS `%s`", quoted->str);
    return mysql_query(mysql, sql) == 0 && mysql_select_db(mysql, name) == 0;
}

static void *start_library(void *unused G_GNUC_UNUSED) {
    mysql_library_init(0, NULL, NULL);
    return NULL;
}

static void *connect_to(const SkepCatalogOptions *options, bool create, GError **error) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_library, NULL);

    /* The URL may hold a password, so no message repeats it. */
    g_autoptr(GUri) uri = g_uri_parse(options->url + strlen("jdbc:"), G_URI_FLAGS_ENCODED_QUERY, NULL);
    const char *query = uri && g_uri_get_query(uri) ? g_uri_get_query(uri) : "";
    g_autoptr(GHashTable) parameters =
        g_uri_parse_params(query, -1, "&", G_URI_PARAMS_CASE_INSENSITIVE, NULL);
    if (!uri || !parameters || !g_uri_get_host(uri) || strlen(g_uri_get_path(uri)) < 2) {
        skep_set_error(
            error, SKEP_ERROR_METASTORE, SKEP_NO_POS,
            "The metastore URL is not of the form jdbc:mysql://HOST[:PORT]/DATABASE[?KEY=VALUE&...]");
        return NULL;
    }
    if (!parameter_is(parameters, "sslMode",
                      "||disabled|disable|preferred|" REQUIRING_MODES VERIFYING_MODES)) {
        skep_set_error(error, SKEP_ERROR_METASTORE, SKEP_NO_POS,
                       "The metastore URL's sslMode is none of DISABLED, PREFERRED, REQUIRED, VERIFY_CA and "
                       "VERIFY_IDENTITY");
        return NULL;
    }
    const char *host = g_uri_get_host(uri), *database = g_uri_get_path(uri) + 1;
    const char *user = g_hash_table_lookup(parameters, "user");
    const char *password = g_hash_table_lookup(parameters, "password");
    const char *socket = g_hash_table_lookup(parameters, "localSocket");
    unsigned port = g_uri_get_port(uri) > 0 ? (unsigned)g_uri_get_port(uri) : DEFAULT_PORT;
    unsigned protocol = socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP, local_files = 0;

    g_autoptr(MYSQL) mysql = mysql_init(NULL);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &local_files);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &connect_timeout_seconds);
    mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &answer_timeout_seconds);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    /* Strict, so that text which is too long or has no latin1 form is an error and is never cut. */
    mysql_options(mysql, MYSQL_INIT_COMMAND, "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'");
    mysql_options(mysql, MYSQL_INIT_COMMAND, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    /* Else a server that vanished in a transaction would keep the lock of all the others for eight hours. */
    mysql_options(mysql, MYSQL_INIT_COMMAND, "SET SESSION wait_timeout = 600");
    bool needs_tls = set_tls_options(mysql, parameters);
    bool is_open = mysql_real_connect(mysql, socket ? "localhost" : host, user ? user : options->user,
                                      password ? password : options->password, NULL, port, socket, 0);
    /* Unless it verifies certificates, Connector/C goes on without TLS if the server offers none. */
    bool lacks_tls = is_open && needs_tls && !mysql_get_ssl_cipher(mysql);
    if (is_open && !lacks_tls &&
        (mysql_select_db(mysql, database) == 0 || (create && create_database(mysql, database))))
        return g_steal_pointer(&mysql);
    skep_set_error(error, SKEP_ERROR_METASTORE, SKEP_NO_POS, "Cannot open the metastore %s at %s:%u: %s",
                   database, host, port,
                   lacks_tls ? "the URL asks for TLS, and the database offers none" : mysql_error(mysql));
    return NULL;
}

static void append_argument(MYSQL *mysql, GString *sql, const SkepSqlArgument *argument) {
    if (argument->kind == SKEP_SQL_INTEGER) {
        g_string_append_printf(sql, "%" G_GINT64_FORMAT, argument->integer);
    } else if (argument->text) {
        size_t length = strlen(argument->text);
        size_t start = g_string_append_c(sql, '\'')->len;
        g_string_set_size(sql, start + 2 * length);
        g_string_truncate(sql,
                          start + mysql_real_escape_string(mysql, sql->str + start, argument->text, length));
        g_string_append_c(sql, '\'');
    } else {
        g_string_append(sql, "NULL");
    }
}

static bool run(void *connection, const char *sql, const SkepSqlArgument *arguments, SkepArena *arena,
                SkepRows *rows, GError **error) {
    MYSQL *mysql = connection;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *c = sql; *c; c++) {
        if (*c == '?')
            append_argument(mysql, text, arguments++);
        else
            g_string_append_c(text, *c);
    }
    g_autoptr(MYSQL_RES) result =
        mysql_real_query(mysql, text->str, text->len) == 0 ? mysql_store_result(mysql) : NULL;
    if (!result)
        return mysql_errno(mysql) == 0 ||
               skep_fail(error, SKEP_ERROR_METASTORE, "The metastore failed: %s", mysql_error(mysql));
    rows->n_columns = mysql_num_fields(result);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result)); rows->n_rows++)
        for (uint32_t i = 0; i < rows->n_columns; i++)
            skep_rows_append(rows, i, row[i], arena);
    return true;
}

static void close_connection(void *connection) {
    mysql_close(connection);
}

const SkepSqlDriver skep_mysql_driver = {
    .name = "MYSQL",
    .begin_read = (const char *const[]){"START TRANSACTION READ ONLY", NULL},
    /* The snapshot is taken by the first plain SELECT, which is after the lock. */
    .begin_change =
        (const char *const[]){"START TRANSACTION", "SELECT VERSION FROM SKEP_VERSION FOR UPDATE", NULL},
    .begin_schema = (const char *const[]){NULL},
    .table_count = "SELECT count(*) FROM information_schema.tables WHERE table_schema = database() AND "
                   "table_name = %s",
    .index_count = "SELECT count(*) FROM information_schema.statistics WHERE table_schema = database() AND "
                   "table_name = 'PARTITION_KEY_VALS' AND index_name = %s",
    .columns = "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema "
               "= database() "
               "AND table_name NOT IN (SELECT table_name FROM information_schema.views WHERE table_schema = "
               "database()) ORDER BY ordinal_position",
    .without_foreign_keys = "SET foreign_key_checks = 0",
    .connect = connect_to,
    .run = run,
    .close = close_connection,
};
