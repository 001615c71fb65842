/* ALTER. */
#include "planner/parser/definition.h"

#define ARCHIVING_DISABLED 10107

static void add_or_drop_partitions(SkepParser *parser, SkepStatement *statement) {
    bool adds = looking_at(parser, "add");
    parser->token++;
    statement->kind = adds ? SKEP_STATEMENT_ADD_PARTITIONS : SKEP_STATEMENT_DROP_PARTITIONS;
    statement->if_not_exists = adds && take(parser, "if not exists");
    statement->if_exists = !adds && take(parser, "if exists");
    do {
        SkepAstPartition partition = skep_grammar_partition_clause(parser, !adds);
        partition.location = adds ? optional_string(parser, "location") : NULL;
        skep_arena_append(parser->arena, statement->partitions, statement->n_partitions, partition);
    } while (take(parser, ",") || looking_at(parser, "partition"));
    statement->purge = !adds && take(parser, "purge");
}

/* Takes the phrase if it comes, and makes the statement that alteration. */
static bool alters(SkepParser *parser, SkepStatement *statement, const char *phrase,
                   SkepAstAlteration alteration) {
    if (!take(parser, phrase))
        return false;
    statement->kind = SKEP_STATEMENT_ALTER;
    statement->alteration = alteration;
    return true;
}

static bool alter_columns(SkepParser *parser, SkepStatement *statement) {
    SkepAstColumns *columns = &statement->create.columns;
    SkepNames *names = &statement->column_names;
    if (alters(parser, statement, "add columns", SKEP_ALTER_ADD_COLUMNS) ||
        alters(parser, statement, "replace columns", SKEP_ALTER_REPLACE_COLUMNS) ||
        (!statement->partition && alters(parser, statement, "partition column", SKEP_ALTER_PARTITION_KEY))) {
        *columns = skep_grammar_columns(parser, true);
    } else if (alters(parser, statement, "change column|change", SKEP_ALTER_CHANGE_COLUMN)) {
        skep_arena_append(parser->arena, names->items, names->n, skep_grammar_name(parser));
        skep_arena_append(parser->arena, columns->items, columns->n, skep_grammar_column(parser, true));
        statement->first = take(parser, "first");
        if (!statement->first && take(parser, "after"))
            skep_arena_append(parser->arena, names->items, names->n, skep_grammar_name(parser));
    } else if (alters(parser, statement, "drop column", SKEP_ALTER_DROP_COLUMN)) {
        statement->if_exists = take(parser, "if exists");
        skep_arena_append(parser->arena, names->items, names->n, skep_grammar_name(parser));
    } else if (!alters(parser, statement, "update columns", SKEP_ALTER_UPDATE_COLUMNS)) {
        return false;
    }
    statement->cascade = !take(parser, "restrict") && take(parser, "cascade");
    return true;
}

static bool alter_storage(SkepParser *parser, SkepStatement *statement) {
    SkepAstCreateTable *create = &statement->create;
    SkepAstStorage *storage = &create->storage;
    if (alters(parser, statement, "set serdeproperties", SKEP_ALTER_FORMAT) ||
        alters(parser, statement, "unset serdeproperties", SKEP_ALTER_UNSET_SERDE_PROPERTIES)) {
        storage->serde_properties = skep_grammar_properties(parser);
    } else if (alters(parser, statement, "set serde", SKEP_ALTER_FORMAT)) {
        storage->serde = skep_grammar_string(parser, NULL);
        storage->serde_properties = optional_properties(parser, "with serdeproperties");
    } else if (alters(parser, statement, "set fileformat inputformat", SKEP_ALTER_FORMAT)) {
        storage->input_format = skep_grammar_string(parser, NULL);
        expect(parser, "outputformat");
        storage->output_format = skep_grammar_string(parser, NULL);
        expect(parser, "serde");
        storage->serde = skep_grammar_string(parser, NULL);
    } else if (alters(parser, statement, "set fileformat", SKEP_ALTER_FORMAT)) {
        storage->stored_as = skep_grammar_name(parser);
    } else if (alters(parser, statement, "set location", SKEP_ALTER_LOCATION)) {
        statement->location = skep_grammar_string(parser, NULL);
    } else if (alters(parser, statement, "clustered by", SKEP_ALTER_BUCKETS)) {
        skep_grammar_buckets(parser, create);
    } else if (alters(parser, statement, "into", SKEP_ALTER_BUCKET_COUNT)) {
        create->n_buckets = (uint32_t)skep_grammar_count(parser, INT32_MAX);
        expect(parser, "buckets");
    } else if (alters(parser, statement, "set skewed location (", SKEP_ALTER_SKEWED_LOCATIONS)) {
        do {
            struct SkepAstSkewedValue value = skep_grammar_skewed_value(parser);
            expect(parser, "=");
            value.location = skep_grammar_string(parser, NULL);
            skep_arena_append(parser->arena, create->skew.values, create->skew.n_values, value);
        } while (take(parser, ","));
        expect(parser, ")");
    } else if (alters(parser, statement, "update statistics", SKEP_ALTER_STATISTICS)) {
        SkepNames *names = &statement->column_names;
        if (take(parser, "for column|for"))
            skep_arena_append(parser->arena, names->items, names->n, skep_grammar_name(parser));
        expect(parser, "set");
        statement->properties = skep_grammar_properties(parser);
    } else {
        return alters(parser, statement, "not clustered", SKEP_ALTER_BUCKETS) ||
               alters(parser, statement, "not sorted", SKEP_ALTER_NOT_SORTED);
    }
    return true;
}

static void owner(SkepParser *parser, SkepStatement *statement) {
    statement->owner_type = take(parser, "role") ? "ROLE" : "USER";
    if (*statement->owner_type == 'U')
        expect(parser, "user");
    statement->text = skep_grammar_name(parser).spelling;
}

/* What cannot follow a PARTITION clause. */
static bool alter_whole_table(SkepParser *parser, SkepStatement *statement) {
    SkepAstConstraints *constraints = &statement->create.constraints;
    if (looking_at(parser, "exchange partition") && take(parser, "exchange")) {
        statement->kind = SKEP_STATEMENT_MOVE_PARTITIONS;
        statement->partition = skep_grammar_partition(parser);
        expect(parser, "with table");
        statement->new_name = statement->table;
        statement->table = skep_grammar_table_name(parser);
    } else if (alters(parser, statement, "touch", SKEP_ALTER_TOUCH)) {
        statement->partition = skep_grammar_partition(parser);
    } else if (alters(parser, statement, "set owner", SKEP_ALTER_OWNER)) {
        owner(parser, statement);
    } else if (looking_at(parser, "add constraint") &&
               alters(parser, statement, "add", SKEP_ALTER_ADD_CONSTRAINT)) {
        skep_arena_append(parser->arena, constraints->items, constraints->n,
                          skep_grammar_constraint(parser, NULL));
    } else if (alters(parser, statement, "drop constraint", SKEP_ALTER_DROP_CONSTRAINT)) {
        statement->text = skep_grammar_name(parser).text;
    } else if (alters(parser, statement, "skewed by", SKEP_ALTER_SKEW)) {
        statement->create.skew = skep_grammar_skew(parser);
    } else {
        return alters(parser, statement, "not skewed", SKEP_ALTER_SKEW) ||
               alters(parser, statement, "not stored as directories", SKEP_ALTER_NOT_AS_DIRECTORIES);
    }
    return true;
}

/* What may follow the table's name and a PARTITION clause. */
static void alter_table(SkepParser *parser, SkepStatement *statement) {
    if (looking_at(parser, "partition ("))
        statement->partition = skep_grammar_partition(parser);
    if (alter_columns(parser, statement) || alter_storage(parser, statement))
        return;
    if (statement->partition && take(parser, "rename to")) {
        statement->kind = SKEP_STATEMENT_MOVE_PARTITIONS;
        skep_arena_append(parser->arena, statement->partitions, statement->n_partitions,
                          skep_grammar_partition_clause(parser, false));
    } else if (take(parser, "compact")) {
        skep_grammar_compact(parser, statement);
    } else if (take(parser, "concatenate")) {
        statement->kind = SKEP_STATEMENT_CONCATENATE;
    } else if (looking_at(parser, "archive|unarchive")) {
        skep_grammar_fail(
            parser, ARCHIVING_DISABLED, parser->token->pos,
            "Archiving methods are currently disabled: ARCHIVE and UNARCHIVE are not supported");
    } else if (statement->partition || !alter_whole_table(parser, statement)) {
        skep_grammar_refuse(parser, "ALTER TABLE",
                            "set partition spec|execute|convert|create|drop branch|"
                            "drop tag|enable|disable");
        skep_grammar_expected(parser, "a change such as RENAME TO or ADD PARTITION");
    }
}

static void alter_database(SkepParser *parser, SkepStatement *statement) {
    statement->kind = SKEP_STATEMENT_ALTER_DATABASE;
    statement->database = skep_grammar_name(parser);
    expect(parser, "set");
    skep_grammar_refuse(parser, "ALTER DATABASE SET", "owner group");
    if (take(parser, "owner")) {
        owner(parser, statement);
    } else if (take(parser, "managedlocation")) {
        statement->managed_location = skep_grammar_string(parser, NULL);
    } else if (take(parser, "location")) {
        statement->location = skep_grammar_string(parser, NULL);
    } else {
        expect(parser, "dbproperties");
        statement->properties = skep_grammar_properties(parser);
    }
}

void skep_grammar_alter(SkepParser *parser, SkepStatement *statement) {
    skep_grammar_refuse(parser, "ALTER", SKEP_OTHER_OBJECTS);
    if (take(parser, "database|schema")) {
        alter_database(parser, statement);
        return;
    }
    statement->is_view = looking_at(parser, "view");
    expect(parser, "table|view");
    statement->table = skep_grammar_table_name(parser);
    if (take(parser, "rename to")) {
        statement->kind = SKEP_STATEMENT_RENAME;
        statement->new_name = skep_grammar_table_name(parser);
    } else if (take(parser, "set tblproperties")) {
        statement->kind = SKEP_STATEMENT_SET_PROPERTIES;
        statement->properties = skep_grammar_properties(parser);
    } else if (take(parser, "unset tblproperties")) {
        statement->kind = SKEP_STATEMENT_UNSET_PROPERTIES;
        statement->if_exists = take(parser, "if exists");
        statement->properties = skep_grammar_properties(parser);
    } else if (looking_at(parser, "add partition|add if|drop partition|drop if")) {
        add_or_drop_partitions(parser, statement);
    } else if (statement->is_view && !looking_at(parser, "set owner")) {
        take(parser, "as");
        statement->or_replace = true;
        skep_grammar_view_query(parser, statement);
    } else {
        alter_table(parser, statement);
    }
}
