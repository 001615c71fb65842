/* The connection pool, and statements with arguments. */
#include "storage/metastore/transaction.h"

#include <errno.h>
#include <signal.h>

#define MAX_IDLE_CONNECTIONS 8
#define MAX_ARGUMENTS 24

static void run_text(SkepTxn *txn, const char *sql, const SkepSqlArgument *arguments, SkepRows *rows) {
    if (!txn->catalog->driver->run(txn->connection, sql, arguments, txn->arena, rows, &txn->error))
        *rows = (SkepRows){0};
}

static void open_transaction(SkepTxn *txn) {
    const SkepSqlDriver *driver = txn->catalog->driver;
    const char *const *steps = txn->mode == SKEP_TXN_READ     ? driver->begin_read
                               : txn->mode == SKEP_TXN_CHANGE ? driver->begin_change
                                                              : driver->begin_schema;
    for (; *steps && skep_txn_ok(txn); steps++)
        run_text(txn, *steps, NULL, &(SkepRows){0});
}

SkepTxn skep_txn_begin(SkepCatalog *catalog, SkepTxnMode mode, SkepArena *arena) {
    SkepTxn txn = {.catalog = catalog, .arena = arena, .mode = mode};
    if (mode != SKEP_TXN_READ)
        g_mutex_lock(&catalog->change_mutex);
    g_mutex_lock(&catalog->pool_mutex);
    if (catalog->idle->len)
        txn.connection = g_ptr_array_steal_index(catalog->idle, catalog->idle->len - 1);
    g_mutex_unlock(&catalog->pool_mutex);
    if (txn.connection) {
        open_transaction(&txn);
        if (skep_txn_ok(&txn))
            return txn;
        catalog->driver->close(txn.connection); /* the server may have closed it, or restarted */
        g_clear_error(&txn.error);
    }
    txn.connection = catalog->driver->connect(&catalog->options, mode == SKEP_TXN_SCHEMA, &txn.error);
    open_transaction(&txn);
    return txn;
}

bool skep_txn_end(SkepTxn *txn, GError **error) {
    SkepCatalog *catalog = txn->catalog;
    if (skep_txn_ok(txn))
        run_text(txn, "COMMIT", NULL, &(SkepRows){0});
    if (txn->connection) {
        bool reusable = skep_txn_ok(txn) || catalog->driver->run(txn->connection, "ROLLBACK", NULL,
                                                                 txn->arena, &(SkepRows){0}, NULL);
        g_mutex_lock(&catalog->pool_mutex);
        if (reusable && catalog->idle->len < MAX_IDLE_CONNECTIONS)
            g_ptr_array_add(catalog->idle, g_steal_pointer(&txn->connection));
        g_mutex_unlock(&catalog->pool_mutex);
        g_clear_pointer(&txn->connection, catalog->driver->close);
    }
    if (txn->mode != SKEP_TXN_READ)
        g_mutex_unlock(&catalog->change_mutex);
    if (skep_txn_ok(txn))
        return true;
    g_propagate_error(error, g_steal_pointer(&txn->error));
    return false;
}

/* Takes the argument of the conversion at `*format`, and moves to its last letter. */
static SkepSqlArgument take_argument(const char **format, va_list *args) {
    switch (**format) {
    case 's':
        return (SkepSqlArgument){.kind = SKEP_SQL_TEXT, .text = va_arg(*args, const char *)};
    case 'l':
        ++*format;
        return (SkepSqlArgument){.kind = SKEP_SQL_INTEGER, .integer = va_arg(*args, long)};
    default:
        return (SkepSqlArgument){.kind = SKEP_SQL_INTEGER, .integer = va_arg(*args, int)};
    }
}

SkepRows skep_txn_run(SkepTxn *txn, const char *format, ...) {
    SkepRows rows = {0};
    if (!skep_txn_ok(txn))
        return rows;
    g_autoptr(GString) sql = g_string_sized_new(strlen(format));
    SkepSqlArgument arguments[MAX_ARGUMENTS];
    size_t n_arguments = 0;
    va_list args;
    va_start(args, format);
    for (const char *c = format; *c; c++) {
        g_string_append_c(sql, *c == '%' ? '?' : *c);
        if (*c == '%') {
            g_assert(n_arguments < MAX_ARGUMENTS);
            c++;
            arguments[n_arguments++] = take_argument(&c, &args);
        }
    }
    va_end(args);
    run_text(txn, sql->str, arguments, &rows);
    return rows;
}

const char *skep_this_host(void) {
    static char *host;
    if (g_once_init_enter(&host)) {
        g_autofree char *namespace = g_file_read_link("/proc/self/ns/pid", NULL);
        g_once_init_leave(&host, g_strjoin(" ", g_get_host_name(), namespace, NULL));
    }
    return host;
}

bool skep_process_is_gone(pid_t pid) {
    return kill(pid, 0) != 0 && errno == ESRCH;
}
