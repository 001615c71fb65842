/* Damaged and hostile bytes, sent to the real service over a socket pair. Each gets an answer or a refusal;
 * the sanitizers' build adds that none crashes or leaks. */
#include "server/auth/gate.h"
#include "server/service/handler.h"
#include "server/service/service.h"
#include "storage/fs/fs.h"
#include "storage/metastore/catalog.h"
#include "tests/unit/unit.h"
#include "thrift/conversation.h"

#include <sys/socket.h>
#include <unistd.h>

#define MAX_MESSAGE_BYTES 65536
#define N_MUTATIONS 20000

/* Messages are spelled out, so that they owe nothing to our own encoder. A field is a type and an id. */
#define RAW(literal) (literal), sizeof(literal) - 1
#define I16 "\x06\0"
#define I32 "\x08\0"
#define I64 "\x0A\0"
#define STRING "\x0B\0"
#define STRUCT "\x0C\0"
#define MAP "\x0D\0"
#define LIST "\x0F\0"
#define STOP "\0"

typedef struct {
    char *folder;
    SkepConf *conf;
    SkepServer server;
    SkepGate *gate;
    SkepService *service;
    SkepSession *session;
    HsHandleId *session_id, *operation_id;
} Fixture;

static void open_handles(Fixture *fixture) {
    g_clear_object(&fixture->session_id);
    g_clear_object(&fixture->operation_id);
    fixture->session_id = g_object_new(HS_TYPE_HANDLE_ID, NULL);
    fixture->operation_id = g_object_new(HS_TYPE_HANDLE_ID, NULL);
    SkepResult *result = skep_result_new_text("name", NULL);
    skep_result_add_text(result, "a row");
    g_autoptr(SkepOperation) operation =
        skep_operation_new_finished(skep_request_new(fixture->session, "", NULL, NULL), result);
    SkepCaller caller = {.service = fixture->service};
    skep_service_add_session(&caller, fixture->session, HS_VERSION_V10, fixture->session_id, NULL);
    skep_service_add_operation(&caller, fixture->session_id, operation, fixture->operation_id, NULL);
}

/* There are no workers: no statement here reads a table. */
static void start(Fixture *fixture) {
    *fixture = (Fixture){.folder = g_dir_make_tmp(NULL, NULL), .conf = skep_conf_new()};
    g_autofree char *url = g_strdup_printf("jdbc:sqlite:%s/metastore.db", fixture->folder);
    SkepCatalog *catalog =
        skep_catalog_open(&(SkepCatalogOptions){.url = url, .warehouse = fixture->folder}, NULL);
    CU_ASSERT_PTR_NOT_NULL_FATAL(catalog);
    skep_conf_set(fixture->conf, "hive.server2.thrift.max.message.size", "64KB", NULL);
    fixture->gate = skep_gate_new(fixture->conf, "", NULL);
    fixture->server = (SkepServer){
        .gate = fixture->gate, .conf = fixture->conf, .scratch_folder = fixture->folder, .catalog = catalog};
    fixture->service = skep_service_new(&fixture->server);
    fixture->session = skep_session_new(&fixture->server, &(SkepIdentity){.user = "tester"});
    open_handles(fixture);
}

static void stop(Fixture *fixture) {
    g_object_unref(fixture->session_id);
    g_object_unref(fixture->operation_id);
    skep_session_unref(fixture->session);
    skep_service_free(fixture->service);
    skep_catalog_close(fixture->server.catalog);
    skep_gate_free(fixture->gate);
    skep_conf_free(fixture->conf);
    skep_fs_remove(fixture->folder, NULL);
    g_free(fixture->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, stop)

static GString *add(GString *message, const void *bytes, size_t n_bytes) {
    return g_string_append_len(message, bytes, (gssize)n_bytes);
}

static GString *add_sized(GString *message, const void *bytes, size_t n_bytes) {
    return add(add(message, &(uint32_t){GUINT32_TO_BE((uint32_t)n_bytes)}, 4), bytes, n_bytes);
}

/* A call whose request holds a handle, unless `id` is NULL, and then `fields`. */
static GString *call(const char *method, const HsHandleId *id, const char *fields, size_t n_bytes) {
    GString *message = add_sized(g_string_new_len(RAW("\x80\1\0\1")), method, strlen(method));
    add(message, RAW("\0\0\0\7" STRUCT "\1"));
    if (id) {
        add_sized(add(message, RAW(STRUCT "\1" STRUCT "\1" STRING "\1")), id->guid->data, id->guid->len);
        add_sized(add(message, RAW(STRING "\2")), id->secret->data, id->secret->len);
        add(message, RAW(STOP I32 "\2\0\0\0\0\x02\0\3\1" STOP)); /* an operation's type and flag */
    }
    return add(add(message, fields, n_bytes), RAW(STOP STOP));
}

static GString *with_sasl(GString *message) {
    GString *stream = g_string_new_len(RAW("\1\0\0\0\5PLAIN\5\0\0\0\6\0me\0pw"));
    add_sized(add_sized(stream, message->str, 7), message->str + 7, message->len - 7);
    g_string_free(message, TRUE);
    return stream;
}

/* Takes the input, and returns all that the server says to it. */
static GString *converse(Fixture *fixture, GString *input, bool *was_served) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    CU_ASSERT(write(ends[0], input->str, input->len) == (ssize_t)input->len);
    shutdown(ends[0], SHUT_WR);
    g_autoptr(GError) error = NULL;
    g_autoptr(GCancellable) gone = g_cancellable_new();
    SkepVisit visit = {.door = skep_gate_door(fixture->gate),
                       .socket = ends[1],
                       .address = "",
                       .local_address = "",
                       .make_handler = skep_handler_new,
                       .data = &(SkepLink){fixture->service, 1, "", gone}};
    *was_served = skep_conversation_serve(&visit, &error);
    CU_ASSERT(*was_served == !error);
    close(ends[1]);
    ssize_t n_bytes = read(ends[0], g_string_set_size(input, MAX_MESSAGE_BYTES)->str, MAX_MESSAGE_BYTES);
    close(ends[0]);
    return g_string_truncate(input, (size_t)MAX(n_bytes, 0));
}

static bool answers(Fixture *fixture, GString *input, bool should_serve, const char *text) {
    bool was_served = false;
    g_autoptr(GString) output = converse(fixture, input, &was_served);
    return was_served == should_serve && memmem(output->str, output->len, text, strlen(text));
}

static void both_transports_are_served(void) {
    g_auto(Fixture) fixture;
    start(&fixture);
    const HsHandleId *id = fixture.session_id;
    CU_ASSERT(answers(&fixture, call("GetInfo", id, RAW(I32 "\2\0\0\0\x11")), true, "Apache Hive"));
    CU_ASSERT(
        answers(&fixture, with_sasl(call("GetInfo", id, RAW(I32 "\2\0\0\0\x11"))), true, "Apache Hive"));

    g_autoptr(GString) second = call("GetInfo", id, RAW(I32 "\2\0\0\0\x12"));
    CU_ASSERT(answers(&fixture, call("GetLog", id, RAW("")), true, "Invalid method name"));
    CU_ASSERT(answers(&fixture, add(call("GetLog", id, RAW("")), second->str, second->len), true, "4.1.0"));
}

static void bad_requests_fail_alone(void) {
    g_auto(Fixture) fixture;
    start(&fixture);
    HsHandleId *id = fixture.session_id;
    CU_ASSERT(
        answers(&fixture, call("ExecuteStatement", id, RAW(STRING "\2\0\0\0\5set\0a")), true, "holds a NUL"));
    CU_ASSERT(
        answers(&fixture, call("ExecuteStatement", id, RAW(STRING "\2\0\0\0\4set\xE9")), true, "not UTF-8"));
    CU_ASSERT(answers(&fixture,
                      call("ExecuteStatement", id, RAW(STRING "\2\0\0\0\1x" STRING "\2\0\0\0\5set y")), true,
                      "ExecuteStatement"));
    CU_ASSERT(answers(&fixture,
                      g_string_new_len(RAW("\x80\1\0\1\0\0\0\x0C"
                                           "CloseSession\0\0\0\0" STOP)),
                      true, "Invalid SessionHandle"));
    id->secret->data[0] ^= 1;
    CU_ASSERT(answers(&fixture, call("GetCatalogs", id, RAW("")), true, "Invalid SessionHandle"));
}

static void broken_messages_are_refused_by_name(void) {
    g_auto(Fixture) fixture;
    start(&fixture);
    CU_ASSERT(
        answers(&fixture, call("OpenSession", NULL, RAW(STRING "\2\xFF\xFF\xFF\xFF")), false, "negative"));
    CU_ASSERT(
        answers(&fixture, call("OpenSession", NULL, RAW(STRING "\2\x7F\xFF\xFF\xFF")), false, "larger"));
    CU_ASSERT(answers(&fixture, call("OpenSession", NULL, RAW(LIST "\x09\x0A\x20\0\0\0")), false, "larger"));
    CU_ASSERT(answers(&fixture, call("OpenSession", NULL, RAW(STRING "\2\0\0\0\2a\0")), false, "NUL"));
    CU_ASSERT(answers(&fixture, call("OpenSession", NULL, RAW("")), false, "missing field"));
    CU_ASSERT(answers(&fixture, g_string_new("POST /cliservice HTTP/1.1\r\n\r\n"), false, "403 Forbidden"));
    CU_ASSERT(answers(&fixture, g_string_new_len(RAW("\1\0\0\0\6GSSAPI")), false, "mechanism type GSSAPI"));
    CU_ASSERT(answers(&fixture, g_string_new_len(RAW("\1\0\0\0\5PLAIN\2\0\0\0\3\0me")), false, "login"));

    g_autoptr(GString) structs = g_string_new(NULL);
    g_autoptr(GString) lists = g_string_new_len(RAW(LIST "\x09"));
    for (int depth = 0; depth < 10000; depth++) {
        add(structs, RAW(STRUCT "\x09"));
        add(lists, RAW("\x0F\0\0\0\1"));
    }
    CU_ASSERT(answers(&fixture, call("OpenSession", NULL, structs->str, structs->len), false, "nested"));
    CU_ASSERT(answers(&fixture, call("OpenSession", NULL, lists->str, lists->len), false, "nested"));
}

static GString *any_call(const Fixture *fixture, GRand *random) {
    enum { NO_HANDLE, SESSION, OPERATION };
    static const struct {
        const char *method;
        int handle;
        const char *fields;
        size_t n_bytes;
    } calls[] = {
        {"OpenSession", NO_HANDLE,
         RAW(I32 "\1\0\0\0\x09" STRING "\2\0\0\0\2me" MAP
                 "\4\x0B\x0B\0\0\0\2\0\0\0\x0Cuse:database\0\0\0\7default"
                 "\0\0\0\x0Dset:hivevar:x\0\0\0\1y")},
        {"ExecuteStatement", SESSION,
         RAW(STRING "\2\0\0\0\x0Aset a=${b}" MAP "\3\x0B\x0B\0\0\0\1\0\0\0\1k\0\0\0\1v" I64
                    "\5\0\0\0\0\0\0\0\1")},
        {"GetTables", SESSION, RAW(STRING "\3\0\0\0\4d\\_%" LIST "\5\x0B\0\0\0\1\0\0\0\4VIEW")},
        {"GetColumns", SESSION, RAW(STRING "\3\0\0\0\2.*" STRING "\5\0\0\0\3a|_")},
        {"GetTypeInfo", SESSION, RAW("")},
        {"GetInfo", SESSION, RAW(I32 "\2\0\0\0\x1E")},
        {"GetLog", SESSION, RAW(LIST "\2\x0C\0\0\0\1" MAP "\1\x06\x04\0\0\0\0" STOP)},
        {"CloseSession", SESSION, RAW("")},
        {"GetOperationStatus", OPERATION, RAW("\x02\0\2\1")},
        {"GetResultSetMetadata", OPERATION, RAW("")},
        {"FetchResults", OPERATION, RAW(I32 "\2\0\0\0\4" I64 "\3\0\0\0\0\0\0\0\x10" I16 "\4\0\0")},
        {"GetQueryId", OPERATION, RAW("")},
        {"CancelOperation", OPERATION, RAW("")},
        {"CloseOperation", OPERATION, RAW("")},
    };
    const HsHandleId *ids[] = {NULL, fixture->session_id, fixture->operation_id};
    int i = g_rand_int_range(random, 0, G_N_ELEMENTS(calls));
    GString *message = call(calls[i].method, ids[calls[i].handle], calls[i].fields, calls[i].n_bytes);
    return g_rand_boolean(random) ? with_sasl(message) : message;
}

static void mutate(GString *input, GRand *random) {
    int at = g_rand_int_range(random, 0, (int)input->len);
    int length = g_rand_int_range(random, 0, (int)input->len - at);
    switch (g_rand_int_range(random, 0, 5)) {
    case 0:
        input->str[at] = (char)g_rand_int(random);
        break;
    case 1:
        input->str[at] = (char)g_rand_int_range(random, -1, 17); /* a type, an id or a short length */
        break;
    case 2:
        g_string_erase(input, at, length);
        break;
    case 3:
        g_string_insert_len(input, at, input->str + at, length);
        break;
    default:
        g_string_truncate(input, (size_t)at + 1);
    }
}

static void mutated_messages_always_get_an_answer(void) {
    g_auto(Fixture) fixture;
    start(&fixture);
    g_autoptr(GRand) random = g_rand_new_with_seed(20000);
    int n_served = 0;
    for (int round = 0; round < N_MUTATIONS; round++) {
        if (round % 8 == 0)
            open_handles(&fixture);
        GString *input = any_call(&fixture, random);
        int n_changes = g_rand_int_range(random, 0, 4);
        for (int i = 0; i < n_changes; i++)
            mutate(input, random);
        /* A handle's random byte may come first and read as TLS, in which a plain server cannot answer. */
        bool was_served = false, is_tls = input->str[0] == '\x16';
        g_autoptr(GString) output = converse(&fixture, input, &was_served);
        CU_ASSERT((output->len > 0 || is_tls) && (was_served || n_changes > 0));
        n_served += was_served && n_changes > 0;
    }
    CU_ASSERT(n_served > N_MUTATIONS / 50); /* the damage reaches the handlers too */
}

SKEP_UNIT_MAIN(SKEP_TEST(both_transports_are_served), SKEP_TEST(bad_requests_fail_alone),
               SKEP_TEST(broken_messages_are_refused_by_name),
               SKEP_TEST(mutated_messages_always_get_an_answer))
