/* Every setting that skep acts on. SET -v and the table in docs/configuration.md are printed from here. */
#include "conf/conf.h"

#include <string.h>

#define SERVER_ONLY SKEP_SETTING_SERVER_ONLY
#define SECRET SKEP_SETTING_SECRET
#define FIXED SKEP_SETTING_FIXED

// clang-format off
static const SkepSetting settings[] = {
    /* The server */
    {.key = "hive.server2.thrift.port", .kind = SKEP_SETTING_INT, .flags = SERVER_ONLY, .fallback = "10000", .max = 65535,
     .summary = "The port to listen on; 0 takes a free one."},
    {.key = "hive.server2.thrift.bind.host", .flags = SERVER_ONLY, .fallback = "127.0.0.1",
     .summary = "The address to listen on. One that is not loopback needs skep.server.insecure.allow.anyone."},
    {.key = "skep.server.insecure.allow.anyone", .kind = SKEP_SETTING_BOOL, .flags = SERVER_ONLY, .fallback = "false",
     .summary = "Lets anyone who can reach the port read and write files as the server's user."},
    {.key = "hive.server2.thrift.max.message.size", .kind = SKEP_SETTING_BYTES, .flags = SERVER_ONLY, .fallback = "100MB",
     .min = 1024, .max = 1 << 30,
     .summary = "The largest request, and the longest statement after variables are substituted."},
    {.key = "hive.server2.thrift.max.worker.threads", .kind = SKEP_SETTING_INT, .flags = SERVER_ONLY, .fallback = "500", .min = 1,
     .summary = "The most connections open at once."},
    {.key = "hive.server2.thrift.resultset.default.fetch.size", .kind = SKEP_SETTING_INT, .fallback = "1000", .min = 1, .max = INT32_MAX,
     .summary = "How many rows the JDBC driver is told to fetch at a time."},
    {.key = "hive.server2.idle.session.timeout", .kind = SKEP_SETTING_DURATION, .flags = SERVER_ONLY, .fallback = "4h", .unit = "ms",
     .min = INT64_MIN,
     .summary = "A session that runs nothing and hears nothing for this long is closed; 0 means never."},
    {.key = "hive.server2.idle.operation.timeout", .kind = SKEP_SETTING_DURATION, .flags = SERVER_ONLY, .fallback = "2h", .unit = "ms",
     .min = INT64_MIN,
     .summary = "A finished operation that no one asks about for this long is closed; 0 means never."},
    {.key = "hive.server2.close.session.on.disconnect", .kind = SKEP_SETTING_BOOL, .flags = SERVER_ONLY, .fallback = "true",
     .summary = "Closes a session, cancelling its statements, when the connection that opened it ends."},
    {.key = "hive.server2.authentication", .kind = SKEP_SETTING_CHOICE, .flags = SERVER_ONLY, .fallback = "none", .choices = "none|nosasl",
     .summary = "With either value the port takes both SASL PLAIN and NOSASL clients, and checks no password."},

    /* Where things are kept */
    {.key = "javax.jdo.option.ConnectionURL", .flags = SERVER_ONLY | SECRET, .fallback = "",
     .summary = "The metastore: `jdbc:mysql://HOST[:PORT]/DATABASE` or `jdbc:mariadb://...`. Empty means SQLite, in the home."},
    {.key = "javax.jdo.option.ConnectionUserName", .flags = SERVER_ONLY, .fallback = "",
     .summary = "The metastore database's user."},
    {.key = "javax.jdo.option.ConnectionPassword", .flags = SERVER_ONLY | SECRET, .fallback = "",
     .summary = "That user's password."},
    {.key = "hive.metastore.warehouse.dir", .flags = SERVER_ONLY, .fallback = "warehouse",
     .summary = "Where new databases and tables go. A relative path starts at the home."},
    {.key = "hive.exec.scratchdir", .flags = SERVER_ONLY, .fallback = "scratch",
     .summary = "A local folder for spills, exchanges and results. A relative path starts at the home."},
    {.key = "fs.trash.interval", .kind = SKEP_SETTING_DURATION, .fallback = "60", .unit = "min",
     .summary = "How long the files that a statement removes stay in the trash; at least 10 minutes. Only the server's value counts."},

    /* Statements */
    {.key = "hive.query.timeout.seconds", .kind = SKEP_SETTING_DURATION, .fallback = "0s", .min = INT64_MIN,
     .summary = "A statement is cancelled after this long; 0 means never."},
    {.key = "hive.variable.substitute", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "Replaces `${hivevar:name}` and the like in statements."},
    {.key = "hive.local.time.zone", .kind = SKEP_SETTING_TIME_ZONE, .fallback = "LOCAL",
     .summary = "The session's time zone: a name such as `Europe/Paris`, an offset, or `LOCAL` for the server's."},
    {.key = "hive.default.nulls.last", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "NULLs sort last in ascending order and first in descending order."},
    {.key = "hive.groupby.position.alias", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "A number in GROUP BY names a column of the select list."},
    {.key = "hive.groupby.orderby.position.alias", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Turns on positions in both GROUP BY and ORDER BY, as in older scripts."},
    {.key = "hive.orderby.position.alias", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "A number in ORDER BY names a column of the select list."},
    {.key = "hive.strict.timestamp.conversion", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "Refuses casts between numbers and dates or timestamps."},
    {.key = "hive.strict.checks.cartesian.product", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Refuses a join whose sides no condition connects. `hive.mapred.mode` (`strict` or `nonstrict`) overrides this and the next three."},
    {.key = "hive.strict.checks.no.partition.filter", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Refuses to read a partitioned table without a condition on its partition keys."},
    {.key = "hive.strict.checks.orderby.no.limit", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Refuses ORDER BY without LIMIT."},
    {.key = "hive.strict.checks.type.safety", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Refuses to compare BIGINT or DECIMAL with text, or BIGINT with DOUBLE. Hive's default is `true`."},
    {.key = "hive.insert.into.external.tables", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "INSERT may write to an external table."},
    {.key = "hive.resultset.use.unique.column.names", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "`SELECT *` names its columns `table.column`."},
    {.key = "hive.display.partition.cols.separately", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "DESCRIBE lists the partition keys in a section of their own."},
    {.key = "hive.external.table.purge.default", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "A new external table gets the property external.table.purge, so that DROP removes its files."},
    {.key = "hive.metastore.disallow.incompatible.col.type.changes", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "ALTER TABLE may change a column's type only to one that can hold its values."},
    {.key = "hive.msck.path.validation", .kind = SKEP_SETTING_CHOICE, .fallback = "throw", .choices = "throw|skip|ignore",
     .summary = "Whether MSCK fails at a folder that is not a partition."},
    {.key = "hive.exec.drop.ignorenonexistent", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "DROP TABLE and DROP VIEW of something absent succeed even without IF EXISTS."},

    /* Writing */
    {.key = "hive.default.fileformat", .kind = SKEP_SETTING_CHOICE, .fallback = "textfile",
     .choices = "textfile|parquet|orc|sequencefile|rcfile|avro",
     .summary = "The format of a table created without STORED AS."},
    {.key = "parquet.compression", .kind = SKEP_SETTING_CHOICE, .fallback = "snappy",
     .choices = "uncompressed|snappy|gzip|zstd|lz4|lz4_raw",
     .summary = "The codec of new Parquet files, unless the table has a property of this name."},
    {.key = "hive.exec.dynamic.partition", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "Lets an INSERT take partition values from its rows."},
    {.key = "hive.exec.dynamic.partition.mode", .kind = SKEP_SETTING_CHOICE, .fallback = "nonstrict", .choices = "strict|nonstrict|nostrict",
     .summary = "With `strict`, such an INSERT must give its first partition key a value."},
    {.key = "hive.exec.max.dynamic.partitions", .kind = SKEP_SETTING_INT, .fallback = "1000", .max = INT32_MAX,
     .summary = "The most partitions that one INSERT may write."},

    /* Planning and running */
    {.key = "hive.auto.convert.join", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "Turns a join into a map join when one side is small."},
    {.key = "hive.auto.convert.join.noconditionaltask.size", .kind = SKEP_SETTING_BYTES, .fallback = "256MB", .min = INT64_MIN,
     .summary = "The largest estimated size of a map join's small side."},
    {.key = "hive.llap.io.enabled", .kind = SKEP_SETTING_BOOL, .fallback = "true",
     .summary = "Reads through the column cache."},
    {.key = "hive.llap.io.memory.size", .kind = SKEP_SETTING_BYTES, .flags = SERVER_ONLY, .fallback = "40%",
     .summary = "The size of the column cache; 0 means none."},
    {.key = "skep.pool.memory", .kind = SKEP_SETTING_BYTES, .flags = SERVER_ONLY, .fallback = "50%", .min = 1 << 20,
     .summary = "The memory that all running queries share."},
    {.key = "skep.pool.threads", .kind = SKEP_SETTING_INT, .flags = SERVER_ONLY, .fallback = "0", .max = 1024,
     .summary = "The threads that all running queries share; 0 means one per core."},
    {.key = "skep.pool.max.queries", .kind = SKEP_SETTING_INT, .flags = SERVER_ONLY, .fallback = "0", .max = 1024,
     .summary = "The queries that run at once, while others wait; 0 chooses by the threads and the memory, usually 8."},
    {.key = "skep.exec.memory.limit", .kind = SKEP_SETTING_BYTES, .fallback = "35%", .min = 1 << 20,
     .summary = "The memory that one query may hold before it spills."},
    {.key = "skep.exec.threads", .kind = SKEP_SETTING_INT, .fallback = "0", .max = 1024,
     .summary = "The most threads for one query; 0 means all of the pool's."},
    {.key = "skep.exec.workers.per.query", .kind = SKEP_SETTING_INT, .fallback = "1", .min = 1, .max = 64,
     .summary = "The processes that one query is spread over."},
    {.key = "skep.exec.batch.rows", .kind = SKEP_SETTING_INT, .fallback = "4096", .min = 1, .max = 4096,
     .summary = "The rows in a scan's batches. For tests."},
    {.key = "skep.exec.spill.force", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Spills at every chance. For tests."},
    {.key = "skep.exec.simd", .kind = SKEP_SETTING_CHOICE, .fallback = "auto", .choices = "auto|avx512|avx2|none",
     .summary = "The widest instruction set to use. For tests."},
    {.key = "skep.optimizer.disabled.passes", .fallback = "",
     .summary = "Optimizer passes to skip, separated by commas."},

    /* Refused rather than ignored */
    {.key = "hive.metastore.uris", .flags = SERVER_ONLY | FIXED, .fallback = "",
     .summary = "The address of a metastore service. Name its database in javax.jdo.option.ConnectionURL instead."},
    {.key = "hive.server2.transport.mode", .flags = SERVER_ONLY | FIXED, .fallback = "binary",
     .summary = "The transport under Thrift."},
    {.key = "hive.server2.use.SSL", .kind = SKEP_SETTING_BOOL, .flags = SERVER_ONLY | FIXED, .fallback = "false",
     .summary = "Encrypts connections."},
    {.key = "hive.security.authorization.enabled", .kind = SKEP_SETTING_BOOL, .flags = FIXED, .fallback = "false",
     .summary = "Checks privileges."},
    {.key = "hive.datetime.formatter", .flags = FIXED, .fallback = "DATETIME",
     .summary = "The family of date patterns."},
    {.key = "hive.exec.default.partition.name", .flags = FIXED, .fallback = "__HIVE_DEFAULT_PARTITION__",
     .summary = "The name of the partition for NULL."},
    {.key = "hive.lazysimple.extended_boolean_literal", .kind = SKEP_SETTING_BOOL, .fallback = "false",
     .summary = "Reads `t`, `f`, `1` and `0` in text files as booleans."},
    {.key = "hive.parquet.timestamp.skip.conversion", .kind = SKEP_SETTING_BOOL, .flags = FIXED, .fallback = "true",
     .summary = "Leaves the timestamps in other engines' Parquet files unshifted."},
    {.key = "parquet.column.index.access", .kind = SKEP_SETTING_BOOL, .flags = FIXED, .fallback = "false",
     .summary = "Matches the columns of every Parquet table by position."},
};
// clang-format on

const SkepSetting *skep_settings(size_t *n_settings) {
    *n_settings = G_N_ELEMENTS(settings);
    return settings;
}

const SkepSetting *skep_setting_find(const char *key) {
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (strcmp(settings[i].key, key) == 0)
            return &settings[i];
    return NULL;
}

char *skep_settings_table(void) {
    GString *table = g_string_new("| Key | Default | Set by | Meaning |\n|---|---|---|---|\n");
    for (const SkepSetting *setting = settings; setting < settings + G_N_ELEMENTS(settings); setting++) {
        const char *quote = *setting->fallback ? "`" : "";
        const char *setter = setting->flags & SERVER_ONLY ? "server" : "session";
        g_string_append_printf(table, "| `%s` | %s%s%s | %s | %s", setting->key, quote, setting->fallback,
                               quote, setting->flags & FIXED ? "fixed" : setter, setting->summary);
        if (setting->unit)
            g_string_append_printf(table, " A bare number is in `%s`.", setting->unit);
        if (setting->choices) {
            g_auto(GStrv) choices = g_strsplit(setting->choices, "|", -1);
            g_autofree char *list = g_strjoinv("`, `", choices);
            g_string_append_printf(table, " One of `%s`.", list);
        }
        g_string_append(table, " |\n");
    }
    return g_string_free(table, FALSE);
}
