/* Starting and ending workers. They are run from /proc/self/exe, so that they are the server's own build even
 * after an upgrade has replaced the file. */
#include "exec/dispatch/process.h"
#include "conf/conf.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A worker that takes or gives no byte of a message for this long is treated as dead. */
#define STALL_SECONDS 30

static GMutex living_lock;
static GQueue living = G_QUEUE_INIT;

GArray *skep_process_ids(void) {
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&living_lock);
    for (const GList *link = living.head; link; link = link->next)
        g_array_append_val(pids, ((const SkepProcess *)link->data)->pid);
    return pids;
}

/* The worker's end is above the numbers that it will be moved to, so that one move cannot clobber the other.
 */
static bool open_sockets(int *ours, int *theirs) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    *ours = pair[0];
    *theirs = fcntl(pair[1], F_DUPFD_CLOEXEC, SKEP_INTERRUPT_FD + 1);
    close(pair[1]);
    struct timeval stall = {.tv_sec = STALL_SECONDS};
    return *theirs >= 0 && setsockopt(*ours, SOL_SOCKET, SO_SNDTIMEO, &stall, sizeof stall) == 0 &&
           setsockopt(*ours, SOL_SOCKET, SO_RCVTIMEO, &stall, sizeof stall) == 0;
}

/* The server's environment, for workers and their scripts. */
static GPtrArray *without_secrets(void) {
    GPtrArray *kept = g_ptr_array_new();
    for (char **variable = environ; *variable; variable++) {
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
        if (!skep_suggests_secret(name))
            g_ptr_array_add(kept, *variable);
    }
    g_ptr_array_add(kept, NULL);
    return kept;
}

static bool spawn(pid_t *pid, int channel, int interrupts) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, SKEP_CHANNEL_FD);
    posix_spawn_file_actions_adddup2(&actions, interrupts, SKEP_INTERRUPT_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, SKEP_INTERRUPT_FD + 1);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    g_autoptr(GPtrArray) environment = without_secrets();
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes,
                              (char *[]){"skep", "worker", NULL}, (char **)environment->pdata);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure;
}

static void close_both(int a, int b) {
    if (a >= 0)
        close(a);
    if (b >= 0)
        close(b);
}

SkepProcess *skep_process_start(SkepLedger *ledger, GError **error) {
    SkepProcess process = {.channel = -1, .interrupts = -1, .ledger = ledger};
    int channel = -1, interrupts = -1;
    bool ok = open_sockets(&process.channel, &channel) && open_sockets(&process.interrupts, &interrupts) &&
              spawn(&process.pid, channel, interrupts);
    if (!ok) {
        skep_fail_errno(error, "Cannot start a worker process");
        close_both(process.channel, process.interrupts);
    }
    close_both(channel, interrupts);
    if (!ok)
        return NULL;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&living_lock);
    g_queue_push_tail(&living, g_memdup2(&process, sizeof process));
    return living.tail->data;
}

int skep_process_end(SkepProcess *process) {
    int status = 0;
    g_mutex_lock(&living_lock);
    g_queue_remove(&living, process);
    g_mutex_unlock(&living_lock);
    kill(process->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    close_both(process->channel, process->interrupts);
    skep_ledger_leave(process->ledger, &process->pins);
    g_free(process);
    return status;
}

void skep_process_retire(SkepProcess *process) {
    shutdown(process->channel, SHUT_WR);
    char byte;
    TEMP_FAILURE_RETRY(recv(process->channel, &byte, sizeof byte, 0)); /* until its end closes */
    skep_process_end(process);
}

bool skep_process_send(SkepProcess *process, SkepMessageKind kind, json_t *message, int fd) {
    if (skep_channel_send(process->channel, kind, message, fd))
        return true;
    shutdown(process->channel, SHUT_RDWR);
    return false;
}

void skep_process_interrupt(const SkepProcess *process, int kind) {
    SkepInterrupt interrupt = {kind, process->n_tasks};
    send(process->interrupts, &interrupt, sizeof interrupt, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int64_t skep_process_micros(const SkepProcess *process) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

void skep_process_drop_evicted(SkepProcess *process) {
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    skep_ledger_unpin_evicted(process->ledger, &process->pins, ids);
    if (ids->len)
        skep_process_send(process, SKEP_MESSAGE_DROP,
                          json_pack("{so}", "ids", skep_message_from_numbers(ids)), -1);
}

void skep_process_map_new(SkepProcess *process) {
    g_autoptr(GArray) handles = g_array_new(FALSE, FALSE, sizeof(SkepSegmentHandle));
    skep_ledger_pin_new(process->ledger, &process->pins, handles);
    for (uint32_t i = 0; i < handles->len; i++) {
        SkepSegmentHandle handle = g_array_index(handles, SkepSegmentHandle, i);
        skep_process_send(process, SKEP_MESSAGE_MAP, json_pack("{sI}", "id", (json_int_t)handle.id),
                          handle.fd);
    }
}
