/* Each key is a list, or `*`. Hosts are addresses or networks, since a name would have to be taken on DNS's
 * word. */
#include "server/auth/proxy.h"

#include "server/auth/passwords.h"
#include "server/auth/peer.h"

#include <gio/gio.h>

static bool is_in_network(const char *address, const char *network) {
    g_autoptr(GInetAddress) parsed = g_inet_address_new_from_string(address);
    g_autoptr(GInetAddressMask) mask = g_inet_address_mask_new_from_string(network, NULL);
    return parsed && (mask ? g_inet_address_mask_matches(mask, parsed)
                           : g_str_equal(network, "localhost") && g_inet_address_get_is_loopback(parsed));
}

static bool is_named(const char *user, const char *name) {
    return g_str_equal(user, name);
}

static bool is_listed(const SkepConf *conf, const char *login, const char *suffix, const char *subject,
                      bool (*matches)(const char *subject, const char *item)) {
    g_autofree char *key = g_strdup_printf("hadoop.proxyuser.%s.%s", login, suffix);
    const char *text = skep_conf_text(conf, key);
    g_auto(GStrv) items = g_strsplit(text ? text : "", ",", -1);
    for (char **item = items; *item; item++)
        if (g_str_equal(g_strstrip(*item), "*") || matches(subject, *item))
            return true;
    return false;
}

bool skep_proxy_check(const SkepConf *server_conf, const char *login, const char *address, const char *user,
                      GError **error) {
    if (!skep_check_user_name(user, error))
        return false;
    return (is_listed(server_conf, login, "hosts", address, is_in_network) &&
            (is_listed(server_conf, login, "users", user, is_named) ||
             is_listed(server_conf, login, "groups", user, skep_user_is_in_group))) ||
           skep_fail(error, SKEP_ERROR_DENIED, "Failed to validate proxy privilege of %s for %s, from %s",
                     login, user, address);
}
