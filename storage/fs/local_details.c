/* The owners and modes of local files. */
#include "storage/fs/local.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#define RECORD_BYTES 65536 /* a group's has all its members */

/* The entries of a folder mostly have one owner, so the last names are kept. */
typedef struct {
    uid_t uid;
    gid_t gid;
    const char *owner, *group;
} Names;

static void find_names(const struct stat *info, SkepArena *arena, Names *names) {
    if (names->owner && names->uid == info->st_uid && names->gid == info->st_gid)
        return;
    char record[RECORD_BYTES];
    struct passwd user, *has_user;
    struct group group, *has_group;
    *names = (Names){.uid = info->st_uid, .gid = info->st_gid};
    getpwuid_r(names->uid, &user, record, RECORD_BYTES, &has_user);
    names->owner =
        has_user ? skep_arena_strdup(arena, user.pw_name) : skep_arena_printf(arena, "%u", names->uid);
    getgrgid_r(names->gid, &group, record, RECORD_BYTES, &has_group);
    names->group =
        has_group ? skep_arena_strdup(arena, group.gr_name) : skep_arena_printf(arena, "%u", names->gid);
}

bool skep_local_describe(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out,
                         GError **error) {
    SkepFileList files = {1, &(SkepFileStatus){.path = path}};
    if (inside && !skep_fs_list(path, SKEP_LIST_ENTRIES, arena, &files, error))
        return false;
    Names names = {0};
    for (uint32_t i = 0; i < files.n_files; i++) {
        const char *name = files.files[i].path + g_str_has_prefix(files.files[i].path, "//");
        struct stat info, target;
        if (lstat(name, &info) != 0) {
            if (errno == ENOENT)
                continue;
            return skep_fail_errno(error, "Cannot look at %s", name);
        }
        bool is_link = S_ISLNK(info.st_mode);
        if (is_link && stat(name, &target) == 0)
            info = target;
        find_names(&info, arena, &names);
        SkepFileDetails details = {.status = skep_local_status(name, &info),
                                   .is_folder = S_ISDIR(info.st_mode),
                                   .is_link = is_link,
                                   .modified_nanos = info.st_mtim.tv_sec * 1000000000 + info.st_mtim.tv_nsec,
                                   .mode = info.st_mode & (ACCESSPERMS | S_ISVTX),
                                   .n_replicas = 1,
                                   .owner = names.owner,
                                   .group = names.group};
        skep_arena_append(arena, out->entries, out->n_entries, details);
    }
    return true;
}

bool skep_local_alter(const char *path, const SkepFileChange *change, GError **error) {
    char record[RECORD_BYTES];
    struct passwd user = {.pw_uid = (uid_t)-1}, *has_user = &user;
    struct group group = {.gr_gid = (gid_t)-1}, *has_group = &group;
    if (change->owner)
        getpwnam_r(change->owner, &user, record, RECORD_BYTES, &has_user);
    if (change->group)
        getgrnam_r(change->group, &group, record, RECORD_BYTES, &has_group);
    if (!has_user || !has_group)
        return skep_fail(error, SKEP_ERROR_IO, "Cannot change %s: there is no %s %s", path,
                         has_user ? "group" : "user", has_user ? change->group : change->owner);
    return ((!(change->owner || change->group) || chown(path, user.pw_uid, group.gr_gid) == 0) &&
            (!change->has_mode || chmod(path, change->mode) == 0)) ||
           skep_fail_errno(error, "Cannot change %s", path);
}
