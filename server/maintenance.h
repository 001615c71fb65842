/* The commands `skep metastore ...` and `skep trash ...`, which work on the metastore directly. */
#pragma once

#include "server/home.h"

typedef struct {
    const SkepConf *conf;
    const char *argument; /* the file, or the entry of the trash */
    bool replace, append;
} SkepMaintenanceOptions;

typedef struct {
    const char *noun, *verb;
    bool has_argument;
    bool (*run)(SkepHome *home, const SkepCatalogOptions *catalog, const SkepMaintenanceOptions *options,
                GError **error);
} SkepMaintenanceCommand;

/* The one that takes those words, or NULL. */
const SkepMaintenanceCommand *skep_maintenance_find(char *const *words);
