/* The files that a session has added with ADD FILE, for the scripts of its TRANSFORM clauses. */
#pragma once

#include "server/session.h"
#include "storage/metastore/catalog.h"

/* Their absolute paths, in the order added. */
SkepNameList skep_session_resources(SkepSession *session, SkepArena *arena);
