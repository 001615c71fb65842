/* Checks passwords by binding to an LDAP server as the user, under Hive's hive.server2.authentication.ldap.*
 * keys. */
#pragma once

#include "conf/conf.h"

bool skep_directory_check_settings(const SkepConf *conf, GError **error);

/* Sets `*is_valid`. It fails only if no server gives an answer. */
bool skep_directory_check(const SkepConf *conf, const char *user, const char *password, bool *is_valid,
                          GError **error);
