/* A line is NAME:ROLE:scrypt$LOG2_COST$SALT$KEY, where ROLE is `admin` or `user` and the last two are in
 * Base64. */
#include "server/auth/passwords.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SALT_BYTES = 16, KEY_BYTES = 32, LOG2_COST = 15, MAX_LOG2_COST = 20, BLOCK_SIZE = 8, LANES = 3 };
#define MAX_NAME_BYTES 128
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

void skep_account_free(SkepAccount *account) {
    g_free(account->name);
    g_free(account->hash);
    g_free(account);
}

bool skep_check_user_name(const char *name, GError **error) {
    size_t length = strlen(name);
    return (length > 0 && length <= MAX_NAME_BYTES &&
            strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@") == length) ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     "A user's name is 1 to %d ASCII letters, digits, and the signs . _ - @", MAX_NAME_BYTES);
}

static bool add_line(GPtrArray *accounts, const char *line) {
    g_auto(GStrv) parts = g_strsplit(line, ":", -1);
    if (g_strv_length(parts) != 3 || !skep_check_user_name(parts[0], NULL) ||
        !(g_str_equal(parts[1], "admin") || g_str_equal(parts[1], "user")))
        return false;
    SkepAccount account = {g_strdup(parts[0]), g_strdup(parts[2]), g_str_equal(parts[1], "admin")};
    g_ptr_array_add(accounts, g_memdup2(&account, sizeof account));
    return true;
}

GPtrArray *skep_passwords_read(const char *path, GError **error) {
    g_autoptr(GPtrArray) accounts = g_ptr_array_new_with_free_func((GDestroyNotify)skep_account_free);
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&accounts);
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_auto(GStrv) lines =
        g_strsplit(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0), "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        if (*g_strstrip(lines[i]) && !add_line(accounts, lines[i])) {
            skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "Line %zu of %s is not NAME:ROLE:HASH",
                           i + 1, path);
            return NULL;
        }
    }
    return g_steal_pointer(&accounts);
}

SkepAccount *skep_passwords_find(const GPtrArray *accounts, const char *name) {
    for (guint i = 0; i < accounts->len; i++)
        if (g_ascii_strcasecmp(((SkepAccount *)accounts->pdata[i])->name, name) == 0)
            return accounts->pdata[i];
    return NULL;
}

static bool write_accounts(const char *path, const GPtrArray *accounts, GError **error) {
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < accounts->len; i++) {
        const SkepAccount *account = accounts->pdata[i];
        g_string_append_printf(text, "%s:%s:%s\n", account->name, account->is_admin ? "admin" : "user",
                               account->hash);
    }
    return g_file_set_contents_full(path, text->str, (gssize)text->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    S_IRUSR | S_IWUSR, error);
}

/* The lock is the folder's, since the file is replaced. */
bool skep_passwords_change(const char *path, bool (*change)(GPtrArray *accounts, void *data, GError **error),
                           void *data, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (lock >= 0 && flock(lock, LOCK_EX) == 0) || skep_fail_errno(error, "Cannot lock %s", folder);
    g_autoptr(GPtrArray) accounts = ok ? skep_passwords_read(path, error) : NULL;
    ok = accounts && change(accounts, data, error) && write_accounts(path, accounts, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

/* NULL if the memory cannot be had. */
static char *hash_with(const char *password, unsigned log2_cost, const char *salt) {
    uint8_t key[KEY_BYTES];
    if (!EVP_PBE_scrypt(password, strlen(password), (const uint8_t *)salt, strlen(salt),
                        (uint64_t)1 << log2_cost, BLOCK_SIZE, LANES, UINT32_MAX, key, sizeof key))
        return NULL;
    g_autofree char *key_text = g_base64_encode(key, sizeof key);
    return g_strdup_printf("scrypt$%u$%s$%s", log2_cost, salt, key_text);
}

char *skep_password_hash(const char *password, GError **error) {
    uint8_t salt[SALT_BYTES];
    g_autofree char *salt_text =
        RAND_bytes(salt, sizeof salt) == 1 ? g_base64_encode(salt, sizeof salt) : NULL;
    char *hash = salt_text ? hash_with(password, LOG2_COST, salt_text) : NULL;
    if (!hash)
        skep_set_error(error, SKEP_ERROR_INTERNAL, SKEP_NO_POS, "OpenSSL cannot hash the password");
    return hash;
}

bool skep_password_matches(const char *hash, const char *password) {
    g_auto(GStrv) parts = g_strsplit(hash ? hash : "", "$", -1);
    guint64 log2_cost = LOG2_COST;
    bool is_valid = g_strv_length(parts) == 4 &&
                    g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_LOG2_COST, &log2_cost, NULL);
    g_autofree char *again = hash_with(password, log2_cost, is_valid ? parts[2] : "");
    return hash && is_valid && again && strlen(again) == strlen(hash) &&
           CRYPTO_memcmp(again, hash, strlen(hash)) == 0;
}
