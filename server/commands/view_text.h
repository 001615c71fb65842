/* The text that a view is stored with, which means the same in any database and after its tables gain
 * columns. */
#pragma once

#include "planner/binder/binder.h"

/* The query of a CREATE VIEW that binds, with a database before each table, each star spelled out, and the
 * column names that the statement gives. */
const char *skep_view_text_expand(const SkepBindContext *context, const SkepStatement *create,
                                  GError **error);
