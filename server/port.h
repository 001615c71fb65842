/* A listening socket. */
#pragma once

#include "server/auth/gate.h"

#include <gio/gio.h>

/* On hive.server2.thrift.bind.host and the port that `port_key` gives. */
GSocket *skep_port_open(const SkepConf *conf, const SkepGate *gate, const char *port_key, GError **error);
uint16_t skep_port_number(GSocket *port);
/* As "host:port". */
char *skep_port_authority(GSocket *port);
/* Prefers IPv4, which is what clients try for a name such as localhost. */
GSocketAddress *skep_port_resolve(const char *host, const char *port, GError **error);
