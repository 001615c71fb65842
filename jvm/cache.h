/* The folder of this user's in which compiled jars are kept and JVMs run. */
#pragma once

#include "common/error.h"

/* Makes it if need be. No other user can write it. */
char *skep_java_cache_folder(GError **error);
/* Makes a folder and waits for the lock on it. Returns a descriptor to close, or -1. */
int skep_java_cache_lock(const char *folder, GError **error);
/* Removes what it can of a folder's contents, following no link. */
void skep_java_cache_empty(const char *folder);
