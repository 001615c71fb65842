/* The input is all that a client sends on one connection: SASL, bare Thrift or HTTP. Its first byte says
 * whether the server needs a login. No input can guess a handle, so no statement runs. */
#include "server/service/handler.h"
#include "tests/fuzz/fuzz.h"
#include "thrift/conversation.h"

#include <sys/socket.h>
#include <unistd.h>

/* In place of scrypt, which would take all the time. */
static char *check_password(const SkepDoor *door G_GNUC_UNUSED, const char *address G_GNUC_UNUSED,
                            const char *user, const char *password, GError **error) {
    return g_str_equal(password, "pw") || skep_fail(error, SKEP_ERROR_DENIED, "Wrong") ? g_strdup(user)
                                                                                       : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    const SkepServer *server = fuzzed_server();
    int ends[2];
    /* Without blocking, a server that says more than the socket holds fails to write, and goes on. */
    if (n_bytes == 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        return -1;
    send(ends[0], bytes + 1, n_bytes - 1, 0);
    shutdown(ends[0], SHUT_WR);
    SkepDoor door = *skep_gate_door(server->gate);
    door.needs_login = bytes[0] & 1;
    door.check_password = door.needs_login ? check_password : NULL;
    /* Its cookie functions take the door for the gate itself. */
    door.cookie_seconds = 0;
    g_autoptr(SkepService) service = skep_service_new(server);
    g_autoptr(GCancellable) gone = g_cancellable_new();
    SkepVisit visit = {.door = door.needs_login ? &door : skep_gate_door(server->gate),
                       .socket = ends[1],
                       .address = "127.0.0.1",
                       .local_address = "127.0.0.1",
                       .make_handler = skep_handler_new,
                       .data = &(SkepLink){service, 1, "127.0.0.1", gone}};
    g_autoptr(GError) error = NULL;
    bool was_served = skep_conversation_serve(&visit, &error);
    g_assert(was_served == !error);
    close(ends[0]);
    close(ends[1]);
    return 0;
}
