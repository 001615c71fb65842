/* An address that other machines can reach is bound only if the gate allows it. */
#include "server/port.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

/* So a client whose machine has gone is found out in about three minutes. */
#define KEEPALIVE_SECONDS 60

GSocketAddress *skep_port_resolve(const char *host, const char *port, GError **error) {
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "%s", gai_strerror(status));
        return NULL;
    }
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    GSocketAddress *address = g_socket_address_new_from_native(chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return address;
}

static GSocket *listen_at(GSocketAddress *address, const SkepGate *gate, GError **error) {
    GInetAddress *host = g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(address));
    if (!g_inet_address_get_is_loopback(host) && !skep_gate_check_exposure(gate, error))
        return NULL;
    g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(address), G_SOCKET_TYPE_STREAM,
                                             G_SOCKET_PROTOCOL_TCP, error);
    if (!socket)
        return NULL;
    g_socket_set_listen_backlog(socket, SOMAXCONN);
    /* Accepted sockets inherit these options. */
    g_socket_set_keepalive(socket, TRUE);
    if (!g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1, error) ||
        !g_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS, error) ||
        !g_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS / 4, error) ||
        !g_socket_bind(socket, address, TRUE, error) || !g_socket_listen(socket, error))
        return NULL;
    return g_steal_pointer(&socket);
}

GSocket *skep_port_open(const SkepConf *conf, const SkepGate *gate, const char *port_key, GError **error) {
    const char *host = skep_conf_text(conf, "hive.server2.thrift.bind.host");
    g_autofree char *port = g_strdup_printf("%d", (int)skep_conf_int(conf, port_key));
    g_autoptr(GSocketAddress) address = skep_port_resolve(host, port, error);
    GSocket *socket = address ? listen_at(address, gate, error) : NULL;
    if (!socket)
        g_prefix_error(error, "Cannot listen on %s, port %s: ", host, port);
    return socket;
}

uint16_t skep_port_number(GSocket *port) {
    g_autoptr(GSocketAddress) bound = g_socket_get_local_address(port, NULL);
    return g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));
}

char *skep_port_authority(GSocket *port) {
    g_autoptr(GSocketAddress) bound = g_socket_get_local_address(port, NULL);
    return g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(bound));
}
