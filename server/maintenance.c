/* Each command opens the catalog, does its work in storage/table/, and says what it did. */
#include "server/maintenance.h"

#include "server/auth/gate.h"
#include "storage/table/backup.h"
#include "storage/table/removal.h"
#include "storage/table/restore.h"

#include <stdio.h>

static bool init_metastore(SkepHome *home G_GNUC_UNUSED, const SkepCatalogOptions *where,
                           const SkepMaintenanceOptions *options G_GNUC_UNUSED, GError **error) {
    if (!skep_catalog_init(where, error))
        return false;
    puts("The metastore is ready.");
    return true;
}

/* Opening would make an SQLite metastore, and a mistyped home would then be backed up without a word. */
static SkepCatalog *open_existing(const SkepCatalogOptions *where, GError **error) {
    static const char embedded[] = "jdbc:sqlite:";
    if (!g_str_has_prefix(where->url, embedded) ||
        g_file_test(where->url + strlen(embedded), G_FILE_TEST_EXISTS))
        return skep_catalog_open(where, error);
    skep_set_error(error, SKEP_ERROR_METASTORE, SKEP_NO_POS, "There is no metastore at %s",
                   where->url + strlen(embedded));
    return NULL;
}

static bool back_up(SkepHome *home G_GNUC_UNUSED, const SkepCatalogOptions *where,
                    const SkepMaintenanceOptions *options, GError **error) {
    g_autoptr(SkepCatalog) catalog = open_existing(where, error);
    if (!catalog || !skep_backup_write(catalog, options->argument, error))
        return false;
    printf("The metastore is backed up in %s.\n", options->argument);
    return true;
}

static bool restore_metastore(SkepHome *home, const SkepCatalogOptions *where,
                              const SkepMaintenanceOptions *options, GError **error) {
    if (!skep_home_lock(home, error) || !skep_catalog_init(where, error))
        return false;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, "metastore-replaced-%Y%m%dT%H%M%S.%fZ.backup");
    const char *kept = skep_home_path(home, name);
    g_autoptr(SkepCatalog) catalog = skep_catalog_open(where, error);
    if (!catalog || !skep_backup_restore(catalog, options->argument, options->replace ? kept : NULL, error))
        return false;
    puts("The metastore is restored.");
    if (g_file_test(kept, G_FILE_TEST_EXISTS))
        printf("What it held is backed up in %s.\n", kept);
    return true;
}

static const char *statement_of(const SkepRemoval *removal) {
    switch (removal->kind) {
    case SKEP_REMOVAL_DATABASE:
        return "DROP DATABASE";
    case SKEP_REMOVAL_TABLE:
        return removal->location ? "DROP TABLE" : "DROP VIEW";
    case SKEP_REMOVAL_PARTITIONS:
        return "DROP PARTITION";
    case SKEP_REMOVAL_TRUNCATED:
        return "TRUNCATE";
    case SKEP_REMOVAL_PATHS:
        return "DFS";
    case SKEP_REMOVAL_DIRECTORY:
        return "OVERWRITE DIRECTORY";
    default:
        return "OVERWRITE";
    }
}

static void print_time(int64_t seconds) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    g_autofree char *text = time ? g_date_time_format_iso8601(time) : NULL;
    printf("%s\t", text ? text : "never");
}

static bool list_trash(SkepHome *home G_GNUC_UNUSED, const SkepCatalogOptions *where,
                       const SkepMaintenanceOptions *options G_GNUC_UNUSED, GError **error) {
    g_autoptr(SkepCatalog) catalog = open_existing(where, error);
    if (!catalog)
        return false;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepRemovalList list = skep_read_removals(&txn, NULL);
    if (!skep_txn_end(&txn, error))
        return false;
    puts("ID\tREMOVED\tEXPIRES\tSTATEMENT\tWHAT");
    for (uint32_t i = 0; i < list.n_removals; i++) {
        const SkepRemoval *removal = &list.removals[i];
        printf("%s\t", removal->id);
        print_time(removal->removed_seconds);
        print_time(removal->expiry_seconds);
        printf("%s\t%s", statement_of(removal), removal->database);
        if (removal->table)
            printf(".%s", removal->table);
        if (removal->partition)
            printf(" %s", removal->partition);
        if (removal->n_partitions > 1)
            printf(" and %ld more", removal->n_partitions - 1);
        putchar('\n');
    }
    return true;
}

static bool restore_from_trash(SkepHome *home, const SkepCatalogOptions *where,
                               const SkepMaintenanceOptions *options, GError **error) {
    if (options->replace && options->append)
        return skep_fail(error, SKEP_ERROR_SYNTAX, "Give --replace or --append, not both");
    SkepNewerFiles newer = options->replace  ? SKEP_NEWER_REPLACE
                           : options->append ? SKEP_NEWER_KEEP
                                             : SKEP_NEWER_REFUSE;
    /* Where the server would not follow a user's link, neither does this. */
    g_autoptr(SkepGate) gate = skep_gate_new(options->conf, skep_home_password_path(home), error);
    SkepCatalogOptions guarded = *where;
    guarded.is_guarded = gate && skep_gate_door(gate)->needs_login;
    g_autoptr(SkepCatalog) catalog = gate ? open_existing(&guarded, error) : NULL;
    if (!catalog || !skep_restore_removal(catalog, options->argument, newer, error))
        return false;
    printf("%s is restored.\n", options->argument);
    return true;
}

static const SkepMaintenanceCommand commands[] = {
    {.noun = "metastore", .verb = "init", .run = init_metastore},
    {.noun = "metastore", .verb = "backup", .has_argument = true, .run = back_up},
    {.noun = "metastore", .verb = "restore", .has_argument = true, .run = restore_metastore},
    {.noun = "trash", .verb = "list", .run = list_trash},
    {.noun = "trash", .verb = "restore", .has_argument = true, .run = restore_from_trash},
};

const SkepMaintenanceCommand *skep_maintenance_find(char *const *words) {
    for (const SkepMaintenanceCommand *command = commands; command < commands + G_N_ELEMENTS(commands);
         command++)
        if (g_strv_length((char **)words) == 2U + command->has_argument &&
            g_str_equal(words[0], command->noun) && g_str_equal(words[1], command->verb))
            return command;
    return NULL;
}
