/* The bulk writer must send the bytes that Thrift's generated writer sends for the same values. */
#include "tests/unit/unit.h"
#include "thrift/guard.h"
#include "thrift/row_set.h"

#define N_ROWS 150
#define FIRST_BATCH_ROWS 67

static GBytes *encode(void *row_set) {
    g_autoptr(SkepWire) wire = skep_wire_new(NULL, 1 << 20);
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    CU_ASSERT(thrift_struct_write(row_set, protocol, NULL) >= 0 && skep_wire_output(wire)->len > 0);
    return g_bytes_new(skep_wire_output(wire)->str, skep_wire_output(wire)->len);
}

static GByteArray *byte_array(const void *bytes, size_t n_bytes) {
    return g_byte_array_append(g_byte_array_new(), bytes, (guint)n_bytes);
}

/* Sends `value`, with some rows NULL, in two batches of different shapes. `expected` holds the
 * bytes of the generated struct's element: a number in the machine's order, or a string. */
static void check(const char *type_name, SkepValue value, const char *member, const void *expected,
                  size_t size) {
    const SkepType *type = skep_type_parse(type_name, NULL);
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(HsRowSet) generated = g_object_new(HS_TYPE_ROW_SET, "start_row", (gint64)5, NULL);
    HsColumn *column = g_object_new(HS_TYPE_COLUMN, NULL);
    g_ptr_array_add(generated->columns, column);
    generated->__isset_columns = TRUE;
    g_autoptr(GObject) holder = NULL;
    void *list = NULL;
    g_object_get(column, member, &holder, NULL);
    g_object_set(column, member, holder, NULL);
    g_object_get(holder, "values", &list, NULL);

    SkepValue values[N_ROWS];
    uint8_t nulls[N_ROWS / 8 + 1] = {0};
    for (int row = 0; row < N_ROWS; row++) {
        bool is_null = row >= FIRST_BATCH_ROWS && (row % 7 == 0 || row == N_ROWS - 1);
        values[row] = is_null ? (SkepValue){.is_null = true} : value;
        nulls[row / 8] |= (uint8_t)(is_null << row % 8);
        if (G_OBJECT_TYPE(holder) == HS_TYPE_BYTES_COLUMN)
            g_ptr_array_add(list, byte_array(expected, is_null ? 0 : size));
        else
            g_array_append_vals(list, is_null ? &(int64_t){0} : expected, 1);
    }
    if (G_OBJECT_TYPE(holder) == HS_TYPE_BYTES_COLUMN)
        g_ptr_array_unref(list);
    else
        g_array_unref(list);
    g_autoptr(GByteArray) bitmap = byte_array(nulls, sizeof nulls);
    g_object_set(holder, "nulls", bitmap, NULL);

    g_autoptr(SkepRowSet) bulk = skep_row_set_new(5);
    skep_row_set_add_column(bulk, type);
    const SkepVector *vectors[] = {
        skep_vector_constant(arena, type, &value, FIRST_BATCH_ROWS),
        skep_vector_from_values(arena, type, values + FIRST_BATCH_ROWS, N_ROWS - FIRST_BATCH_ROWS)};
    for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++) {
        SkepBatch *batch = skep_batch_new(arena, 1, vectors[i]->n_rows);
        batch->columns[0] = vectors[i];
        skep_row_set_append(bulk, batch, NULL);
    }
    g_autoptr(GBytes) ours = encode(bulk);
    g_autoptr(GBytes) theirs = encode(generated);
    CU_assertImplementation(g_bytes_equal(ours, theirs), __LINE__, type_name, __FILE__, "", CU_FALSE);
}

#define TEXT(literal) ((SkepValue){.bytes = (literal), .length = sizeof(literal) - 1})
#define BYTES(literal) (literal), sizeof(literal) - 1

static void numbers_are_widened_to_their_type(void) {
    check("boolean", (SkepValue){.integer = 1}, "bools", &(gboolean){TRUE}, 0);
    check("tinyint", (SkepValue){.integer = -128}, "bytes", &(int8_t){-128}, 0);
    check("smallint", (SkepValue){.integer = -2}, "shorts", &(int16_t){-2}, 0);
    check("int", (SkepValue){.integer = 70000}, "ints", &(int32_t){70000}, 0);
    check("bigint", (SkepValue){.integer = -3}, "longs", &(int64_t){-3}, 0);
    check("bigint", (SkepValue){.integer = INT64_MIN}, "longs", &(int64_t){INT64_MIN}, 0);
    check("double", (SkepValue){.real = -1.5e300}, "doubles", &(double){-1.5e300}, 0);
    check("float", (SkepValue){.real = 0.1F}, "doubles", &(double){0.1}, 0);
}

static void other_values_are_text(void) {
    check("decimal(9,2)", (SkepValue){.integer = -150}, "strings", BYTES("-1.50"));
    check("date", (SkepValue){.integer = 18263}, "strings", BYTES("2020-01-02"));
    check("char(4)", TEXT("é"), "strings", BYTES("é   "));
    check("string", TEXT("longer than twelve bytes, süß"), "strings", BYTES("longer than twelve bytes, süß"));
}

static void only_text_is_made_valid(void) {
    check("string", TEXT("a\0b"), "strings", BYTES("a\0b"));
    check("string", TEXT("12345678\xFFz"), "strings", BYTES("12345678\uFFFDz"));
    check("binary", TEXT("\0\xFF"), "binaries", BYTES("\0\xFF"));
}

SKEP_UNIT_MAIN(SKEP_TEST(numbers_are_widened_to_their_type), SKEP_TEST(other_values_are_text),
               SKEP_TEST(only_text_is_made_valid))
