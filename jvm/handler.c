/* Each message follows a header. The first on a connection names the handler, and Host.java answers it. */
#include "jvm/handler.h"

#include "jvm/process.h"
#include "jvm/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* As in Failure.java. After any but the first, a reply's one text is the error's message. */
enum {
    STATUS_OK,
    STATUS_THROWN,
    STATUS_ARGUMENTS,
    STATUS_ARGUMENT_COUNT,
    STATUS_ARGUMENT_TYPE,
    STATUS_NO_MEMORY,
    N_STATUSES
};

typedef struct {
    uint32_t n_bytes, status;
} Header;

struct SkepJavaHandler {
    SkepJvm *jvm;
    int socket;
    GByteArray *request;
    size_t heap_bytes;
    bool is_cut_off;
};

static bool send_all(int socket, const void *bytes, size_t n_bytes) {
    for (ssize_t n; n_bytes; n_bytes -= n, bytes = (const char *)bytes + n)
        if ((n = TEMP_FAILURE_RETRY(send(socket, bytes, n_bytes, MSG_NOSIGNAL))) < 0)
            return false;
    return true;
}

static bool receive_all(int socket, void *bytes, size_t n_bytes) {
    for (ssize_t n; n_bytes; n_bytes -= n, bytes = (char *)bytes + n)
        if ((n = TEMP_FAILURE_RETRY(recv(socket, bytes, n_bytes, MSG_WAITALL))) <= 0)
            return false;
    return true;
}

static bool fail_cut_off(SkepJavaHandler *handler, GError **error) {
    handler->is_cut_off = true;
    return skep_jvm_fail(handler->jvm, NULL, error);
}

/* What filled the heap may still be held, so the next query gets a new JVM. */
static bool fail_without_memory(const SkepJavaHandler *handler, GError **error) {
    g_autofree char *cause =
        g_strdup_printf("java.lang.OutOfMemoryError: the JVM has a heap of %zu MB; raise skep.java.heap",
                        handler->heap_bytes >> 20);
    return skep_jvm_fail(handler->jvm, cause, error);
}

bool skep_java_handler_call(SkepJavaHandler *handler, const SkepJavaMessage *request, SkepArena *arena,
                            SkepJavaMessage *reply, GError **error) {
    static const int codes[N_STATUSES] = {[STATUS_THROWN] = SKEP_ERROR_DATA,
                                          [STATUS_ARGUMENTS] = SKEP_ERROR_WRONG_ARGUMENTS,
                                          [STATUS_ARGUMENT_COUNT] = SKEP_ERROR_ARGUMENT_COUNT,
                                          [STATUS_ARGUMENT_TYPE] = SKEP_ERROR_ARGUMENT_TYPE};
    if (!skep_java_encode(request, handler->request, arena, error))
        return false;
    Header header = {.n_bytes = handler->request->len};
    /* A JVM that has no room for the request hangs up, and still says why. */
    if (!send_all(handler->socket, &header, sizeof header) ||
        !send_all(handler->socket, handler->request->data, header.n_bytes))
        shutdown(handler->socket, SHUT_WR);
    if (!receive_all(handler->socket, &header, sizeof header))
        return fail_cut_off(handler, error);
    if (header.status == STATUS_NO_MEMORY)
        return fail_without_memory(handler, error);
    if (header.status >= N_STATUSES || header.n_bytes > SKEP_JAVA_MAX_MESSAGE_BYTES)
        return skep_jvm_fail(handler->jvm, "The JVM sent a damaged reply", error);
    uint8_t *bytes = skep_arena_buffer(arena, header.n_bytes);
    if (!receive_all(handler->socket, bytes, header.n_bytes))
        return fail_cut_off(handler, error);
    if (!skep_java_decode(bytes, header.n_bytes, arena, reply, error))
        return false;
    return header.status == STATUS_OK ||
           skep_fail(error, codes[header.status], "%s", reply->n_texts ? reply->texts[0] : "");
}

static bool greet(SkepJavaHandler *handler, const SkepEnvironment *environment, const char *class_name,
                  const char *const *jars, uint32_t n_jars, GError **error) {
    if ((handler->socket = skep_jvm_connect(handler->jvm)) < 0)
        return errno == ECONNREFUSED ? fail_cut_off(handler, error)
                                     : skep_fail_errno(error, "Cannot connect to the JVM");
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *facts[] = {class_name, g_time_zone_get_identifier(environment->time_zone), environment->user,
                           environment->database,
                           skep_arena_printf(arena, "%" G_GINT64_FORMAT, environment->start_micros)};
    const char **texts = skep_arena_new0(arena, const char *, G_N_ELEMENTS(facts) + n_jars);
    SkepJavaMessage request = {.texts = texts}, reply = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        texts[request.n_texts++] = facts[i] ? facts[i] : "";
    for (uint32_t i = 0; i < n_jars; i++)
        texts[request.n_texts++] = jars[i];
    return skep_java_handler_call(handler, &request, arena, &reply, error);
}

SkepJavaHandler *skep_java_handler_open(const SkepEnvironment *environment, const char *class_name,
                                        const char *const *jars, uint32_t n_jars, GError **error) {
    if (!environment->java) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "Java code runs only in a server's workers");
        return NULL;
    }
    /* A warm JVM may have died just now, unnoticed. That is not this query's failure. */
    for (bool may_retry = true;; may_retry = false) {
        bool is_new;
        SkepJvm *jvm = skep_jvm_acquire(environment->java, &is_new, error);
        if (!jvm)
            return NULL;
        g_autoptr(SkepJavaHandler) handler = g_new(SkepJavaHandler, 1);
        *handler = (SkepJavaHandler){
            .jvm = jvm, .request = g_byte_array_new(), .heap_bytes = environment->java->heap_bytes};
        if (greet(handler, environment, class_name, jars, n_jars, error))
            return g_steal_pointer(&handler);
        if (is_new || !may_retry || !handler->is_cut_off)
            return NULL; // NOLINT(clang-analyzer-unix.Malloc): it does not see what g_autoptr frees
        g_clear_error(error);
    }
}

bool skep_java_handler_lend(SkepJavaHandler *handler, const char *path, GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *link = g_build_filename(skep_jvm_folder(handler->jvm), name, NULL);
    if (symlink(path, link) == 0)
        return true;
    if (errno != EEXIST)
        return skep_fail_errno(error, "Cannot give %s to Java", path);
    g_autofree char *other = g_file_read_link(link, NULL);
    return g_strcmp0(other, path) == 0 ||
           skep_fail(error, SKEP_ERROR_SEMANTIC, "The Java code of one query cannot have two files named %s",
                     name);
}

void skep_java_handler_free(SkepJavaHandler *handler) {
    if (!handler)
        return;
    if (handler->socket >= 0)
        close(handler->socket);
    g_byte_array_unref(handler->request);
    skep_jvm_release(handler->jvm);
    g_free(handler);
}
