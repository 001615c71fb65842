/* Finding who owns the other end of a loopback connection. */
#include "server/auth/peer.h"
#include "tests/unit/unit.h"

#include <gio/gio.h>
#include <unistd.h>

static void check_owner(GSocketFamily family) {
    g_autoptr(GInetAddress) host = g_inet_address_new_loopback(family);
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new(host, 0);
    g_autoptr(GSocket) listening = g_socket_new(family, G_SOCKET_TYPE_STREAM, 0, NULL);
    if (!listening || !g_socket_bind(listening, any_port, FALSE, NULL)) {
        CU_ASSERT_EQUAL(family, G_SOCKET_FAMILY_IPV6); /* many containers lack it */
        return;
    }
    g_socket_listen(listening, NULL);
    g_autoptr(GSocketAddress) address = g_socket_get_local_address(listening, NULL);
    g_autoptr(GSocket) client = g_socket_new(family, G_SOCKET_TYPE_STREAM, 0, NULL);
    CU_ASSERT_FATAL(g_socket_connect(client, address, NULL, NULL));
    g_autoptr(GSocket) accepted = g_socket_accept(listening, NULL, NULL);

    uid_t owner = (uid_t)-1;
    CU_ASSERT(skep_peer_owner(g_socket_get_fd(accepted), &owner, NULL));
    CU_ASSERT_EQUAL(owner, geteuid());
    /* What a client sent before it closed can still be read, but the kernel now calls its socket root's. */
    g_socket_close(client, NULL);
    CU_ASSERT_FALSE(skep_peer_owner(g_socket_get_fd(accepted), &owner, NULL));
}

static void an_open_connection_has_an_owner(void) {
    check_owner(G_SOCKET_FAMILY_IPV4);
    check_owner(G_SOCKET_FAMILY_IPV6);
}

static void strangers_are_refused(void) {
    CU_ASSERT(skep_peer_admit(geteuid(), NULL));
    CU_ASSERT(skep_peer_admit(0, NULL));
    g_autoptr(GError) error = NULL;
    CU_ASSERT_FALSE(skep_peer_admit(3999999999U, &error));
    CU_ASSERT(g_error_matches(error, SKEP_ERROR, SKEP_ERROR_DENIED));
}

SKEP_UNIT_MAIN(SKEP_TEST(an_open_connection_has_an_owner), SKEP_TEST(strangers_are_refused))
