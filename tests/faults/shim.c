/* Preloaded into a server and its workers: counts the calls that change the disk, or also those that read it,
 * and kills or fails at the chosen one. $SHIM_CONTROL names a file of one Control, shared with the test; see
 * injection.py. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IDLE, TRACE, KILL, FAIL_ONCE, FILL_DISK, FAIL_ANY_ONCE /* the only one that counts reads */ };

typedef struct {
    atomic_int action, countdown, server;
} Control;

static Control *control;
static int trace_fd;
static _Thread_local bool is_writing_pages;

static int open_file(const char *path, int flags, mode_t mode) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

__attribute__((constructor)) static void attach(void) {
    int fd = open_file(getenv("SHIM_CONTROL"), O_RDWR, 0);
    control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    trace_fd = open_file(getenv("SHIM_TRACE"), O_WRONLY | O_APPEND | O_CLOEXEC, 0);
}

/* Whether the call must fail. One that `grows` needs room on the disk. */
static bool fails(const char *call, const char *path, const char *target, bool grows) {
    int action = control ? control->action : IDLE;
    if (action == TRACE)
        dprintf(trace_fd, "%s\t%s\t%s\n", call, path, target);
    if (action <= TRACE || (action == FILL_DISK && !grows))
        return false;
    int left = --control->countdown;
    if (left <= 0 && action == KILL) {
        kill(control->server, SIGKILL);
        kill(getpid(), SIGKILL);
    }
    bool must_fail = action == FILL_DISK ? left <= 0 : left == 0;
    if (must_fail)
        errno = action == FILL_DISK ? ENOSPC : EIO;
    return must_fail;
}

static bool fails_anyhow(void) {
    return control && control->action == FAIL_ANY_ONCE && fails("", "", "", false);
}

/* The control file is in the server's folder. The system's own files are left alone. */
static bool fails_at(const char *path) {
    const char *own = getenv("SHIM_CONTROL");
    return own && strncmp(path, own, (size_t)(strrchr(own, '/') - own)) == 0 && fails_anyhow();
}

/* Sockets, pipes, the log and files without a name are left alone. */
static bool fails_on(const char *call, int fd, bool grows) {
    struct stat info;
    is_writing_pages = false;
    if (!control || control->action == IDLE || fd <= STDERR_FILENO || syscall(SYS_fstat, fd, &info) != 0 ||
        !info.st_nlink || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
        return false;
    char link[32], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && fails(call, path, "", grows);
}

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* A sync that would succeed is left out: it is processes that die here, not the machine. */
int fsync(int fd) {
    return fails_on("sync", fd, true) ? -1 : 0;
}

int fdatasync(int fd) {
    return fsync(fd);
}

ssize_t write(int fd, const void *bytes, size_t n_bytes) {
    return fails_on("write", fd, true) ? -1 : syscall(SYS_write, fd, bytes, n_bytes);
}

/* SQLite's run of pages is one step, so that a statement always has the same number of them. */
ssize_t pwrite64(int fd, const void *bytes, size_t n_bytes, off64_t offset) {
    if (!is_writing_pages && fails_on("write", fd, true))
        return -1;
    is_writing_pages = true;
    return syscall(SYS_pwrite64, fd, bytes, n_bytes, offset);
}

ssize_t sendfile(int to, int from, off_t *offset, size_t n_bytes) {
    return fails_on("write", to, true) ? -1 : REAL(sendfile)(to, from, offset, n_bytes);
}

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return (flags & O_CREAT ? fails("create", path, "", true) : fails_at(path))
               ? -1
               : open_file(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return fails("create", path, "", true) ? -1 : REAL(mkdir)(path, mode);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return fails("create", to, "", true) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return fails("rename", from, to, true) ? -1 : REAL(rename)(from, to);
}

int remove(const char *path) {
    return fails("remove", path, "", false) ? -1 : REAL(remove)(path);
}

int rmdir(const char *path) {
    return fails("remove", path, "", false) ? -1 : REAL(rmdir)(path);
}

/* The calls that only FAIL_ANY_ONCE counts: reads, and whatever touches scratch files and cache segments. */

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return fails_at(path) ? -1 : open_file(path, flags, mode);
}

ssize_t pread(int fd, void *out, size_t n_bytes, off_t offset) {
    return fails_anyhow() ? -1 : REAL(pread)(fd, out, n_bytes, offset);
}

ssize_t pread64(int fd, void *out, size_t n_bytes, off64_t offset) {
    return pread(fd, out, n_bytes, offset);
}

ssize_t pwrite(int fd, const void *bytes, size_t n_bytes, off_t offset) {
    return fails_anyhow() ? -1 : REAL(pwrite)(fd, bytes, n_bytes, offset);
}

int stat(const char *path, struct stat *info) {
    return fails_at(path) ? -1 : REAL(stat)(path, info);
}

int lstat(const char *path, struct stat *info) {
    return fails_at(path) ? -1 : REAL(lstat)(path, info);
}

int fstat(int fd, struct stat *info) {
    return fails_anyhow() ? -1 : REAL(fstat)(fd, info);
}

int fstatat(int folder, const char *name, struct stat *info, int flags) {
    return fails_anyhow() ? -1 : REAL(fstatat)(folder, name, info, flags);
}

DIR *opendir(const char *path) {
    return fails_at(path) ? NULL : REAL(opendir)(path);
}

struct dirent *readdir(DIR *folder) {
    return fails_anyhow() ? NULL : REAL(readdir)(folder);
}

int memfd_create(const char *name, unsigned flags) {
    return fails_anyhow() ? -1 : REAL(memfd_create)(name, flags);
}

int ftruncate(int fd, off_t n_bytes) {
    return fails_anyhow() ? -1 : REAL(ftruncate)(fd, n_bytes);
}

void *mmap(void *at, size_t n_bytes, int protection, int flags, int fd, off_t offset) {
    return fd >= 0 && fails_anyhow() ? MAP_FAILED : REAL(mmap)(at, n_bytes, protection, flags, fd, offset);
}
