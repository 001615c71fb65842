/* Asks the kernel about a connection's other end, through sock_diag(7). */
#include "server/auth/peer.h"

#include "common/arena.h"

#include <grp.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ADMITTED_GROUP "skep"
#define ENTRY_BYTES (1 << 20) /* a group's entry lists all its members */

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static void split_address(const Address *address, __be32 host[4], __be16 *port) {
    if (address->any.sa_family == AF_INET)
        host[0] = address->v4.sin_addr.s_addr;
    else
        memcpy(host, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);
    *port = address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port;
}

bool skep_peer_owner(int connection, uid_t *owner, GError **error) {
    Address ours = {0}, theirs = {0};
    if (getsockname(connection, &ours.any, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(connection, &theirs.any, &(socklen_t){sizeof theirs}) != 0)
        return skep_fail_errno(error, "Cannot find the client's address");
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = (__u8)ours.any.sa_family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = UINT32_MAX,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    split_address(&theirs, question.body.id.idiag_src, &question.body.id.idiag_sport);
    split_address(&ours, question.body.id.idiag_dst, &question.body.id.idiag_dport);

    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool answered = (kernel >= 0 && send(kernel, &question, sizeof question, 0) > 0 &&
                     TEMP_FAILURE_RETRY(recv(kernel, &answer, sizeof answer, 0)) > 0) ||
                    skep_fail_errno(error, "Cannot ask the kernel who the client is");
    if (kernel >= 0)
        close(kernel);
    if (!answered)
        return false;
    /* A socket that has been closed has no inode and claims to be root's. If there is no such connection at
     * all, the kernel describes whoever listens on that port. */
    if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.body.idiag_inode == 0 ||
        answer.body.idiag_state == TCP_LISTEN)
        return skep_fail(error, SKEP_ERROR_DENIED,
                         "Permission denied: the connection has no owner on this machine");
    *owner = answer.body.idiag_uid;
    return true;
}

static bool is_member(const struct passwd *account, const char *group_name, SkepArena *arena) {
    struct group group, *found = NULL;
    getgrnam_r(group_name, &group, skep_arena_array(arena, char, ENTRY_BYTES), ENTRY_BYTES, &found);
    gid_t *groups = skep_arena_array(arena, gid_t, NGROUPS_MAX);
    int n_groups = found ? getgrouplist(account->pw_name, account->pw_gid, groups, &(int){NGROUPS_MAX}) : 0;
    for (int i = 0; i < n_groups; i++)
        if (groups[i] == group.gr_gid)
            return true;
    return false;
}

bool skep_user_is_in_group(const char *user, const char *group) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    struct passwd account, *found = NULL;
    getpwnam_r(user, &account, skep_arena_array(arena, char, ENTRY_BYTES), ENTRY_BYTES, &found);
    return found && is_member(found, group, arena);
}

bool skep_peer_admit(uid_t user, GError **error) {
    if (user == geteuid() || user == 0)
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    struct passwd account, *found = NULL;
    getpwuid_r(user, &account, skep_arena_array(arena, char, ENTRY_BYTES), ENTRY_BYTES, &found);
    return (found && is_member(found, ADMITTED_GROUP, arena)) ||
           skep_fail(
               error, SKEP_ERROR_DENIED,
               "Permission denied: user %s is not the server's user, root or a member of the group '%s'",
               found ? found->pw_name : skep_arena_printf(arena, "%u", user), ADMITTED_GROUP);
}
