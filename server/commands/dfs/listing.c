/* dfs -ls, -du, -count, -stat and -test. */
#include "server/commands/dfs/dfs.h"

#include <stdlib.h>
#include <sys/stat.h>

#define NANOS_PER_MILLI 1000000
#define NANOS_PER_SECOND 1000000000

static bool expand_all(SkepDfs *dfs, SkepDfsItems *out, GError **error) {
    if (!dfs->arguments.n_names)
        skep_arena_append(dfs->arena, dfs->arguments.names, dfs->arguments.n_names, (const char *)".");
    return skep_dfs_expand(dfs, 0, dfs->arguments.n_names, 0, out, error);
}

/* With -h, as "1.5 K" or "2 M". */
static const char *number_text(const SkepDfs *dfs, uint64_t number) {
    if (number < 1024 || !skep_dfs_has(dfs, "h"))
        return skep_arena_printf(dfs->arena, "%" G_GUINT64_FORMAT, number);
    const char *prefix = "KMGTPE";
    uint64_t unit = 1024;
    for (; prefix[1] && (double)number / (double)unit >= 1023.95; prefix++)
        unit *= 1024;
    uint64_t tenths = (uint64_t)((double)number / (double)unit * 10 + 0.5);
    if (number % unit == 0)
        return skep_arena_printf(dfs->arena, "%" G_GUINT64_FORMAT " %c", number / unit, *prefix);
    return skep_arena_printf(dfs->arena, "%" G_GUINT64_FORMAT ".%d %c", tenths / 10, (int)(tenths % 10),
                             *prefix);
}

static const char *mode_text(const SkepDfs *dfs, uint32_t mode) {
    char *text = skep_arena_strdup(dfs->arena, "rwxrwxrwx");
    for (int i = 0; text[i]; i++)
        if (!(mode & (S_IRUSR >> i)))
            text[i] = '-';
    if (mode & S_ISVTX)
        text[strlen(text) - 1] = mode & S_IXOTH ? 't' : 'T';
    return text;
}

static char *time_text(const SkepFileDetails *details, GTimeZone *zone, const char *format) {
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(details->modified_nanos / NANOS_PER_SECOND);
    g_autoptr(GDateTime) time = zone ? g_date_time_to_timezone(utc, zone) : g_date_time_ref(utc);
    return g_date_time_format(time, format);
}

/* -ls */

/* They only ever grow. */
typedef struct {
    int replicas, owner, group, size;
} Widths;

static int compare_items(const void *first, const void *second, void *data) {
    const SkepFileDetails *a = ((const SkepDfsItem *)first)->details,
                          *b = ((const SkepDfsItem *)second)->details;
    int order = skep_dfs_has(data, "t")
                    ? (a->modified_nanos < b->modified_nanos) - (a->modified_nanos > b->modified_nanos)
                : skep_dfs_has(data, "S")
                    ? (a->status.size < b->status.size) - (a->status.size > b->status.size)
                    : strcmp(a->status.path, b->status.path);
    return order ? skep_dfs_has(data, "r") ? -order : order : strcmp(a->status.path, b->status.path);
}

static bool print_entry(SkepDfs *dfs, const SkepDfsItem *item, const Widths *widths, GError **error) {
    const SkepFileDetails *details = item->details;
    if (skep_dfs_has(dfs, "C"))
        return skep_dfs_print(dfs, error, "%s", item->shown);
    g_autofree char *time = time_text(details, dfs->command->request->environment.time_zone, "%F %R");
    g_autofree char *replicas =
        details->is_folder ? g_strdup("-") : g_strdup_printf("%u", details->n_replicas);
    return skep_dfs_print(dfs, error, "%c%s%c%*s %-*s %-*s %*s %s %s", details->is_folder ? 'd' : '-',
                          mode_text(dfs, details->mode), details->has_acl ? '+' : ' ', widths->replicas,
                          replicas, widths->owner, details->owner, widths->group, details->group,
                          widths->size, number_text(dfs, details->status.size), time, item->shown);
}

static bool list_folder(SkepDfs *dfs, const SkepDfsItem *folder, Widths *widths, GError **error);

static bool list_items(SkepDfs *dfs, SkepDfsItems items, Widths *widths, GError **error) {
    for (const SkepDfsItem *item = items.items; item < items.items + items.n_items; item++) {
        widths->owner = MAX(widths->owner, (int)strlen(item->details->owner));
        widths->group = MAX(widths->group, (int)strlen(item->details->group));
        widths->size =
            MAX(widths->size, g_snprintf(NULL, 0, "%" G_GUINT64_FORMAT, item->details->status.size));
    }
    bool goes_down = skep_dfs_has(dfs, "R") && !skep_dfs_has(dfs, "d");
    for (const SkepDfsItem *item = items.items; item < items.items + items.n_items; item++)
        if (!print_entry(dfs, item, widths, error) ||
            (goes_down && item->details->is_folder && !list_folder(dfs, item, widths, error)))
            return false;
    return true;
}

static bool list_folder(SkepDfs *dfs, const SkepDfsItem *folder, Widths *widths, GError **error) {
    SkepDfsItems children;
    if (!skep_dfs_children(dfs, folder, &children, error))
        return false;
    if (!children.n_items)
        return true;
    qsort_r(children.items, children.n_items, sizeof *children.items, compare_items, dfs);
    return (skep_dfs_has(dfs, "R") || skep_dfs_has(dfs, "C") ||
            skep_dfs_print(dfs, error, "Found %u items", children.n_items)) &&
           list_items(dfs, children, widths, error);
}

static bool list(SkepDfs *dfs, GError **error) {
    SkepDfsItems items = {0};
    Widths widths = {.replicas = 3, .size = 10};
    bool ok = expand_all(dfs, &items, error);
    for (SkepDfsItem *item = items.items; ok && item < items.items + items.n_items; item++)
        ok = item->details->is_folder && !skep_dfs_has(dfs, "d")
                 ? list_folder(dfs, item, &widths, error)
                 : list_items(dfs, (SkepDfsItems){1, item}, &widths, error);
    return ok;
}

/* -du and -count */

typedef struct {
    uint64_t n_folders, n_files, n_bytes, n_stored_bytes;
} Totals;

static bool add_up(SkepDfs *dfs, const SkepDfsItem *item, Totals *totals, GError **error) {
    const SkepFileDetails *details = item->details;
    if (!details->is_folder) {
        totals->n_files++;
        totals->n_bytes += details->status.size;
        totals->n_stored_bytes += details->status.size * details->n_replicas;
        return true;
    }
    totals->n_folders++;
    SkepArenaMark mark = skep_arena_mark(dfs->arena);
    SkepDfsItems children;
    bool ok = skep_dfs_children(dfs, item, &children, error);
    for (uint32_t i = 0; ok && i < children.n_items; i++)
        ok = add_up(dfs, &children.items[i], totals, error);
    skep_arena_release(dfs->arena, mark);
    return ok;
}

static bool measure(SkepDfs *dfs, GError **error) {
    SkepDfsItems items = {0};
    if (!expand_all(dfs, &items, error))
        return false;
    struct Row {
        const char *size, *stored, *name;
    } *rows = NULL;
    uint32_t n_rows = 0;
    if (skep_dfs_has(dfs, "v"))
        skep_arena_append(dfs->arena, rows, n_rows,
                          ((struct Row){"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"}));
    for (SkepDfsItem *item = items.items; item < items.items + items.n_items; item++) {
        SkepDfsItems parts = {1, item};
        if (item->details->is_folder && !skep_dfs_has(dfs, "s") &&
            !skep_dfs_children(dfs, item, &parts, error))
            return false;
        for (const SkepDfsItem *part = parts.items; part < parts.items + parts.n_items; part++) {
            Totals totals = {0};
            if (!add_up(dfs, part, &totals, error))
                return false;
            skep_arena_append(dfs->arena, rows, n_rows,
                              ((struct Row){number_text(dfs, totals.n_bytes),
                                            number_text(dfs, totals.n_stored_bytes), part->shown}));
        }
    }
    int size_width = 0, stored_width = 0;
    for (uint32_t i = 0; i < n_rows; i++) {
        size_width = MAX(size_width, (int)strlen(rows[i].size));
        stored_width = MAX(stored_width, (int)strlen(rows[i].stored));
    }
    for (uint32_t i = 0; i < n_rows; i++)
        if (!skep_dfs_print(dfs, error, "%-*s  %-*s  %s", size_width, rows[i].size, stored_width,
                            rows[i].stored, rows[i].name))
            return false;
    return true;
}

static bool print_count(SkepDfs *dfs, const char *folders, const char *files, const char *bytes,
                        const char *name, GError **error) {
    return skep_dfs_print(dfs, error, "%12s %12s %18s %s", folders, files, bytes, name);
}

static bool count(SkepDfs *dfs, GError **error) {
    SkepDfsItems items = {0};
    bool ok = expand_all(dfs, &items, error) &&
              (!skep_dfs_has(dfs, "v") ||
               print_count(dfs, "DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE", "PATHNAME", error));
    for (const SkepDfsItem *item = items.items; ok && item < items.items + items.n_items; item++) {
        Totals totals = {0};
        ok = add_up(dfs, item, &totals, error) &&
             print_count(dfs, number_text(dfs, totals.n_folders), number_text(dfs, totals.n_files),
                         number_text(dfs, totals.n_bytes), item->shown, error);
    }
    return ok;
}

/* -stat and -test */

/* NULL for an unknown letter. */
static char *field_text(const SkepDfs *dfs, const SkepDfsItem *item, char letter) {
    const SkepFileDetails *details = item->details;
    switch (letter) {
    case 'a':
        return g_strdup_printf("%o", details->mode);
    case 'A':
        return g_strdup(mode_text(dfs, details->mode));
    case 'b':
        return g_strdup(number_text(dfs, details->status.size));
    case 'F':
        return g_strdup(details->is_folder ? "directory" : "regular file");
    case 'g':
        return g_strdup(details->group);
    case 'n':
        return g_strdup(skep_dfs_name(item));
    case 'r':
        return g_strdup_printf("%u", details->n_replicas);
    case 'u':
        return g_strdup(details->owner);
    case 'y':
        return time_text(details, NULL, "%F %T");
    case 'Y':
        return g_strdup_printf("%" G_GINT64_FORMAT, details->modified_nanos / NANOS_PER_MILLI);
    default:
        return letter == '%' ? g_strdup("%") : NULL;
    }
}

static bool show_status(SkepDfs *dfs, GError **error) {
    bool has_format = dfs->arguments.n_names > 1 && strchr(dfs->arguments.names[0], '%');
    SkepDfsItems items = {0};
    bool ok = skep_dfs_expand(dfs, has_format, dfs->arguments.n_names, 0, &items, error);
    for (const SkepDfsItem *item = items.items; ok && item < items.items + items.n_items; item++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (const char *at = has_format ? dfs->arguments.names[0] : "%y"; *at; at++) {
            g_autofree char *text = *at == '%' && at[1] ? field_text(dfs, item, *++at) : g_strndup(at, 1);
            if (!text)
                return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                                 "%%%.*s is not supported in the format of dfs -stat",
                                 (int)(g_utf8_next_char(at) - at), at);
            g_string_append(line, text);
        }
        ok = skep_dfs_print(dfs, error, "%s", line->str);
    }
    return ok;
}

/* As in Hive, a test that does not hold fails the statement. */
static bool test(SkepDfs *dfs, GError **error) {
    if (dfs->options.n_names != 1)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "dfs -test takes one of -d, -e, -f, -s and -z");
    SkepDfsItems items = {0};
    if (!skep_dfs_expand(dfs, 0, 1, 0, &items, error))
        return false;
    for (const SkepDfsItem *item = items.items; item < items.items + items.n_items; item++) {
        if (skep_dfs_has(dfs, item->details->is_folder ? "f" : "d"))
            return skep_dfs_fail(dfs, item->shown,
                                 item->details->is_folder ? "Is a directory" : "Is not a directory", error);
        if (skep_dfs_has(dfs, item->details->status.size ? "z" : "s"))
            return skep_dfs_fail(dfs, item->shown, item->details->status.size ? "Is not empty" : "Is empty",
                                 error);
    }
    return true;
}

// clang-format off
const SkepDfsVerb skep_dfs_listing_verbs[] = {
    {.name = "ls", .options = "C d h R t S r", .run = list},
    {.name = "lsr", .options = "C d h t S r", .run = list, .implied = "R"},
    {.name = "du", .options = "s h v", .run = measure},
    {.name = "dus", .options = "h v", .run = measure, .implied = "s"},
    {.name = "count", .options = "h v", .min_arguments = 1, .run = count},
    {.name = "stat", .options = "", .min_arguments = 1, .run = show_status},
    {.name = "test", .options = "d e f s z", .min_arguments = 1, .max_arguments = 1, .run = test},
    {0},
};
// clang-format on
