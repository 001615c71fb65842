/* ODBC's scalar functions in HiveQL. One that is not listed has the same name and meaning in Hive, or is
 * Hive's own. */
#include "client/odbc/sql.h"

#define AS_TIMESTAMP(argument) "CAST(" argument " AS TIMESTAMP)"
#define ADD(count, unit) "(" AS_TIMESTAMP("$3") " + INTERVAL (CAST(" count " AS INT)) " unit ")"
#define ELAPSED "(" AS_TIMESTAMP("$3") " - " AS_TIMESTAMP("$2") ")"
#define HOURS "(day" ELAPSED " * 24L + hour" ELAPSED ")"
#define MINUTES "(" HOURS " * 60 + minute" ELAPSED ")"
#define MONTHS "CAST(months_between($3, $2) AS INT)"
#define SOUNDS_ALIKE(place)                                                                                  \
    "CAST(substr(soundex($1), " place ", 1) = substr(soundex($2), " place ", 1) AS INT)"
#define TIME_NOW "date_format(current_timestamp, 'HH:mm:ss')"

/* In `hive`, $1 is the first argument. `unit` must be the first argument, after SQL_TSI_. */
static const struct {
    const char *name;
    unsigned n_arguments;
    const char *hive, *unit;
} functions[] = {
    // clang-format off
    {"BIT_LENGTH", 1, "(octet_length($1) * 8)", NULL},
    {"CHAR", 1, "chr($1)", NULL},
    {"DIFFERENCE", 2,
     "(" SOUNDS_ALIKE("1") " + " SOUNDS_ALIKE("2") " + " SOUNDS_ALIKE("3") " + " SOUNDS_ALIKE("4") ")", NULL},
    {"INSERT", 4, "concat(substr($1, 1, ($2) - 1), $4, substr($1, ($2) + ($3)))", NULL},
    {"LEFT", 2, "substr($1, 1, $2)", NULL},
    {"LENGTH", 1, "length(rtrim($1))", NULL},
    {"POSITION", 2, "locate($1, $2)", NULL},
    {"RIGHT", 2, "substr($1, greatest(length($1) - ($2), 0) + 1)", NULL},

    {"ATAN2", 2,
     "(CASE WHEN ($2) = 0 THEN sign(CAST($1 AS DOUBLE)) * pi() / 2 ELSE atan(CAST($1 AS DOUBLE) / ($2)) + "
     "IF(($2) > 0, 0, IF(($1) < 0, -pi(), pi())) END)", NULL},
    {"COT", 1, "(1 / tan($1))", NULL},
    {"LOG", 1, "ln($1)", NULL},
    {"MOD", 2, "(($1) % ($2))", NULL},
    {"TRUNCATE", 2, "trunc($1, $2)", NULL},

    {"CURDATE", 0, "current_date", NULL},
    {"CURRENT_DATE", 0, "current_date", NULL},
    {"CURRENT_TIME", 0, TIME_NOW, NULL},
    {"CURRENT_TIME", 1, TIME_NOW, NULL},
    {"CURRENT_TIMESTAMP", 0, "current_timestamp", NULL},
    {"CURRENT_TIMESTAMP", 1, "current_timestamp", NULL},
    {"CURTIME", 0, TIME_NOW, NULL},
    {"DAYNAME", 1, "date_format($1, 'EEEE')", NULL},
    {"DAYOFYEAR", 1, "CAST(date_format($1, 'D') AS INT)", NULL},
    {"MONTHNAME", 1, "date_format($1, 'MMMM')", NULL},
    {"NOW", 0, "current_timestamp", NULL},
    {"WEEK", 1, "weekofyear($1)", NULL},
    {"TIMESTAMPADD", 3, ADD("$2", "SECOND"), "SECOND"},
    {"TIMESTAMPADD", 3, ADD("$2", "MINUTE"), "MINUTE"},
    {"TIMESTAMPADD", 3, ADD("$2", "HOUR"), "HOUR"},
    {"TIMESTAMPADD", 3, ADD("$2", "DAY"), "DAY"},
    {"TIMESTAMPADD", 3, ADD("($2) * 7", "DAY"), "WEEK"},
    {"TIMESTAMPADD", 3, ADD("$2", "MONTH"), "MONTH"},
    {"TIMESTAMPADD", 3, ADD("($2) * 3", "MONTH"), "QUARTER"},
    {"TIMESTAMPADD", 3, ADD("$2", "YEAR"), "YEAR"},
    {"TIMESTAMPDIFF", 3, "(" MINUTES " * 60 + second" ELAPSED ")", "SECOND"},
    {"TIMESTAMPDIFF", 3, MINUTES, "MINUTE"},
    {"TIMESTAMPDIFF", 3, HOURS, "HOUR"},
    {"TIMESTAMPDIFF", 3, "day" ELAPSED, "DAY"},
    {"TIMESTAMPDIFF", 3, "(day" ELAPSED " DIV 7)", "WEEK"},
    {"TIMESTAMPDIFF", 3, MONTHS, "MONTH"},
    {"TIMESTAMPDIFF", 3, "(" MONTHS " DIV 3)", "QUARTER"},
    {"TIMESTAMPDIFF", 3, "(" MONTHS " DIV 12)", "YEAR"},

    {"DATABASE", 0, "current_database()", NULL},
    {"IFNULL", 2, "coalesce($1, $2)", NULL},
    {"USER", 0, "current_user()", NULL},
    // clang-format on
};

#define CONVERSION(name, hive)                                                                               \
    { #name, SQL_##name, hive }

static const struct {
    const char *name; /* after SQL_ */
    SQLSMALLINT sql_type;
    const char *hive;
} conversions[] = {
    CONVERSION(BIGINT, "BIGINT"),       CONVERSION(BINARY, "BINARY"),
    CONVERSION(BIT, "BOOLEAN"),         CONVERSION(CHAR, "STRING"),
    CONVERSION(DATE, "DATE"),           CONVERSION(DECIMAL, "DECIMAL(38,10)"),
    CONVERSION(DOUBLE, "DOUBLE"),       CONVERSION(FLOAT, "DOUBLE"),
    CONVERSION(INTEGER, "INT"),         CONVERSION(LONGVARBINARY, "BINARY"),
    CONVERSION(LONGVARCHAR, "STRING"),  CONVERSION(NUMERIC, "DECIMAL(38,10)"),
    CONVERSION(REAL, "FLOAT"),          CONVERSION(SMALLINT, "SMALLINT"),
    CONVERSION(TIMESTAMP, "TIMESTAMP"), CONVERSION(TINYINT, "TINYINT"),
    CONVERSION(TYPE_DATE, "DATE"),      CONVERSION(TYPE_TIMESTAMP, "TIMESTAMP"),
    CONVERSION(VARBINARY, "BINARY"),    CONVERSION(VARCHAR, "STRING"),
    CONVERSION(WCHAR, "STRING"),        CONVERSION(WLONGVARCHAR, "STRING"),
    CONVERSION(WVARCHAR, "STRING"),
};

const char *odbc_hive_type(SQLSMALLINT sql_type) {
    for (size_t i = 0; i < G_N_ELEMENTS(conversions); i++)
        if (conversions[i].sql_type == sql_type)
            return conversions[i].hive;
    return NULL;
}

/* The prefix may be left out. */
static bool is_keyword(const char *argument, const char *prefix, const char *name) {
    size_t length = strlen(prefix);
    return g_ascii_strcasecmp(argument + (g_ascii_strncasecmp(argument, prefix, length) ? 0 : length),
                              name) == 0;
}

static bool translate_conversion(void *handle, const char *value, const char *type, GString *out) {
    for (size_t i = 0; i < G_N_ELEMENTS(conversions); i++)
        if (is_keyword(type, "SQL_", conversions[i].name)) {
            g_string_append_printf(out, "CAST(%s AS %s)", value, conversions[i].hive);
            return true;
        }
    return odbc_post(handle, "HYC00", "{fn CONVERT} to %s is not supported", type);
}

static void fill(const char *form, const GPtrArray *arguments, GString *out) {
    for (const char *at = form; *at; at++) {
        if (*at == '$')
            g_string_append(out, arguments->pdata[*++at - '1']);
        else
            g_string_append_c(out, *at);
    }
}

bool odbc_translate_function(void *handle, const char *name, const GPtrArray *arguments, GString *out) {
    if (g_str_equal(name, "CONVERT") && arguments->len == 2)
        return translate_conversion(handle, arguments->pdata[0], arguments->pdata[1], out);
    bool has_other_unit = false;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (functions[i].n_arguments != arguments->len || !g_str_equal(functions[i].name, name))
            continue;
        has_other_unit = functions[i].unit && !is_keyword(arguments->pdata[0], "SQL_TSI_", functions[i].unit);
        if (!has_other_unit) {
            fill(functions[i].hive, arguments, out);
            return true;
        }
    }
    if (has_other_unit)
        return odbc_post(handle, "HYC00", "{fn %s} in %s is not supported", name,
                         (char *)arguments->pdata[0]);
    g_string_append_printf(out, "%s(", name);
    for (guint i = 0; i < arguments->len; i++)
        g_string_append_printf(out, "%s%s", i ? ", " : "", (char *)arguments->pdata[i]);
    g_string_append_c(out, ')');
    return true;
}
