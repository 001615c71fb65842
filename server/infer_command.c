/* The statements go to standard output, fit for a pipe, and the notes to standard error. */
#include "server/infer_command.h"

#include "server/commands/quoting.h"
#include "server/home.h"
#include "storage/formats/serde.h"
#include "storage/fs/relative.h"
#include "storage/fs/settings.h"
#include "storage/infer/infer.h"

#include <stdio.h>

#define MAX_NAME_BYTES 128

static void append_columns(GString *sql, uint32_t n_fields, const SkepField *fields, SkepArena *arena) {
    for (uint32_t i = 0; i < n_fields; i++) {
        g_string_append_printf(sql, "%s\n  %s ", i ? "," : "(", skep_quote_name(fields[i].name, arena));
        skep_append_type(sql, fields[i].type, arena);
    }
    g_string_append(sql, ")\n");
}

static void append_properties(GString *sql, const char *clause, SkepProperties properties, SkepArena *arena) {
    for (uint32_t i = 0; i < properties.n_items; i++)
        g_string_append_printf(
            sql, "%s\n  %s = %s%s", i ? "," : clause, skep_quote_text(properties.items[i].key, arena),
            skep_quote_text(properties.items[i].value, arena), i + 1 == properties.n_items ? ")" : "");
}

/* The glob that matches only this path. */
static const char *as_pattern(const char *path, SkepArena *arena) {
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (; *path; path++)
        g_string_append_printf(pattern, "%s%c", strchr("*?[]{}\\", *path) ? "\\" : "", *path);
    return skep_arena_strdup(arena, pattern->str);
}

static void append_statements(GString *sql, const SkepInferred *table, const char *name, const char *path) {
    SkepArena *arena = table->arena;
    g_string_append_printf(sql, "CREATE %sTABLE %s ", table->is_one_file ? "" : "EXTERNAL ", name);
    append_columns(sql, table->n_fields, table->fields, arena);
    if (table->n_keys) {
        g_string_append(sql, "PARTITIONED BY ");
        append_columns(sql, table->n_keys, table->keys, arena);
    }
    if (table->serde) {
        g_string_append_printf(sql, "ROW FORMAT SERDE '%s'\n", table->serde->class_name);
        append_properties(sql, "WITH SERDEPROPERTIES (", table->serde_properties, arena);
        g_string_append_c(sql, '\n');
    }
    g_string_append_printf(sql, "STORED AS %s", table->format->name);
    if (!table->is_one_file)
        g_string_append_printf(
            sql, "\nLOCATION %s",
            skep_quote_text(skep_qualify_location(path, arena) == path ? path : skep_fs_location(path, arena),
                            arena));
    append_properties(sql, "\nTBLPROPERTIES (", table->properties, arena);
    g_string_append(sql, ";\n");
    if (table->is_one_file)
        g_string_append_printf(sql, "LOAD DATA LOCAL INPATH %s INTO TABLE %s;\n",
                               skep_quote_text(as_pattern(path, arena), arena), name);
    if (table->n_keys)
        g_string_append_printf(sql, "MSCK REPAIR TABLE %s;\n", name);
    if (strstr(sql->str, "${")) { /* no quoting keeps a variable out of a name */
        g_string_prepend(sql, "SET hive.variable.substitute=false;\n");
        g_string_append(sql, "RESET hive.variable.substitute;\n");
    }
}

/* "t" or "database.t" as it was given, or else the last part of the path, made fit for a name. */
static const char *table_name(const char *given, const char *path, SkepArena *arena) {
    const char *dot = given ? strchr(given, '.') : NULL;
    if (dot)
        return skep_arena_printf(
            arena, "%s.%s", skep_quote_name(skep_arena_strndup(arena, given, (size_t)(dot - given)), arena),
            skep_quote_name(dot + 1, arena));
    if (given)
        return skep_quote_name(given, arena);
    const char *base = strrchr(path, '/') + 1;
    g_autofree char *ascii = g_str_to_ascii(base, "C");
    g_autofree char *name = g_ascii_strdown(ascii, (gssize)MIN(strcspn(ascii, "."), MAX_NAME_BYTES));
    return skep_quote_name(*name ? g_strcanon(name, G_CSET_a_2_z G_CSET_DIGITS, '_') : "data", arena);
}

static bool parse_delimiter(const char *text, char *delimiter, GError **error) {
    g_autofree char *plain = g_strcompress(text);
    *delimiter = *plain;
    return (strlen(plain) == 1 && !g_ascii_isalnum(*plain) && !(*plain & 0x80) &&
            !strchr("\r\n\"\\", *plain)) ||
           skep_fail(error, SKEP_ERROR_SYNTAX, "--delimiter takes one sign, such as ';' or '\\t', not '%s'",
                     text);
}

static bool print_table(const char *argument, const char *name, const SkepInferHints *hints, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(SkepConf) conf = skep_conf_new();
    bool is_local = skep_fs_is_local(argument);
    if (!skep_home_load_settings(NULL, conf, is_local ? NULL : error) && !is_local)
        return false;
    skep_fs_configure(conf);
    g_autofree char *local = g_canonicalize_filename(argument, NULL);
    const char *path = is_local ? local : skep_fs_path(argument, arena, error);
    if (!path)
        return false;
    if (!g_utf8_validate(path, -1, NULL) || (name && !g_utf8_validate(name, -1, NULL)))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "A statement cannot hold a path or name that is not UTF-8");
    SkepInferred table = {.arena = arena};
    if (!skep_infer(path, hints, &table, error))
        return false;
    if (table.is_one_file)
        skep_inferred_note(&table, "The table gets a copy of the file; a folder would be read where it is");
    for (uint32_t i = 0; i < table.notes.n_names; i++)
        fprintf(stderr, "skep: %s\n", skep_escape_text(table.notes.names[i], "", arena));
    g_autoptr(GString) sql = g_string_new(NULL);
    append_statements(sql, &table, table_name(name, path, arena), path);
    return (fputs(sql->str, stdout) >= 0 && fflush(stdout) == 0) ||
           skep_fail_errno(error, "Cannot write the statements");
}

bool skep_infer_command(int argc, char **argv, GError **error) {
    g_autofree char *name = NULL, *delimiter = NULL, *encoding = NULL;
    gboolean header = false, no_header = false;
    const GOptionEntry entries[] = {
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &name, "The table's name (default: the folder's)",
         "[DATABASE.]TABLE"},
        {"delimiter", 0, 0, G_OPTION_ARG_FILENAME, &delimiter, "What is between the fields of text", "SIGN"},
        {"header", 0, 0, G_OPTION_ARG_NONE, &header, "The first line of text names the columns", NULL},
        {"no-header", 0, 0, G_OPTION_ARG_NONE, &no_header, "The first line of text is a row", NULL},
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME, &encoding, "Of text that is not UTF-8", "NAME"},
        {0},
    };
    g_set_prgname("skep infer");
    g_autoptr(GOptionContext) context = g_option_context_new("FOLDER");
    g_option_context_set_summary(context,
                                 "Prints the statements that make a table of Parquet, ORC or CSV files.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (argc - (argc > 2 && g_str_equal(argv[1], "--")) != 2 || (header && no_header))
        return skep_fail(error, SKEP_ERROR_SYNTAX,
                         "`skep infer` takes one folder or file, and --header or --no-header");
    SkepInferHints hints = {.header = header      ? SKEP_HEADER_PRESENT
                                      : no_header ? SKEP_HEADER_ABSENT
                                                  : SKEP_HEADER_UNKNOWN,
                            .encoding = encoding};
    return (!delimiter || parse_delimiter(delimiter, &hints.delimiter, error)) &&
           print_table(argv[argc - 1], name, &hints, error);
}
