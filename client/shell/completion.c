/* The statement is not parsed, since it is unfinished. The word before the cursor says whether a table is
 * wanted, and the columns on offer are those of every table that the statement names. */
#include "client/shell/completion.h"

#include "client/shell/commands.h"
#include "client/shell/terminal.h"

#include <string.h>

#define MAX_TABLES 16 /* whose columns are asked for */

static const char keywords[] = "add all alter analyze and array as asc between bigint binary boolean buckets "
                               "by cascade case cast change char "
                               "clustered column columns comment compact compute constraint create cross "
                               "cube current database databases date "
                               "decimal delete delimited desc describe distinct distribute double drop else "
                               "end except exists explain export "
                               "extended external false fields first float following format formatted from "
                               "full function functions grant group "
                               "grouping having if import in inner inpath insert int intersect interval into "
                               "is join last lateral left like limit "
                               "load local location map matched materialized merge msck not null nulls on or "
                               "orc order outer over overwrite "
                               "parquet partition partitioned partitions preceding qualify range rebuild "
                               "regexp rename repair replace reset "
                               "revoke right rlike rollup row rows select semi set sets show smallint sort "
                               "statistics stored string struct table "
                               "tables tablesample tblproperties temporary terminated textfile then "
                               "timestamp tinyint true truncate unbounded "
                               "union update use using values varchar view views when where window with";

static const char *const before_tables[] = {"from",      "join",    "into",         "table",      "update",
                                            "describe",  "desc",    "view",         "partitions", "!columns",
                                            "!describe", "!tables", "!primarykeys", NULL};
static const char *const before_databases[] = {"use", "database", "schema", NULL};

struct SkepCompleter {
    SkepShell *shell;
    uint64_t n_changes;
    GHashTable *names; /* arrays of them, by what was asked */
};

SkepCompleter *skep_completer_new(SkepShell *shell) {
    SkepCompleter *completer = g_new0(SkepCompleter, 1);
    completer->shell = shell;
    completer->names =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return completer;
}

void skep_completer_free(SkepCompleter *completer) {
    g_hash_table_unref(completer->names);
    g_free(completer);
}

static bool is_word_byte(char c) {
    return g_ascii_isalnum(c) || c == '_' || (c & 0x80);
}

/* In backticks if it needs them. NULL if it cannot be typed, or is an operator. */
static char *spell(SkepText name, SkepInquiryKind kind) {
    g_autoptr(GString) text = g_string_new(NULL);
    skep_append_visible(text, name, false);
    bool is_plain = true;
    for (size_t i = 0; i < name.length; i++)
        is_plain &= is_word_byte(name.bytes[i]) && !(name.bytes[i] & 0x80);
    if (text->len != name.length || (!is_plain && kind == SKEP_INQUIRY_FUNCTIONS))
        return NULL;
    g_string_replace(text, "`", "``", 0);
    return is_plain ? g_strdup(text->str) : g_strconcat("`", text->str, "`", NULL);
}

/* A pattern that matches only this. */
static char *escape_pattern(const char *name) {
    GString *pattern = g_string_new(name);
    g_string_replace(pattern, "_", "\\_", 0);
    return g_string_free(pattern, FALSE);
}

/* An error leaves the list short. */
static void ask_names(SkepClient *client, SkepInquiry inquiry, GPtrArray *names) {
    g_autofree char *schema = inquiry.schema ? escape_pattern(inquiry.schema) : NULL,
                    *table = inquiry.name ? escape_pattern(inquiry.name) : NULL;
    inquiry.schema = schema;
    inquiry.name = table;
    size_t column = inquiry.kind == SKEP_INQUIRY_SCHEMAS ? 0 : inquiry.kind == SKEP_INQUIRY_COLUMNS ? 3 : 2;
    g_autoptr(SkepJob) job = skep_job_inquire(client, &inquiry, NULL);
    for (const SkepFetch *rows; job && (rows = skep_job_fetch(job, NULL)) && rows->n_columns > column;) {
        for (size_t row = 0; row < rows->n_rows; row++) {
            char scratch[SKEP_SERIES_TEXT_BYTES];
            char *name = spell(skep_series_text(&rows->columns[column], row, scratch), inquiry.kind);
            if (name)
                g_ptr_array_add(names, name);
        }
    }
}

typedef struct {
    SkepCompleter *completer;
    const char *typed;
    GHashTable *found;
} Search;

static void offer(const Search *search, const char *word, const char *ending) {
    if (g_ascii_strncasecmp(word + (*word == '`'), search->typed, strlen(search->typed)) == 0)
        g_hash_table_add(search->found, g_strconcat(word, ending, NULL));
}

static void offer_names(const Search *search, SkepInquiry inquiry, const char *ending) {
    SkepCompleter *completer = search->completer;
    g_autofree char *key = g_strdup_printf("%d %s %s", inquiry.kind, inquiry.schema ? inquiry.schema : "",
                                           inquiry.name ? inquiry.name : "");
    GPtrArray *names = g_hash_table_lookup(completer->names, key);
    if (!names) {
        names = g_ptr_array_new_with_free_func(g_free);
        ask_names(completer->shell->client, inquiry, names);
        g_hash_table_insert(completer->names, g_steal_pointer(&key), names);
    }
    for (guint i = 0; i < names->len; i++)
        offer(search, names->pdata[i], ending);
}

static void offer_keywords(const Search *search) {
    g_autofree char *all = g_ascii_isupper(*search->typed) ? g_ascii_strup(keywords, -1) : g_strdup(keywords);
    g_auto(GStrv) words = g_strsplit(all, " ", -1);
    for (GStrv word = words; *word; word++)
        offer(search, *word, "");
}

/* Names, with their dots, and commas; in lower case. */
static GPtrArray *split(const char *text, size_t length) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = text, *end = text + length; at < end; at++) {
        g_autoptr(GString) word = g_string_new(NULL);
        for (; at < end && (is_word_byte(*at) || *at == '.' || *at == '`' || *at == '!'); at++)
            if (*at != '`')
                g_string_append_c(word, g_ascii_tolower(*at));
        if (word->len)
            g_ptr_array_add(words, g_strdup(word->str));
        if (at < end && *at == ',')
            g_ptr_array_add(words, g_strdup(","));
    }
    return words;
}

static bool is_word(const GPtrArray *words, guint i, const char *word) {
    return i < words->len && g_str_equal(words->pdata[i], word);
}

/* Those of the table with that name or alias, or with NULL of every table. */
static void offer_columns(const Search *search, const GPtrArray *words, const char *qualifier) {
    static const char *const after_tables[] = {"select", "where", "group", "order", "set", "lateral", NULL};
    bool is_in_from = false;
    for (guint i = 1, n_tables = 0; i < words->len && n_tables < MAX_TABLES; i++) {
        const char *previous = words->pdata[i - 1];
        is_in_from =
            g_str_equal(previous, "from") || (is_in_from && !g_strv_contains(after_tables, previous));
        if (!g_strv_contains(before_tables, previous) && !(is_in_from && *previous == ','))
            continue;
        g_auto(GStrv) parts = g_strsplit(words->pdata[i], ".", 2);
        const char *table = parts[1] ? parts[1] : parts[0];
        if (!*parts[0] || !*table ||
            (qualifier && !g_str_equal(qualifier, table) &&
             !is_word(words, i + 1 + is_word(words, i + 1, "as"), qualifier)))
            continue;
        const char *database = parts[1] ? parts[0] : search->completer->shell->database;
        offer_names(search, (SkepInquiry){.kind = SKEP_INQUIRY_COLUMNS, .schema = database, .name = table},
                    "");
        n_tables++;
    }
}

static void offer_after(const Search *search, const char *text, size_t start) {
    g_autoptr(GPtrArray) before = split(text, start), words = split(text, strlen(text));
    const char *previous = before->len ? before->pdata[before->len - 1] : "";
    if (start && text[start - 1] == '.') {
        g_autofree char *qualifier = g_strndup(previous, MAX(strlen(previous), 1) - 1);
        offer_columns(search, words, qualifier);
        if (*qualifier && g_hash_table_size(search->found) == 0)
            offer_names(search, (SkepInquiry){.kind = SKEP_INQUIRY_TABLES, .schema = qualifier}, "");
    } else if (before->len == 1 && g_str_equal(previous, "!")) {
        for (size_t i = 0; skep_command_name(i); i++)
            offer(search, skep_command_name(i), "");
    } else if (g_strv_contains(before_databases, previous)) {
        offer_names(search, (SkepInquiry){.kind = SKEP_INQUIRY_SCHEMAS}, "");
    } else if (g_strv_contains(before_tables, previous)) {
        offer_names(search,
                    (SkepInquiry){.kind = SKEP_INQUIRY_TABLES, .schema = search->completer->shell->database},
                    "");
        if (*search->typed && g_hash_table_size(search->found) == 0)
            offer_names(search, (SkepInquiry){.kind = SKEP_INQUIRY_SCHEMAS}, ".");
    } else if (before->len) {
        offer_columns(search, words, NULL);
        if (*search->typed) {
            offer_keywords(search);
            offer_names(search, (SkepInquiry){.kind = SKEP_INQUIRY_FUNCTIONS}, "(");
        }
    }
    if (*search->typed && g_hash_table_size(search->found) == 0)
        offer_keywords(search);
}

static int compare_words(const void *a, const void *b) {
    return g_ascii_strcasecmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *skep_complete(SkepCompleter *completer, const char *text, size_t cursor, size_t *n_typed) {
    if (completer->n_changes != completer->shell->n_changes)
        g_hash_table_remove_all(completer->names);
    completer->n_changes = completer->shell->n_changes;
    size_t start = cursor;
    while (start && is_word_byte(text[start - 1]))
        start--;
    *n_typed = cursor - start;
    g_autofree char *typed = g_strndup(text + start, *n_typed);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    offer_after(&(Search){completer, typed, found}, text, start);

    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, found);
    for (void *word; g_hash_table_iter_next(&entries, &word, NULL);)
        g_ptr_array_add(words, g_strdup(word));
    g_ptr_array_sort(words, compare_words);
    return words;
}
