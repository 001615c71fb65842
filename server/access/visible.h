/* What listings and hints may show a session: the tables that it owns or has any privilege on, and the
 * databases that it owns or sees a table of. These remove the rest. */
#pragma once

#include "server/session.h"
#include "storage/metastore/catalog.h"

bool skep_keep_visible_databases(SkepSession *session, SkepNameList *databases, GError **error);
/* `to_describe` keeps only those that it may SELECT from. */
bool skep_keep_visible_tables(SkepSession *session, SkepTableList *tables, bool to_describe, GError **error);
