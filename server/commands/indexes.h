/* The statements about indexes. */
#pragma once

#include "server/commands/command.h"

extern const SkepCommandKind skep_create_index_command, skep_rebuild_index_command,
    skep_set_index_properties_command, skep_drop_index_command, skep_show_indexes_command;

/* The name of the table that a CREATE INDEX makes. */
SkepTableName skep_index_table_name(const SkepStatement *create, const SkepTable *table, SkepArena *arena);

/* After an ALTER TABLE of `command->table`: gives its indexes its owner, and its columns' names and types. */
bool skep_indexes_follow(SkepCommand *command, const char *renamed_from, const char *renamed_to,
                         GError **error);
