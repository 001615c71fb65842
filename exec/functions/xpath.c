/* The xpath() family, by libxml2. As in Hive, namespaces are ignored. Nothing outside the text is ever
 * loaded. */
#include "exec/functions/scalar.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <libxml/xpathInternals.h>
#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)

typedef struct {
    xmlXPathContext *context;
    xmlXPathCompExpr *expression; /* NULL if the path is invalid */
} Path;

static void free_path(void *data) {
    Path *path = data;
    xmlXPathFreeCompExpr(path->expression);
    xmlXPathFreeContext(path->context);
    g_free(path);
}

static void *start_library(void *unused) {
    xmlInitParser();
    return unused;
}

static void keep_quiet(void *context G_GNUC_UNUSED, const char *format G_GNUC_UNUSED, ...) {}

static void *compile_path(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_library, NULL);
    xmlSetGenericErrorFunc(NULL, keep_quiet); /* for this thread */
    g_autofree char *source = g_strndup(text, length);
    Path *path = g_new(Path, 1);
    path->context = xmlXPathNewContext(NULL);
    path->expression = xmlXPathCtxtCompile(path->context, (const xmlChar *)source);
    return path;
}

static void drop_namespaces(xmlNode *node) {
    for (; node; node = xmlNextElementSibling(node)) {
        node->ns = NULL;
        for (xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
            attribute->ns = NULL;
        drop_namespaces(xmlFirstElementChild(node)); /* the parser has limited the depth */
    }
}

/* The result points into `*document`. NULL if an argument is empty or the path is invalid, or on an error. */
static xmlXPathObject *evaluate(const SkepCall *call, const SkepValue *args, xmlDoc **document,
                                GError **error) {
    static const SkepCompiler compiler = {compile_path, free_path};
    Path *path = skep_compiled(call, &args[1], &compiler, NULL);
    if (args[0].length == 0 || !path->expression)
        return NULL;
    *document = xmlReadMemory(args[0].bytes, (int)args[0].length, NULL, "UTF-8",
                              XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (!*document) {
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Malformed XML: '%.*s'",
                       (int)skep_utf8_prefix_bytes(args[0].bytes, args[0].length, 200), args[0].bytes);
        return NULL;
    }
    drop_namespaces(xmlDocGetRootElement(*document));
    path->context->doc = *document;
    path->context->node = (xmlNode *)*document;
    return xmlXPathCompiledEval(path->expression, path->context);
}

static bool return_text(SkepRow *row, xmlXPathObject *found) {
    if (found->type == XPATH_NUMBER && isfinite(found->floatval)) { /* libxml2 would show only 15 digits */
        SkepDecimal number = skep_decimal_from_double(found->floatval, false);
        char text[SKEP_VALUE_TEXT_BYTES];
        if (number.scale > 0 && number.scale <= SKEP_MAX_PRECISION)
            return skep_return_copy(row, text, skep_format_decimal(text, number.unscaled, number.scale));
    }
    xmlChar *text = xmlXPathCastToString(found);
    bool is_made = skep_return_copy(row, text, xmlStrlen(text));
    xmlFree(text);
    return is_made;
}

/* libxml2 also reads an exponent, and a lone sign, which XPath 1.0 does not. */
static double number_of(xmlXPathObject *found) {
    if (found->type != XPATH_NODESET && found->type != XPATH_STRING)
        return xmlXPathCastToNumber(found);
    xmlChar *text = xmlXPathCastToString(found);
    bool is_plain = strpbrk((char *)text, "0123456789") && !strpbrk((char *)text, "eE");
    double number = is_plain ? xmlXPathCastStringToNumber(text) : NAN;
    xmlFree(text);
    return number;
}

static bool value_row(SkepRow *row) {
    g_autoptr(xmlDoc) document = NULL;
    g_autoptr(xmlXPathObject) found = evaluate(row->call, row->args, &document, &row->error);
    if (!found)
        return false;
    if (row->call->result_type->kind == SKEP_TYPE_STRING)
        return return_text(row, found);
    if (row->call->result_type->kind == SKEP_TYPE_BOOLEAN)
        return skep_return_integer(row, xmlXPathCastToBoolean(found));
    return skep_return_real(row, number_of(found));
}

static const SkepVector *run_value(const SkepCall *call, GError **error) {
    SkepCall as_double = *call;
    if (skep_type_is_numeric(call->result_type))
        as_double.result_type = skep_type(SKEP_TYPE_DOUBLE);
    const SkepVector *values = skep_map_rows(&as_double, value_row, error);
    return values ? skep_cast(call->arena, values, as_double.result_type, call->result_type, NULL, error)
                  : NULL;
}

static bool resolve_list(SkepSignature *signature, GError **error) {
    const SkepType *string = skep_type(SKEP_TYPE_STRING);
    bool is_resolved = skep_resolve_usage(signature, error);
    signature->result = skep_type_nested(SKEP_TYPE_ARRAY, 1, &string, NULL);
    return is_resolved;
}

/* Elements have no text of their own, and are left out. */
static void add_texts(SkepArena *arena, const xmlNodeSet *nodes, SkepString **texts, uint32_t *n_texts) {
    for (int i = 0; nodes && i < nodes->nodeNr; i++) {
        if (nodes->nodeTab[i]->type == XML_ELEMENT_NODE || nodes->nodeTab[i]->type == XML_DOCUMENT_NODE)
            continue;
        xmlChar *text = xmlXPathCastNodeToString(nodes->nodeTab[i]);
        size_t length = xmlStrlen(text);
        skep_arena_append(arena, *texts, *n_texts,
                          skep_string(memcpy(skep_arena_buffer(arena, length), text, length), length));
        xmlFree(text);
    }
}

static const SkepVector *run_list(const SkepCall *call, GError **error) {
    SkepVector *lists = skep_vector_new(call->arena, SKEP_PHYS_LIST, call->n_rows);
    SkepString *texts = NULL;
    uint32_t n_texts = 0;
    for (uint32_t row = 0; row < call->n_rows; row++) {
        SkepValue args[] = {skep_vector_value(call->args[0], row), skep_vector_value(call->args[1], row)};
        GError *cause = NULL;
        g_autoptr(xmlDoc) document = NULL;
        g_autoptr(xmlXPathObject) found =
            args[0].is_null || args[1].is_null ? NULL : evaluate(call, args, &document, &cause);
        if (found && found->type != XPATH_NODESET)
            skep_set_error(&cause, SKEP_ERROR_DATA, SKEP_NO_POS,
                           "The path given to xpath() must select nodes");
        if (cause) {
            g_propagate_error(error, cause);
            return NULL;
        }
        uint32_t start = n_texts;
        add_texts(call->arena, found ? found->nodesetval : NULL, &texts, &n_texts);
        ((SkepSpan *)lists->data)[row] = (SkepSpan){start, n_texts - start};
    }
    SkepVector *items = skep_vector_new(call->arena, SKEP_PHYS_STRING, n_texts);
    if (n_texts > 0)
        memcpy(items->data, texts, n_texts * sizeof *texts);
    lists->n_children = 1;
    lists->children = skep_arena_copy(call->arena, &items, sizeof(void *));
    return lists;
}

// clang-format off
#define XPATH_FLAGS (SKEP_STRICT | SKEP_FN_MAY_FAIL | SKEP_FN_UNBOUNDED)
#define XPATH_AS(suffix, type) \
    .name = "xpath_" #suffix, .flags = XPATH_FLAGS, .run = run_value, \
    .usage = "xpath_" #suffix "(string xml, string path) -> " #type, \
    .summary = "What an XPath 1.0 expression gives, as " #type ".", \
    .example = "xpath_" #suffix "('<a><b>2.5</b></a>', 'a/b')"
const SkepFunction skep_xpath_functions[] = {
    {.name = "xpath", .flags = XPATH_FLAGS, .resolve = resolve_list, .run = run_list,
     .usage = "xpath(string xml, string path) -> array<string>",
     .summary = "The text and attribute nodes that an XPath 1.0 expression selects.",
     .example = "xpath('<a><b>x</b><b>y</b></a>', 'a/b/text()')", .result = "[\"x\",\"y\"]"},
    {XPATH_AS(string, string), .result = "2.5"},
    {XPATH_AS(boolean, boolean), .result = "true"},
    {XPATH_AS(short, smallint), .result = "2"},
    {XPATH_AS(int, int), .result = "2"},
    {XPATH_AS(long, bigint), .result = "2"},
    {XPATH_AS(float, float), .result = "2.5"},
    {XPATH_AS(double, double), .result = "2.5"},
    {XPATH_AS(number, double), .result = "2.5"},
    {0}};
// clang-format on
