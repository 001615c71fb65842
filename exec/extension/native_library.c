/* A library is loaded from a copy in memory. The loader would take a replaced file for the one that it has
 * under that name, and a file that is overwritten while it is mapped would crash the worker. */
#include "exec/extension/native_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define MAX_LOADED 64
#define VERSION_MASK 0xFFFFU

struct SkepLibrary {
    char *path, *version;
    int copy;
    char copy_path[32];
    void *handle;
};

static GMutex lock;
static GQueue loaded = G_QUEUE_INIT; /* each holds a reference; the most recently used first */

static void unload(void *data) {
    SkepLibrary *library = data;
    void *survivor = NULL;
    if (library->handle) {
        dlclose(library->handle);
        survivor = dlopen(library->copy_path, RTLD_NOW | RTLD_NOLOAD);
    }
    /* One that cannot be unloaded keeps its descriptor, or the next to get that number would pass for it. */
    if (!survivor && library->copy >= 0)
        close(library->copy);
    g_free(library->path);
    g_free(library->version);
}

void skep_library_release(SkepLibrary *library) {
    g_atomic_rc_box_release_full(library, unload);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepLibrary, skep_library_release)

static bool copy_to_memory(SkepLibrary *library, GError **error) {
    int file = open(library->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t n_copied =
        file >= 0 && (library->copy = memfd_create("skep-function", MFD_CLOEXEC)) >= 0 ? 1 : -1;
    while (n_copied > 0)
        n_copied = TEMP_FAILURE_RETRY(sendfile(library->copy, file, NULL, INT32_MAX));
    if (n_copied < 0)
        skep_fail_errno(error, "cannot read %s", library->path);
    if (file >= 0)
        close(file);
    return n_copied == 0;
}

static SkepLibrary *load(const SkepResource *file, GError **error) {
    g_autoptr(SkepLibrary) library = g_atomic_rc_box_new0(SkepLibrary);
    *library =
        (SkepLibrary){.path = g_strdup(file->location), .version = g_strdup(file->version), .copy = -1};
    if (!copy_to_memory(library, error))
        return NULL;
    g_snprintf(library->copy_path, sizeof library->copy_path, "/proc/self/fd/%d", library->copy);
    if ((library->handle = dlopen(library->copy_path, RTLD_NOW | RTLD_LOCAL)))
        return g_steal_pointer(&library);
    const char *reason = dlerror();
    if (g_str_has_prefix(reason, library->copy_path))
        reason += strlen(library->copy_path) + strlen(": ");
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "cannot load %s as a shared library: %s",
                   library->path, reason);
    return NULL;
}

static int compare_path(const void *library, const void *path) {
    return strcmp(((const SkepLibrary *)library)->path, path);
}

SkepLibrary *skep_library_load(const SkepResource *file, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    GList *link = g_queue_find_custom(&loaded, file->location, compare_path);
    SkepLibrary *library = link ? link->data : NULL;
    if (link)
        g_queue_delete_link(&loaded, link);
    if (library && !g_str_equal(library->version, file->version))
        skep_library_release(g_steal_pointer(&library));
    if (!library && !(library = load(file, error)))
        return NULL;
    g_queue_push_head(&loaded, library);
    if (loaded.length > MAX_LOADED)
        skep_library_release(g_queue_pop_tail(&loaded));
    return g_atomic_rc_box_acquire(library);
}

/* The bytes of the variable at that address; 0 for code. */
static size_t size_of_variable(const void *address) {
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
                   ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT
               ? symbol->st_size
               : 0;
}

static bool check(const SkepLibrary *library, const char *symbol, const SkepUdf *udf, GError **error) {
    if (!udf)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s exports no symbol %s", library->path, symbol);
    size_t n_bytes = size_of_variable(udf);
    uint32_t version = 0;
    if (n_bytes >= sizeof version)
        memcpy(&version, udf, sizeof version);
    if ((version & ~VERSION_MASK) == (SKEP_UDF_VERSION & ~VERSION_MASK) && version != SKEP_UDF_VERSION)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "%s was built with version %u of skep_function.h, and this skep knows version %u",
                         library->path, version & VERSION_MASK, SKEP_UDF_VERSION & VERSION_MASK);
    if (version != SKEP_UDF_VERSION || n_bytes < sizeof *udf)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "the symbol %s in %s is not a SkepUdf whose version is SKEP_UDF_VERSION", symbol,
                         library->path);
    bool is_aggregate = udf->update || udf->merge || udf->finish;
    if ((udf->evaluate != NULL) + is_aggregate + (udf->generate != NULL) != 1 ||
        (is_aggregate && !(udf->update && udf->merge && udf->finish && udf->state_size)))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "%s must set evaluate; or state_size, update, merge and finish; or generate",
                         symbol);
    return true;
}

const SkepUdf *skep_library_find(const SkepLibrary *library, const char *symbol, GError **error) {
    const SkepUdf *udf = dlsym(library->handle, symbol);
    return check(library, symbol, udf, error) ? udf : NULL;
}
