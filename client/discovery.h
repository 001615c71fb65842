/* The servers that ZooKeeper lists, for a URL with serviceDiscoveryMode=zooKeeper. */
#pragma once

#include "client/target.h"

/* Where HiveServer2s register under a namespace, which may be written with slashes at its ends. */
char *skep_discovery_path(const char *namespace);

/* An array of SkepTarget, in random order and not empty: the target, completed by each server's node. */
GArray *skep_discover_servers(const SkepTarget *target, GError **error);
