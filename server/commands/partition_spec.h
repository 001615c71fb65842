/* What a PARTITION clause means for `command->table`, outside an INSERT. */
#pragma once

#include "server/commands/command.h"

/* The value of each key, in the table's order. All must be given. */
const char **skep_partition_spec_values(SkepCommand *command, const SkepAstPartition *spec, GError **error);
/* The name of that partition, which need not exist. */
const char *skep_partition_spec_name(SkepCommand *command, const SkepAstPartition *spec, GError **error);

/* Appends the names of the partitions that match: any keys may be given, with any comparison, and with no
 * `spec` all match. With `needs_match`, none is SKEP_ERROR_NO_PARTITION. */
bool skep_partition_spec_select(SkepCommand *command, const SkepAstPartition *spec, bool needs_match,
                                SkepNameList *names, GError **error);
/* Keeps those of the names that match, whether or not they are partitions yet. `companions`, which may be
 * NULL, has an item for each name, and is kept in step. */
bool skep_partition_spec_filter(SkepCommand *command, const SkepAstPartition *spec, SkepNameList *names,
                                const char **companions, GError **error);
