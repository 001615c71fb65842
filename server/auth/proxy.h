/* Proxy users: a service such as Hue logs in as itself, and opens sessions for others. */
#pragma once

#include "conf/conf.h"

/* By Hadoop's hadoop.proxyuser.LOGIN.hosts, .users and .groups, in the server's settings. */
bool skep_proxy_check(const SkepConf *server_conf, const char *login, const char *address, const char *user,
                      GError **error);
