/* The statements about materialized views. DROP is in tables.c. */
#pragma once

#include "planner/optimizer/view_definition.h"
#include "server/commands/command.h"

/* Hive's properties for DISTRIBUTED ON and SORTED ON: lists of names in JSON. */
#define SKEP_DISTRIBUTED_ON_KEY "materializedview.distribute.columns"
#define SKEP_SORTED_ON_KEY "materializedview.sort.columns"

extern const SkepCommandKind skep_create_materialized_view_command, skep_rebuild_view_command,
    skep_set_rewrite_command, skep_show_materialized_views_command;

SkepNameList skep_view_listed_columns(const SkepTable *view, const char *key, SkepArena *arena);
/* For DESCRIBE: "Yes", "No" or "Unknown". Adds the names of the tables that it reads to `sources`. */
const char *skep_view_is_outdated(const SkepBindContext *context, const SkepTable *view,
                                  SkepNameList *sources);

/* view_build.c: brings it up to date, and creates it if its id is 0. */
bool skep_view_build(SkepCommand *command, const SkepViewDefinition *view, GError **error);
