/* The server's side of tables that Java classes read and write. It never loads one. */
#pragma once

#include "server/commands/command.h"

/* For SkepCodeHost. */
const SkepLayout *skep_equip_layout(const SkepCommand *command, const SkepLayout *layout);

/* Gives such a table the columns that its SerDe reports, and so shows that its classes are there. Any other
 * stays as it is. The statement must have been allowed to run code. */
bool skep_take_serde_columns(SkepBindContext *context, SkepTable *table, GError **error);
