/* What libFuzzer calls, and a server without workers for the targets that need one. */
#pragma once

#include "server/auth/gate.h"
#include "server/session.h"
#include "storage/metastore/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes);

/* Its home is the current folder. */
static inline const SkepServer *fuzzed_server(void) {
    static SkepServer server;
    if (server.conf)
        return &server;
    SkepConf *conf = skep_conf_new();
    skep_conf_set(conf, "hive.server2.thrift.max.message.size", "1MB", NULL);
    char *folder = g_get_current_dir();
    g_autofree char *url = g_strdup_printf("jdbc:sqlite:%s/metastore.db", folder);
    server =
        (SkepServer){.conf = conf,
                     .scratch_folder = folder,
                     .catalog = skep_catalog_open(
                         &(SkepCatalogOptions){.url = url, .warehouse = folder, .is_scratch = true}, NULL),
                     .gate = skep_gate_new(conf, "", NULL)};
    g_assert(server.catalog && server.gate);
    return &server;
}
