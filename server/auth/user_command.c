/* A password comes from the terminal or from standard input, and never from an argument, which others can
 * see. */
#include "server/auth/user_command.h"

#include "server/auth/passwords.h"

#include <openssl/ui.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MIN_PASSWORD_BYTES = 8, MAX_PASSWORD_BYTES = 1000 };

typedef struct {
    const char *name;
    char *hash;
    bool is_admin;
} Change;

static char *ask_for_hash(GError **error) {
    char password[MAX_PASSWORD_BYTES + 3] = "";
    if (isatty(STDIN_FILENO) ? UI_UTIL_read_pw_string(password, sizeof password, "Password: ", true) != 0
                             : !fgets(password, sizeof password, stdin))
        *password = '\0';
    size_t length = strcspn(password, "\r\n");
    password[length] = '\0';
    if (length >= MIN_PASSWORD_BYTES && length <= MAX_PASSWORD_BYTES)
        return skep_password_hash(password, error);
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "A password is %d to %d bytes",
                   MIN_PASSWORD_BYTES, MAX_PASSWORD_BYTES);
    return NULL;
}

static SkepAccount *existing(const GPtrArray *accounts, const Change *change, GError **error) {
    SkepAccount *account = skep_passwords_find(accounts, change->name);
    if (!account)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "There is no user %s", change->name);
    return account;
}

static bool add(GPtrArray *accounts, void *data, GError **error) {
    const Change *change = data;
    if (skep_passwords_find(accounts, change->name))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The user %s exists already; `skep user passwd` changes a password", change->name);
    SkepAccount account = {g_ascii_strdown(change->name, -1), g_strdup(change->hash), change->is_admin};
    g_ptr_array_add(accounts, g_memdup2(&account, sizeof account));
    return true;
}

static bool set_password(GPtrArray *accounts, void *data, GError **error) {
    SkepAccount *account = existing(accounts, data, error);
    if (!account)
        return false;
    g_free(account->hash);
    account->hash = g_strdup(((Change *)data)->hash);
    return true;
}

static bool remove_user(GPtrArray *accounts, void *data, GError **error) {
    SkepAccount *account = existing(accounts, data, error);
    return account && g_ptr_array_remove(accounts, account);
}

static bool list(const char *password_path, GError **error) {
    g_autoptr(GPtrArray) accounts = skep_passwords_read(password_path, error);
    for (guint i = 0; accounts && i < accounts->len; i++) {
        const SkepAccount *account = accounts->pdata[i];
        printf("%s%s\n", account->name, account->is_admin ? "\tadmin" : "");
    }
    return accounts != NULL;
}

bool skep_user_command(const char *password_path, char *const *words, bool is_admin, GError **error) {
    const char *verb = *words ? words[0] : "";
    guint n_words = g_strv_length((char **)words);
    bool (*edit)(GPtrArray *, void *, GError **) = g_str_equal(verb, "add")      ? add
                                                   : g_str_equal(verb, "passwd") ? set_password
                                                   : g_str_equal(verb, "remove") ? remove_user
                                                                                 : NULL;
    if (n_words == 1 && g_str_equal(verb, "list"))
        return list(password_path, error);
    if (!edit || n_words != 2 || (is_admin && edit != add))
        return skep_fail(error, SKEP_ERROR_SYNTAX,
                         "`skep user` takes add NAME [--admin], passwd NAME, remove NAME or list");
    if (!skep_check_user_name(words[1], error))
        return false;
    bool is_first = !g_file_test(password_path, G_FILE_TEST_EXISTS);
    g_autofree char *hash = edit == remove_user ? NULL : ask_for_hash(error);
    if ((edit != remove_user && !hash) ||
        !skep_passwords_change(password_path, edit, &(Change){words[1], hash, is_admin}, error))
        return false;
    if (is_first)
        puts("From its next start the server asks for passwords, unless hive.server2.authentication says "
             "otherwise.");
    return true;
}
