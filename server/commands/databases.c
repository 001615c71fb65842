/* CREATE, ALTER and DROP DATABASE, and USE. */
#include "server/commands/command.h"
#include "storage/table/change.h"

static bool compile_create(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    SkepDatabase *database = skep_arena_new0(command->arena, SkepDatabase, 1);
    *database = (SkepDatabase){.name = statement->database.text,
                               .comment = statement->comment,
                               .owner = command->request->environment.user,
                               .owner_type = "USER"};
    command->database = database;
    if (statement->location) {
        database->location = skep_normal_location(statement->location, command->arena, error);
        if (!database->location)
            return false;
    }
    if (statement->managed_location) {
        database->managed_location = skep_normal_location(statement->managed_location, command->arena, error);
        if (!database->managed_location)
            return false;
    }
    return skep_add_ast_properties(&database->parameters, statement->properties, command->arena, error);
}

static bool execute_create(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_create_database(command->catalog, command->database, &failure);
    return skep_forgive(failure, command->statement->if_not_exists, SKEP_ERROR_DATABASE_EXISTS, error);
}

static bool compile_drop(SkepCommand *command, GError **error) {
    const SkepStatement *statement = command->statement;
    bool found = skep_find_database(&command->context, &statement->database, statement->if_exists,
                                    &command->database, error);
    command->does_nothing = !command->database;
    return found;
}

static bool execute_drop(SkepCommand *command, GError **error) {
    GError *failure = NULL;
    skep_drop_database(command->catalog, command->database, command->statement->cascade,
                       command->request->cancellable, &failure);
    return skep_forgive(failure, command->statement->if_exists, SKEP_ERROR_NO_DATABASE, error);
}

static bool execute_alter(SkepCommand *command, GError **error) {
    SkepDatabase changes = *command->database;
    changes.owner = command->statement->text;
    changes.owner_type = command->statement->owner_type;
    return skep_alter_database(command->catalog, &changes, error);
}

static bool compile_use(SkepCommand *command, GError **error) {
    return skep_find_database(&command->context, &command->statement->database, false, &command->database,
                              error);
}

static bool execute_use(SkepCommand *command, GError **error G_GNUC_UNUSED) {
    skep_session_use(command->request->session, command->database->name);
    return true;
}

const SkepCommandKind skep_create_database_command = {compile_create, execute_create, .may_block = false};
const SkepCommandKind skep_drop_database_command = {compile_drop, execute_drop, .may_block = true};
const SkepCommandKind skep_use_command = {compile_use, execute_use, .may_block = false};
const SkepCommandKind skep_alter_database_command = {compile_create, execute_alter, .may_block = false};
