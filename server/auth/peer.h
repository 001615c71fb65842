/* Who may use a server that checks no passwords. A session reads and writes files as the server's user, so
 * only those who could do so anyway, or whom an administrator has named, are let in. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* The user who owns the other end of an accepted TCP connection. Fails if that end is not on this machine, or
 * no process holds it any more. */
bool skep_peer_owner(int socket, uid_t *owner, GError **error);

/* Passes the server's own user, root, and members of the group `skep`. */
bool skep_peer_admit(uid_t user, GError **error);

/* By this machine's accounts. */
bool skep_user_is_in_group(const char *user, const char *group);
