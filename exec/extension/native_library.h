/* Users' shared libraries, which a worker keeps loaded between queries. Safe from any thread. */
#pragma once

#include "exec/extension/language.h"
#include "exec/extension/skep_function.h"

typedef struct SkepLibrary SkepLibrary;

/* A reference to that version of the file. Any other version is unloaded once nothing refers to it. */
SkepLibrary *skep_library_load(const SkepResource *file, GError **error);
void skep_library_release(SkepLibrary *library);

/* A description that has been checked, and lasts as long as the reference. */
const SkepUdf *skep_library_find(const SkepLibrary *library, const char *symbol, GError **error);
