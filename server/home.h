/* A server's home: the private folder that holds its settings and, by default, its metastore, warehouse and
 * scratch space. */
#pragma once

#include "conf/conf.h"
#include "storage/metastore/catalog.h"

typedef struct SkepHome SkepHome;

/* Creates it if need be, and closes it to other users. NULL names the default one. */
SkepHome *skep_home_open(const char *folder, GError **error);
/* Removes the scratch folder, and gives up the lock. */
void skep_home_free(SkepHome *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepHome, skep_home_free)

/* Fails if another server has it. The lock ends with the process, however that ends. */
bool skep_home_lock(SkepHome *home, GError **error);
/* The holder of the lock tells shells its URL. */
void skep_home_announce(const SkepHome *home, const char *url);
/* From another process: the holder, or 0 if there is none. `*url` is NULL until it has announced one. */
pid_t skep_home_find_server(const SkepHome *home, char **url);

/* Applies the first core-site.xml, hdfs-site.xml and hive-site.xml in the home, which may be NULL, in its
 * `conf` folder or in the folders that Hive's and Hadoop's variables name. */
bool skep_home_load_settings(const SkepHome *home, SkepConf *conf, GError **error);

/* What these give lasts as long as the home and `conf`. */
const char *skep_home_path(const SkepHome *home, const char *name);
const char *skep_home_password_path(SkepHome *home);
bool skep_home_catalog_options(SkepHome *home, const SkepConf *conf, SkepCatalogOptions *options,
                               GError **error);
/* A private, empty folder, in place of any that an earlier server of this home left. Lock the home first. */
const char *skep_home_make_scratch(SkepHome *home, const SkepConf *conf, GError **error);
