/* Each kind of statement has a rule, and one without a rule is refused. Its paths are checked whatever its
 * kind. A table or database that does not exist passes, so that compiling reports it. */
#include "server/access/authorize.h"

#include "planner/parser/changes.h"
#include "server/access/paths.h"
#include "server/access/visible.h"
#include "server/commands/indexes.h"
#include "storage/fs/relative.h"
#include "storage/table/change.h"
#include "storage/table/java_layout.h"

#define SELECT SKEP_PRIVILEGE_SELECT
#define INSERT SKEP_PRIVILEGE_INSERT
#define DELETE SKEP_PRIVILEGE_DELETE
#define READ_AND_WRITE SKEP_PRIVILEGE_ALL_ON_PATH

typedef struct {
    SkepBindGuard guard;
    SkepCommand *command;
    const SkepStatement *statement; /* for EXPLAIN, the one explained */
    SkepRights *rights;
    uint32_t n_checked;
    int64_t *checked; /* the ids of the tables that the rule has passed */
    uint32_t n_reads;
    struct Read {
        const SkepTable *view, *table;
    } * reads; /* that the guard has passed */
    uint32_t n_definers;
    SkepRights **definers; /* of the views' owners so far */
} Check;

typedef struct {
    const char *admin_deed;   /* it needs the admin role */
    SkepPrivilege privileges; /* on the statement's table; OVERWRITE adds DELETE */
    bool to_pass_on, needs_owner, is_known;
    bool (*more)(Check *check, const SkepStatement *statement, GError **error);
} Rule;

/* Tables and databases */

static bool check_table(Check *check, const SkepTable *table, Rule rule, GError **error) {
    if (!table)
        return true;
    if (!table->temporary)
        skep_arena_append(check->command->arena, check->checked, check->n_checked, table->id);
    return rule.needs_owner
               ? skep_rights_need_table_owner(check->rights, table, error)
               : skep_rights_need_table(check->rights, table, rule.privileges, rule.to_pass_on, error);
}

static bool check_named(Check *check, const SkepTableName *name, Rule rule, GError **error) {
    const SkepTable *table = NULL;
    bool ok = !name->name.text || (skep_find_table(&check->command->context, name, true, &table, error) &&
                                   check_table(check, table, rule, error));
    skep_error_locate(error, name->database.text ? name->database.pos : name->name.pos);
    return ok;
}

/* A new table, or a new name for one. */
static bool check_newcomer(Check *check, const SkepTableName *name, bool takes_folder, GError **error) {
    SkepBindContext shared = check->command->context;
    shared.catalog = skep_catalog_holding(shared.catalog, false);
    const SkepDatabase *database;
    const SkepTable *table = NULL;
    if (!skep_find_database(&shared, &name->database, false, &database, error) ||
        !skep_rights_need_database_owner(check->rights, database, error) ||
        (takes_folder && !skep_find_table(&shared, name, true, &table, error)))
        return false;
    const char *location = skep_table_default_location(database, name->name.text, shared.arena, error);
    return location &&
           (!takes_folder || table || skep_rights_need_new_folder(check->rights, location, error));
}

static bool check_parents(Check *check, SkepAstConstraints constraints, GError **error) {
    for (uint32_t i = 0; i < constraints.n; i++)
        if (!check_named(check, &constraints.items[i].parent, (Rule){.privileges = SELECT}, error))
            return false;
    return true;
}

/* The other tables that a definition draws on. */
static bool check_references(Check *check, const SkepAstCreateTable *create, GError **error) {
    for (uint32_t i = 0; i < create->columns.n; i++)
        if (!check_parents(check, create->columns.items[i].constraints, error))
            return false;
    for (uint32_t i = 0; i < create->partition_keys.n; i++)
        if (!check_parents(check, create->partition_keys.items[i].constraints, error))
            return false;
    return check_parents(check, create->constraints, error) &&
           check_named(check, &create->like, (Rule){.privileges = SELECT}, error);
}

/* Paths */

/* The tree is the statement's own, and no one has read it yet. */
static bool check_location(Check *check, const char *const *location, SkepPrivilege wanted, GError **error) {
    if (!*location)
        return true;
    const char *path = skep_rights_need_path(check->rights, *location, wanted, false, error);
    if (path)
        *(const char **)location = path;
    return path;
}

static bool check_property(Check *check, const char *key, const char *value, GError **error) {
    return check->rights->is_admin || g_ascii_strcasecmp(key, "avro.schema.url") != 0 || !value || !*value ||
           g_str_equal(value, "none") ||
           skep_rights_need_path(check->rights, skep_qualify_location(value, check->command->arena), SELECT,
                                 false, error);
}

static bool check_properties(Check *check, SkepAstProperties properties, GError **error) {
    for (uint32_t i = 0; i < properties.n; i++)
        if (!check_property(check, properties.items[i].key, properties.items[i].value, error))
            return false;
    return true;
}

/* A partition's relative location starts at its table's. */
static bool check_partition_location(Check *check, const SkepStatement *statement,
                                     SkepAstPartition *partition, GError **error) {
    const char *given = partition->location;
    if (!given || *given == '/' || g_uri_peek_scheme(given))
        return check_location(check, &partition->location, READ_AND_WRITE, error);
    const SkepTable *table;
    if (!skep_find_table(&check->command->context, &statement->table, false, &table, error))
        return false;
    if (table->storage.location)
        partition->location =
            skep_arena_printf(check->command->arena, "%s/%s", table->storage.location, given);
    return check_location(check, &partition->location, READ_AND_WRITE, error);
}

static SkepPrivilege needed_at_location(const SkepStatement *statement) {
    if (statement->kind == SKEP_STATEMENT_INSERT || statement->kind == SKEP_STATEMENT_EXPORT)
        return INSERT;
    return statement->kind == SKEP_STATEMENT_LOAD && statement->local ? SELECT : READ_AND_WRITE;
}

static bool check_paths(Check *check, const SkepStatement *statement, GError **error) {
    for (uint32_t i = 0; i < statement->n_partitions; i++)
        if (!check_partition_location(check, statement, &statement->partitions[i], error))
            return false;
    for (uint32_t i = 0; i < statement->create.skew.n_values; i++)
        if (!check_location(check, &statement->create.skew.values[i].location, READ_AND_WRITE, error))
            return false;
    return check_location(check, &statement->location, needed_at_location(statement), error) &&
           check_location(check, &statement->managed_location, READ_AND_WRITE, error) &&
           check_properties(check, statement->properties, error) &&
           check_properties(check, statement->create.storage.serde_properties, error);
}

/* What some kinds need besides */

static bool check_create_database(Check *check, const SkepStatement *statement, GError **error) {
    SkepCommand *command = check->command;
    const SkepDatabase *existing;
    if (!skep_find_database(&command->context, &statement->database, true, &existing, error))
        return false;
    if (existing || statement->location)
        return true;
    SkepDatabase warehouse = {.location = skep_catalog_warehouse(check->rights->server->catalog)};
    const char *stem =
        skep_table_default_location(&warehouse, statement->database.text, command->arena, error);
    return stem && skep_rights_need_new_folder(check->rights,
                                               skep_arena_printf(command->arena, "%s.db", stem), error);
}

/* All in its folder goes with it. */
static bool check_dropped_database(Check *check, const SkepDatabase *database, GError **error) {
    SkepCommand *command = check->command;
    if (!database || check->rights->is_admin)
        return true;
    if (!skep_rights_need_database_owner(check->rights, database, error))
        return false;
    SkepTxn txn = skep_txn_begin(check->rights->server->catalog, SKEP_TXN_READ, command->arena);
    SkepGrants owners = skep_read_owners(&txn);
    for (const SkepGrant *owner = owners.grants; owner < owners.grants + owners.n_grants; owner++)
        if (g_str_equal(owner->database, database->name) &&
            !skep_rights_include(check->rights, owner->holder))
            skep_rights_deny(check->rights, skep_txn_error(&txn), "does not own every table of %s",
                             database->name);
    return skep_txn_end(&txn, error);
}

static bool check_see_database(Check *check, const SkepStatement *statement, GError **error) {
    const SkepDatabase *database;
    if (!skep_find_database(&check->command->context, &statement->database, false, &database, error))
        return false;
    SkepNameList one = {1, (const char *[]){database->name}};
    return skep_keep_visible_databases(check->command->request->session, &one, error) &&
           (one.n_names || skep_rights_deny(check->rights, error, "has no privilege in %s", database->name));
}

static bool check_create_table(Check *check, const SkepStatement *statement, GError **error) {
    return statement->create.temporary ||
           check_newcomer(check, &statement->table, !statement->location, error);
}

static bool check_create_view(Check *check, const SkepStatement *statement, GError **error) {
    SkepBindContext shared = check->command->context;
    shared.catalog = skep_catalog_holding(shared.catalog, false);
    const SkepTable *old = NULL;
    if (statement->or_replace && !skep_find_table(&shared, &statement->table, true, &old, error))
        return false;
    return old ? check_table(check, old, (Rule){.needs_owner = true}, error)
               : check_newcomer(check, &statement->table, false, error);
}

/* Renaming never moves a folder onto one that has files, and an external table's stays where it is. */
static bool check_rename(Check *check, const SkepStatement *statement, GError **error) {
    const SkepTable *table;
    return skep_find_table(&check->command->context, &statement->table, false, &table, error) &&
           (table->temporary ||
            check_newcomer(check, &statement->new_name,
                           table->kind == SKEP_TABLE_MANAGED || table->kind == SKEP_TABLE_MATERIALIZED_VIEW,
                           error));
}

static bool check_create_index(Check *check, const SkepStatement *statement, GError **error) {
    const SkepTable *table;
    if (!skep_find_table(&check->command->context, &statement->table, false, &table, error))
        return false;
    SkepTableName name = skep_index_table_name(statement, table, check->command->arena);
    return check_newcomer(check, &name, !statement->location, error);
}

static bool check_classes(Check *check, const SkepStatement *statement, GError **error) {
    const SkepTable *table = NULL;
    bool needs_java = false;
    return check->rights->is_admin ||
           (skep_find_table(&check->command->context, &statement->table, true, &table, error) &&
            (!table || skep_table_needs_java(check->command->context.catalog, table, &needs_java, error)) &&
            (!needs_java || skep_rights_need_admin(check->rights, SKEP_JAVA_DEED, error)));
}

static bool check_exchange(Check *check, const SkepStatement *statement, GError **error) {
    return (!statement->new_name.name.text || check_classes(check, statement, error)) &&
           check_named(check, &statement->new_name, (Rule){.needs_owner = true}, error);
}

/* A view reads with its owner's rights, so it must not be pressed on someone who has more. */
static bool check_alter(Check *check, const SkepStatement *statement, GError **error) {
    const SkepTable *table;
    if (statement->alteration <= SKEP_ALTER_UNSET_SERDE_PROPERTIES ||
        statement->alteration == SKEP_ALTER_UPDATE_COLUMNS)
        return check_classes(check, statement, error);
    if (statement->alteration != SKEP_ALTER_OWNER)
        return true;
    return skep_find_table(&check->command->context, &statement->table, false, &table, error) &&
           (!table->view_text ||
            skep_rights_include(check->rights, skep_principal(statement->text, statement->owner_type)) ||
            skep_rights_need_admin(check->rights, "giving a view away", error));
}

/* Reading the target, which all three do, needs SELECT as it would in a query. */
static bool check_changes(Check *check, const SkepStatement *statement, GError **error) {
    static const SkepPrivilege needed[] = {[SKEP_CHANGE_UPDATE] = SKEP_PRIVILEGE_UPDATE,
                                           [SKEP_CHANGE_DELETE] = DELETE,
                                           [SKEP_CHANGE_INSERT] = INSERT};
    Rule rule = {0};
    for (uint32_t i = 0; i < statement->changes->n_clauses; i++)
        rule.privileges |= needed[statement->changes->clauses[i].kind];
    return check_named(check, &statement->table, rule, error);
}

static bool check_msck(Check *check, const SkepStatement *statement, GError **error) {
    return !statement->drops || check_named(check, &statement->table, (Rule){.privileges = DELETE}, error);
}

static bool check_table_status(Check *check, const SkepStatement *statement, GError **error) {
    SkepTableName name = {statement->database, {statement->pattern, statement->pattern, statement->pos}};
    return !statement->partition || check_named(check, &name, (Rule){.privileges = SELECT}, error);
}

static bool check_add_files(Check *check, const SkepStatement *statement, GError **error) {
    g_auto(GStrv) words = NULL;
    g_shell_parse_argv(statement->text, NULL, &words, NULL); /* executing splits them alike, or fails */
    for (char **word = words; word && *word; word++)
        if (!skep_rights_need_path(check->rights, *word, SELECT, false, error))
            return false;
    return true;
}

/* A table that stays in the export can write there. */
static bool check_import(Check *check, const SkepStatement *statement, GError **error) {
    bool is_in_place = statement->create.external && !statement->location;
    return check_location(check, &statement->text, is_in_place ? READ_AND_WRITE : SELECT, error) &&
           skep_rights_need_path(check->rights,
                                 skep_arena_printf(check->command->arena, "%s/_metadata", statement->text),
                                 SELECT, false, error);
}

/* Its name and its properties may have come from the export. */
static bool check_imported(Check *check, const SkepTable *table, GError **error) {
    if (table->id)
        return check_table(check, table, (Rule){.needs_owner = true}, error);
    const SkepProperties lists[] = {table->parameters, table->storage.serde_parameters};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (uint32_t j = 0; j < lists[i].n_items; j++)
            if (!check_property(check, lists[i].items[j].key, lists[i].items[j].value, error))
                return false;
    SkepTableName name = {.database.text = table->database, .name.text = table->name};
    return check_newcomer(check, &name, !check->statement->location, error);
}

/* OPEN kinds name no table, or filter what they list, or have their settings checked by the session. */
#define OPEN                                                                                                 \
    { .is_known = true }
#define NEEDS(...)                                                                                           \
    { .is_known = true, __VA_ARGS__ }

// clang-format off
static const Rule rules[] = {
    [SKEP_STATEMENT_QUERY] = OPEN,
    [SKEP_STATEMENT_INSERT] = NEEDS(.privileges = INSERT),
    [SKEP_STATEMENT_CHANGE_ROWS] = NEEDS(.more = check_changes),
    [SKEP_STATEMENT_ANALYZE] = NEEDS(.privileges = SELECT | INSERT),
    [SKEP_STATEMENT_LOAD] = NEEDS(.privileges = INSERT),
    [SKEP_STATEMENT_EXPORT] = NEEDS(.privileges = SELECT),
    [SKEP_STATEMENT_IMPORT] = NEEDS(.needs_owner = true, .more = check_import),

    [SKEP_STATEMENT_CREATE_DATABASE] = NEEDS(.more = check_create_database),
    [SKEP_STATEMENT_DROP_DATABASE] = OPEN, /* until it is compiled */
    [SKEP_STATEMENT_ALTER_DATABASE] = NEEDS(.admin_deed = "ALTER DATABASE"),
    [SKEP_STATEMENT_USE] = OPEN,

    [SKEP_STATEMENT_CREATE_TABLE] = NEEDS(.more = check_create_table),
    [SKEP_STATEMENT_CREATE_VIEW] = NEEDS(.more = check_create_view),
    [SKEP_STATEMENT_DROP_TABLE] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_DROP_VIEW] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_TRUNCATE] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_CONCATENATE] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_COMPACT] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_TRANSACTIONS] = OPEN, /* see server/commands/transactions.c */
    [SKEP_STATEMENT_SET_PROPERTIES] = NEEDS(.needs_owner = true, .more = check_classes),
    [SKEP_STATEMENT_UNSET_PROPERTIES] = NEEDS(.needs_owner = true, .more = check_classes),
    [SKEP_STATEMENT_ALTER] = NEEDS(.needs_owner = true, .more = check_alter),
    [SKEP_STATEMENT_RENAME] = NEEDS(.needs_owner = true, .more = check_rename),
    [SKEP_STATEMENT_MOVE_PARTITIONS] = NEEDS(.needs_owner = true, .more = check_exchange),
    [SKEP_STATEMENT_ADD_PARTITIONS] = NEEDS(.privileges = INSERT),
    [SKEP_STATEMENT_DROP_PARTITIONS] = NEEDS(.privileges = DELETE),
    [SKEP_STATEMENT_MSCK] = NEEDS(.privileges = INSERT, .more = check_msck),

    [SKEP_STATEMENT_CREATE_MATERIALIZED_VIEW] = NEEDS(.more = check_create_table),
    [SKEP_STATEMENT_REBUILD_VIEW] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_SET_REWRITE] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_DROP_MATERIALIZED_VIEW] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_SHOW_MATERIALIZED_VIEWS] = OPEN,
    [SKEP_STATEMENT_CREATE_INDEX] = NEEDS(.needs_owner = true, .more = check_create_index),
    [SKEP_STATEMENT_REBUILD_INDEX] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_SET_INDEX_PROPERTIES] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_DROP_INDEX] = NEEDS(.needs_owner = true),
    [SKEP_STATEMENT_SHOW_INDEXES] = NEEDS(.privileges = SELECT),

    [SKEP_STATEMENT_CREATE_FUNCTION] = NEEDS(.admin_deed = "creating a function or a macro"),
    [SKEP_STATEMENT_DROP_FUNCTION] = NEEDS(.admin_deed = "dropping a function or a macro"),
    [SKEP_STATEMENT_ADD_FILES] = NEEDS(.more = check_add_files),
    [SKEP_STATEMENT_RELOAD_FUNCTIONS] = OPEN,
    [SKEP_STATEMENT_DELETE_FILES] = OPEN,
    [SKEP_STATEMENT_LIST_FILES] = OPEN,
    [SKEP_STATEMENT_DFS] = NEEDS(.admin_deed = "dfs"),
    [SKEP_STATEMENT_ADD_JARS] = NEEDS(.admin_deed = "adding a jar"),
    [SKEP_STATEMENT_DELETE_JARS] = OPEN,
    [SKEP_STATEMENT_LIST_JARS] = OPEN,

    [SKEP_STATEMENT_SHOW_DATABASES] = OPEN,
    [SKEP_STATEMENT_SHOW_TABLES] = OPEN,
    [SKEP_STATEMENT_SHOW_VIEWS] = OPEN,
    [SKEP_STATEMENT_SHOW_TABLE_STATUS] = NEEDS(.more = check_table_status),
    [SKEP_STATEMENT_SHOW_CREATE_DATABASE] = NEEDS(.more = check_see_database),
    [SKEP_STATEMENT_DESCRIBE_DATABASE] = NEEDS(.more = check_see_database),
    [SKEP_STATEMENT_DESCRIBE_TABLE] = NEEDS(.privileges = SELECT),
    [SKEP_STATEMENT_SHOW_PARTITIONS] = NEEDS(.privileges = SELECT),
    [SKEP_STATEMENT_SHOW_COLUMNS] = NEEDS(.privileges = SELECT),
    [SKEP_STATEMENT_SHOW_PROPERTIES] = NEEDS(.privileges = SELECT),
    [SKEP_STATEMENT_SHOW_CREATE_TABLE] = NEEDS(.privileges = SELECT, .to_pass_on = true),
    [SKEP_STATEMENT_SHOW_FUNCTIONS] = OPEN,
    [SKEP_STATEMENT_DESCRIBE_FUNCTION] = OPEN,
    [SKEP_STATEMENT_SHOW_CONF] = OPEN,
    [SKEP_STATEMENT_SET] = OPEN,
    [SKEP_STATEMENT_RESET] = OPEN,
};
// clang-format on

static bool check_clause(Check *check, const SkepStatement *statement, GError **error) {
    Rule rule = statement->kind < G_N_ELEMENTS(rules) ? rules[statement->kind] : (Rule){0};
    if (!rule.is_known)
        return skep_rights_deny(check->rights, error, "cannot run a statement that has no rule");
    if (statement->overwrite)
        rule.privileges |= DELETE;
    return (!rule.admin_deed || skep_rights_need_admin(check->rights, rule.admin_deed, error)) &&
           (!(rule.needs_owner || rule.privileges) || check_named(check, &statement->table, rule, error)) &&
           (!rule.more || rule.more(check, statement, error)) &&
           check_references(check, &statement->create, error) && check_paths(check, statement, error);
}

/* The binder's guard */

static bool was_checked(const Check *check, const SkepTable *table) {
    bool found = !table || table->temporary || !table->id;
    for (uint32_t i = 0; !found && i < check->n_checked; i++)
        found = check->checked[i] == table->id;
    return found;
}

/* A view's owner answers for what it reads. Asking each time, and not only when it is made, keeps it from
 * reading a table that has since taken the name of one of its own. */
static SkepRights *reader_in(Check *check, const SkepTable *view, GError **error) {
    if (check->statement->kind ==
        SKEP_STATEMENT_REBUILD_VIEW) /* its owner will read the rows, whoever asks */
        view = view ? view : check->command->table;
    else if (!view || check->rights->is_admin)
        return check->rights;
    SkepPrincipal owner = skep_table_owner(view);
    for (uint32_t i = 0; i < check->n_definers; i++)
        if (skep_principal_equal(check->definers[i]->principal, owner))
            return check->definers[i];
    SkepRights *rights = skep_rights_of_principal(check->rights->server, owner, check->command->arena, error);
    if (rights)
        skep_arena_append(check->command->arena, check->definers, check->n_definers, rights);
    return rights;
}

static bool passes_on(const Check *check, const SkepTable *view) {
    SkepStatementKind kind = check->statement->kind;
    return view || kind == SKEP_STATEMENT_CREATE_VIEW || kind == SKEP_STATEMENT_CREATE_MATERIALIZED_VIEW ||
           kind == SKEP_STATEMENT_REBUILD_VIEW;
}

static bool may_read_table(SkepBindGuard *guard, const SkepTable *view, const SkepTable *table,
                           GError **error) {
    Check *check = (Check *)guard;
    if (view && table->temporary)
        return skep_rights_deny(check->rights, error,
                                "cannot put the temporary table %s.%s in place of another", table->database,
                                table->name);
    /* A LOAD may read its files as a copy of its target. */
    if (check->statement->kind == SKEP_STATEMENT_LOAD && !view && check->command->table &&
        table->id == check->command->table->id && !g_str_equal(table->name, check->command->table->name))
        return true;
    for (uint32_t i = 0; i < check->n_reads; i++)
        if (check->reads[i].view == view && check->reads[i].table == table)
            return true;
    const SkepRights *reader = reader_in(check, view, error);
    if (!reader || !skep_rights_need_table(reader, table, SELECT, passes_on(check, view), error))
        return false;
    skep_arena_append(check->command->arena, check->reads, check->n_reads, ((struct Read){view, table}));
    return true;
}

static const char *may_read_file(SkepBindGuard *guard, const SkepTable *view, const char *path,
                                 GError **error) {
    Check *check = (Check *)guard;
    SkepRights *reader = reader_in(check, view, error);
    return reader ? skep_rights_need_path(reader, path, SELECT, passes_on(check, view), error) : NULL;
}

/* Even in a view, because the session's settings and files become the script's. */
static bool may_run_script(SkepBindGuard *guard, GError **error) {
    return skep_rights_need_admin(((Check *)guard)->rights, "TRANSFORM", error);
}

static bool keep_visible(SkepBindGuard *guard, SkepTableList *tables) {
    return skep_keep_visible_tables(((Check *)guard)->command->request->session, tables, false, NULL);
}

bool skep_authorize_statement(SkepCommand *command, GError **error) {
    if (!skep_server_is_guarded(command->request->server))
        return true;
    const SkepStatement *statement = command->statement;
    Check *check = skep_arena_new0(command->arena, Check, 1);
    *check =
        (Check){.guard = {may_read_table, may_read_file, may_run_script, keep_visible},
                .command = command,
                .statement = statement->kind == SKEP_STATEMENT_EXPLAIN ? statement->explained : statement,
                .rights = skep_rights_of_session(command->request->session, command->arena, error)};
    command->context.guard = &check->guard;
    if (!check->rights)
        return false;
    if (check->statement->kind == SKEP_STATEMENT_ACCESS)
        return true; /* who may grant what is part of its meaning: see server/commands/grants.c */
    for (const SkepStatement *clause = check->statement; clause; clause = clause->next_insert)
        if (!check_clause(check, clause, error))
            return false;
    return true;
}

bool skep_authorize_compiled(SkepCommand *command, GError **error) {
    Check *check = (Check *)command->context.guard;
    if (!check || check->statement->kind == SKEP_STATEMENT_ACCESS)
        return true;
    SkepStatementKind kind = check->statement->kind;
    if (kind == SKEP_STATEMENT_IMPORT)
        return check_imported(check, command->table, error);
    if (kind == SKEP_STATEMENT_DROP_DATABASE)
        return check_dropped_database(check, command->database, error);
    /* A table of that name may have been dropped meanwhile, and have left its files. */
    if ((kind == SKEP_STATEMENT_CREATE_TABLE || kind == SKEP_STATEMENT_CREATE_MATERIALIZED_VIEW) &&
        !command->table && !check_create_table(check, check->statement, error))
        return false;
    bool only_met_it = (kind == SKEP_STATEMENT_CREATE_TABLE || kind == SKEP_STATEMENT_CREATE_VIEW) &&
                       (command->is_explained || command->does_nothing);
    bool is_same =
        (only_met_it || was_checked(check, command->table)) && was_checked(check, command->defined);
    for (uint32_t i = 0; is_same && i < command->context.n_accesses; i++)
        is_same =
            !command->context.accesses[i].written || was_checked(check, command->context.accesses[i].table);
    return is_same ||
           skep_fail(error, SKEP_ERROR_SEMANTIC, "A table was replaced while the statement was checked");
}

bool skep_authorize_code(SkepCommand *command, const char *function, GError **error) {
    Check *check = (Check *)command->context.guard;
    return !check || skep_rights_need_admin(check->rights, function, error);
}

bool skep_authorize_sources(SkepCommand *command, SkepFileList files, GError **error) {
    Check *check = (Check *)command->context.guard;
    return !check || skep_rights_need_files(check->rights, files,
                                            check->statement->kind == SKEP_STATEMENT_LOAD
                                                ? needed_at_location(check->statement)
                                                : SELECT,
                                            error);
}
