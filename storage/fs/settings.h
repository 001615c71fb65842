/* The settings of remote file systems, one set for the whole process. The server takes them from its own, and
 * hands them to workers with each task. They change only while no remote file is in use. */
#pragma once

#include "conf/conf.h"

#include <jansson.h>

/* Takes Hadoop's keys (fs.*, dfs.* and hadoop.*), the server's Kerberos principal and keytab, and as
 * "env:NAME" the variables AWS_*, HADOOP_USER_NAME and KRB5*. */
void skep_fs_configure(const SkepConf *server);
/* Borrowed; NULL if there are none. They hold secrets. */
json_t *skep_fs_settings(void);
/* Takes what another process's skep_fs_settings() gave. */
void skep_fs_adopt_settings(json_t *settings);

/* The value of the key that the format spells; NULL if it is unset or empty. */
const char *skep_fs_setting(const char *format, ...) G_GNUC_PRINTF(1, 2);
