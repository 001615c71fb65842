/* The formats through the scan contract: round trips under any selection, damaged files, refused memory, and
 * where lines of text start and end. What other engines write is tested in tests/formats. */
#include "common/datetime.h"
#include "common/value_text.h"
#include "storage/formats/binary/serde.h"
#include "tests/unit/unit.h"

#include <glib/gstdio.h>

#define MAX_FIELDS 16

/* A table of one file, and what has been written to it. */
typedef struct {
    SkepLayout layout;
    SkepField fields[MAX_FIELDS];
    SkepBadValues bad_values[MAX_FIELDS];
    SkepValue *values[MAX_FIELDS];
    uint32_t n_rows;
    char *folder, *path;
    SkepArena *arena;
    GRand *random;
    SkepBudget budget;
} Table;

static const SkepEnvironment environment;
static const uint32_t all_fields[MAX_FIELDS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const char every_type[] =
    "boolean tinyint smallint int bigint decimal(7,2) decimal(18,9) decimal(38,5) float "
    "double string varchar(20) binary date timestamp";

/* `property` is borrowed, and may be NULL. */
static Table table_new(const char *format, const char *types, const SkepProperty *property) {
    Table table = {.layout = {skep_format_by_name(format, NULL), .n_properties = property != NULL,
                              .properties = property},
                   .folder = g_dir_make_tmp("skep-formats-XXXXXX", NULL),
                   .arena = skep_arena_new(),
                   .random = g_rand_new_with_seed(1),
                   .budget = {.limit_bytes = 256 << 20}};
    table.layout.serde = skep_serde_by_class(table.layout.format->serde);
    table.path = skep_arena_printf(table.arena, "%s/data", table.folder);
    g_auto(GStrv) names = g_strsplit(types, " ", -1);
    for (uint32_t i = 0; names[i]; i++)
        table.fields[table.layout.n_fields++] =
            (SkepField){skep_arena_printf(table.arena, "c%u", i), skep_type_parse(names[i], NULL)};
    table.layout.fields = skep_arena_copy(table.arena, table.fields, sizeof table.fields);
    return table;
}

static void table_clear(Table *table) {
    CU_ASSERT_EQUAL(table->budget.used_bytes, 0);
    g_unlink(table->path);
    g_rmdir(table->folder);
    g_free(table->folder);
    skep_arena_free(table->arena);
    g_rand_free(table->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

static SkepValue random_value(Table *table, const SkepType *type) {
    GRand *random = table->random;
    SkepUInt128 bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 32 | g_rand_int(random);
    SkepInt128 number = (SkepInt128)bits >> g_rand_int_range(random, 0, 128);
    if (type->phys == SKEP_PHYS_STRING) {
        uint32_t length = (uint32_t)(bits % 21);
        char *bytes = skep_arena_alloc(table->arena, length);
        for (uint32_t i = 0; i < length; i++)
            bytes[i] = "abn \\\n\r\001"[g_rand_int(random) % 8];
        return (SkepValue){.bytes = bytes, .length = length};
    }
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        return (SkepValue){.integer = number & 1};
    case SKEP_TYPE_DECIMAL:
        return (SkepValue){.integer = number % skep_pow10(type->precision)};
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        return (SkepValue){.real = (float)number / 1024};
    case SKEP_TYPE_DATE:
        return (SkepValue){.integer = number % 700000};
    case SKEP_TYPE_TIMESTAMP:
        return (SkepValue){.integer = number % ((SkepInt128)700000 * SKEP_NANOS_PER_DAY)};
    default:
        return (SkepValue){.integer = (int64_t)number >> (64 - 8 * skep_phys_size(type->phys))};
    }
}

/* Stretches have no NULLs, some, or nothing else. */
static void invent_rows(Table *table, uint32_t n_rows, uint32_t n_distinct) {
    table->n_rows = n_rows;
    for (uint32_t field = 0; field < table->layout.n_fields; field++) {
        SkepValue *values = table->values[field] = skep_arena_new0(table->arena, SkepValue, n_rows);
        for (uint32_t row = 0; row < n_rows; row++) {
            uint32_t stretch = (row * 8 / n_rows + field) % 4;
            values[row] = row < n_distinct ? random_value(table, table->fields[field].type)
                                           : values[g_rand_int(table->random) % n_distinct];
            values[row].is_null = stretch == 3 || (stretch == 1 && g_rand_boolean(table->random));
        }
    }
}

static bool write_rows(Table *table, GError **error) {
    const SkepFormat *format = table->layout.format;
    g_unlink(table->path);
    g_autoptr(SkepOutput) output = skep_output_create(table->path, NULL);
    g_autoptr(SkepArena) arena = skep_arena_new();
    void *writer = format->writer_open(
        &(SkepWriteSpec){&table->layout, table->path, output, &environment, &table->budget, false}, error);
    bool ok = writer != NULL;
    for (uint32_t done = 0; ok && done < table->n_rows; done += 3000) {
        skep_arena_reset(arena);
        SkepBatch *batch = skep_batch_new(arena, table->layout.n_fields, MIN(table->n_rows - done, 3000));
        for (uint32_t i = 0; i < batch->n_columns; i++)
            batch->columns[i] =
                skep_vector_from_values(arena, table->fields[i].type, table->values[i] + done, batch->n_rows);
        ok = format->writer_append(writer, batch, error);
    }
    ok = ok && format->writer_finish(writer, error);
    if (writer)
        format->writer_close(writer);
    return ok;
}

/* All rows, a bitmap of some density, or any rows in any order. */
static const SkepSelection *random_selection(GRand *random, uint32_t n_rows, SkepArena *arena) {
    int kind = g_rand_int_range(random, 0, 5);
    SkepSelection *selection = skep_arena_new0(arena, SkepSelection, 1);
    if (kind == 0)
        return NULL;
    if (kind == 1) {
        uint32_t *rows = skep_arena_array(arena, uint32_t, n_rows);
        for (uint32_t i = 0; i < n_rows / 2; i++)
            rows[i] = g_rand_int(random) % n_rows;
        *selection = (SkepSelection){rows, n_rows / 2, NULL};
        return selection;
    }
    uint64_t *mask = skep_bits_new(arena, n_rows, false);
    for (uint32_t row = 0; row < n_rows; row++) {
        if (g_rand_int(random) % (kind == 2 ? 2 : kind == 3 ? 20 : 1000) == 0)
            skep_bit_set(mask, row);
    }
    *selection = skep_selection_from_mask(arena, mask, n_rows);
    return selection;
}

static bool is_within(const SkepType *type, const SkepBlockStatistics *statistics, const SkepValue *value) {
    if (value->is_null)
        return statistics->n_nulls != 0;
    return !statistics->has_range || (skep_value_compare(type, &statistics->min, value) <= 0 &&
                                      skep_value_compare(type, value, &statistics->max) <= 0);
}

typedef struct {
    SkepReadSpec spec;
    void *reader;
    uint32_t first_row, n_rows;
    size_t n_wrong;
} Scan;

static void compare(const Table *table, Scan *scan, uint32_t field, const SkepVector *vector,
                    const SkepSelection *selection) {
    const SkepType *type = table->fields[field].type;
    const SkepFormat *format = table->layout.format;
    SkepBlockStatistics statistics = {.n_nulls = -1};
    if (format->statistics)
        statistics = format->statistics(scan->spec.index, scan->spec.block, field);
    CU_ASSERT_EQUAL(vector->n_rows, selection ? selection->n_rows : scan->n_rows);
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        uint32_t row = scan->first_row + (selection ? selection->rows[i] : i);
        SkepValue value = skep_vector_value(vector, i);
        const SkepValue *expected = row < table->n_rows ? &table->values[field][row] : NULL;
        bool has_range = !value.is_null && vector->shape == SKEP_SHAPE_FLAT && vector->phys <= SKEP_PHYS_I64;
        scan->n_wrong += !expected || value.is_null != expected->is_null ||
                         (!value.is_null && skep_value_compare(type, &value, expected) != 0) ||
                         (has_range && (value.integer < vector->min || value.integer > vector->max)) ||
                         !is_within(type, &statistics, &value);
    }
}

/* Reads each field of each window no times, once or twice. */
static bool scan_block(Table *table, Scan *scan, GError **error) {
    const SkepFormat *format = table->layout.format;
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (; format->reader_advance(scan->reader, &scan->n_rows, error); scan->first_row += scan->n_rows) {
        if (scan->n_rows == 0)
            return true;
        for (uint32_t i = 0; i < table->layout.n_fields * 2; i++) {
            if (g_rand_int(table->random) % 3 == 0 && table->n_rows > 100)
                continue;
            skep_arena_reset(arena);
            const SkepSelection *selection =
                table->n_rows > 100 ? random_selection(table->random, scan->n_rows, arena) : NULL;
            const SkepVector *vector = format->reader_read(scan->reader, i / 2, selection, arena, error);
            if (!vector)
                return false;
            compare(table, scan, i / 2, vector, selection);
        }
    }
    return false;
}

/* Returns whether the file holds the table's rows. */
static bool read_back(Table *table, uint32_t window_rows, GError **error) {
    const SkepFormat *format = table->layout.format;
    GStatBuf status;
    g_stat(table->path, &status);
    SkepFileStatus file = {.path = table->path,
                           .size = (uint64_t)status.st_size,
                           .change_nanos =
                               status.st_ctim.tv_sec * SKEP_NANOS_PER_SECOND + status.st_ctim.tv_nsec,
                           .inode = status.st_ino};
    g_autoptr(SkepInput) input = skep_input_open(&file, NULL);
    SkepFileIndex *index = format->index_new(&table->layout, &file, input, error);
    if (!index)
        return false;
    Scan scan = {.spec = {&table->layout, &file, index, input, 0, window_rows, table->layout.n_fields,
                          all_fields, table->bad_values, &environment, &table->budget}};
    bool ok = true;
    for (; ok && scan.spec.block < index->n_blocks; scan.spec.block++) {
        scan.reader = format->reader_open(&scan.spec, error);
        ok = scan.reader && scan_block(table, &scan, error);
        if (scan.reader)
            format->reader_close(scan.reader);
    }
    format->index_free(index);
    return ok && scan.n_wrong == 0 && scan.first_row == table->n_rows;
}

static void check_at_each_isa(Table *table) {
    static const uint32_t window_rows[] = {77, 1000, SKEP_BATCH_ROWS};
    for (SkepIsa isa = SKEP_ISA_BASE; isa <= SKEP_ISA_AVX512; isa++) {
        skep_isa_cap(isa);
        g_autoptr(GError) error = NULL;
        CU_ASSERT(read_back(table, window_rows[isa], &error));
        g_assert_no_error(error);
    }
}

static void check_round_trip(const char *format, const char *types, SkepProperty property, uint32_t n_rows,
                             uint32_t n_distinct) {
    g_auto(Table) table = table_new(format, types, &property);
    invent_rows(&table, n_rows, n_distinct);
    CU_ASSERT(write_rows(&table, NULL));
    check_at_each_isa(&table);
}

static void parquet_round_trips(void) {
    static const char *const codecs[] = {"snappy", "UNCOMPRESSED", "gzip", "zstd", "lz4_raw"};
    static const uint32_t n_distinct[] = {20000, 1, 100, 129, 2000};
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++)
        check_round_trip("parquet", every_type, (SkepProperty){"parquet.compression", codecs[i]}, 20000,
                         n_distinct[i]);
    SkepProperty snappy = {"parquet.compression", "snappy"};
    check_round_trip("parquet", every_type, snappy, 0, 0);
    check_round_trip("parquet", "string decimal(38,0) string", snappy, 200000, 200000);
    check_round_trip("parquet", "string decimal(38,0) string", snappy, 200000, 50);
}

static void orc_round_trips(void) {
    static const SkepProperty properties[] = {
        {"orc.compress", "NONE"}, {"orc.row.index.stride", "101"}, {"orc.compress.size", "500"}};
    static const uint32_t n_distinct[] = {20000, 2000, 3};
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        check_round_trip("orc", every_type, properties[i], 20000, n_distinct[i]);
    check_round_trip("orc", every_type, properties[0], 0, 0);
}

static void text_round_trips(void) {
    check_round_trip("textfile", every_type, (SkepProperty){"escape.delim", "\\"}, 40000, 40000);
    check_round_trip("textfile", "int date", (SkepProperty){"skip.header.line.count", "5000"}, 10, 10);
    check_round_trip("textfile", "int date", (SkepProperty){"skip.footer.line.count", "5000"}, 10, 10);
}

/* Avro has only milliseconds, and RCFile's binary serde no empty VARCHAR or BINARY. */
static const char common_types[] = "boolean tinyint smallint int bigint decimal(7,2) decimal(18,9) "
                                   "decimal(38,5) float double string date";
static const char *const hadoop_formats[] = {"avro", "rcfile", "rcfile_text", "sequencefile"};

static void hadoop_round_trips(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(hadoop_formats); i++) {
        check_round_trip(hadoop_formats[i], common_types, (SkepProperty){"escape.delim", "\\"}, 20000, 20000);
        check_round_trip(hadoop_formats[i], "int", (SkepProperty){"hive.exec.compress.output", "true"}, 5000,
                         3);
        check_round_trip(hadoop_formats[i], "int", (SkepProperty){"escape.delim", "\\"}, 0, 0);
    }
    g_auto(Table) table = table_new("sequencefile", every_type, NULL);
    table.layout.serde = &skep_binary_serde;
    invent_rows(&table, 20000, 20000);
    CU_ASSERT(write_rows(&table, NULL));
    check_at_each_isa(&table);
}

static void text_that_would_break_its_row_is_refused(void) {
    g_auto(Table) table = table_new("textfile", "int string", NULL);
    invent_rows(&table, 100, 100);
    g_autoptr(GError) error = NULL;
    CU_ASSERT_FALSE(write_rows(&table, &error));
    CU_ASSERT(g_error_matches(error, SKEP_ERROR, SKEP_ERROR_DATA) && strstr(error->message, "column c1"));
}

static void set_contents(const Table *table, const char *bytes, size_t n_bytes) {
    CU_ASSERT(
        g_file_set_contents_full(table->path, bytes, (gssize)n_bytes, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* Changes each byte in turn, and gives the share of the changes that were noticed. */
static double damage(Table *table) {
    invent_rows(table, 64, 8);
    CU_ASSERT(write_rows(table, NULL));
    g_autofree char *bytes = NULL;
    size_t n_bytes = 0, n_errors = 0;
    CU_ASSERT(g_file_get_contents(table->path, &bytes, &n_bytes, NULL));
    for (size_t at = 0; at < n_bytes; at++) {
        char before = bytes[at];
        bytes[at] = (char)(before ^ g_rand_int_range(table->random, 1, 256));
        set_contents(table, bytes, n_bytes);
        bytes[at] = before;
        g_autoptr(GError) error = NULL;
        read_back(table, SKEP_BATCH_ROWS, &error);
        n_errors += error != NULL;
        CU_ASSERT(!error || (error->code != SKEP_ERROR_MEMORY && strstr(error->message, table->path)));
    }
    CU_ASSERT(table->budget.peak_bytes < 1 << 20);
    return (double)n_errors / (double)n_bytes;
}

static void damaged_parquet_is_an_error_that_names_the_file(void) {
    g_auto(Table) table = table_new("parquet", every_type, NULL);
    CU_ASSERT(damage(&table) > 0.5);
}

static void damaged_orc_is_an_error_that_names_the_file(void) {
    g_auto(Table) table = table_new("orc", every_type, &(SkepProperty){"orc.compress", "NONE"});
    CU_ASSERT(damage(&table) > 0.1);
}

/* These have no checksums, so a change inside a value goes unnoticed. */
static void damaged_hadoop_files_are_errors_that_name_them(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(hadoop_formats); i++) {
        g_auto(Table) table = table_new(hadoop_formats[i], common_types, NULL);
        table.layout.serde = table.layout.serde ? &skep_binary_serde : NULL;
        CU_ASSERT(damage(&table) > 0.1);
    }
}

static void refused_memory_is_an_error_and_leaks_nothing(void) {
    static const char *const formats[] = {"parquet", "orc",         "textfile",
                                          "avro",    "rcfile_text", "sequencefile"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_auto(Table) table = table_new(formats[i], "bigint binary", NULL);
        invent_rows(&table, 5000, 500);
        for (int is_reading = 0; is_reading <= 1; is_reading++) {
            table.budget.limit_bytes = 64;
            for (bool ok = false; !ok; table.budget.limit_bytes += table.budget.limit_bytes / 4) {
                g_autoptr(GError) error = NULL;
                ok = is_reading ? read_back(&table, SKEP_BATCH_ROWS, &error) : write_rows(&table, &error);
                CU_ASSERT_FATAL(ok || g_error_matches(error, SKEP_ERROR, SKEP_ERROR_MEMORY));
                CU_ASSERT_EQUAL(table.budget.used_bytes, 0);
            }
        }
    }
}

static void expect_strings(Table *table, const char *const *strings, uint32_t n_rows) {
    table->n_rows = n_rows;
    table->values[0] = skep_arena_new0(table->arena, SkepValue, n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        table->values[0][i] = (SkepValue){.bytes = strings[i], .length = (uint32_t)strlen(strings[i])};
}

/* Blocks are 4 MB. */
static void each_line_belongs_to_one_block(void) {
    g_auto(Table) table = table_new("textfile", "string", NULL);
    static const char rest[] = "\r\nb\r\r\n\nc\rd";
    for (size_t length = (4 << 20) - sizeof rest; length <= (8 << 20) + 1;
         length += length > 4 << 20 ? 4 << 20 : 1) {
        g_autofree char *first = g_strnfill(length, 'a'),
                        *text = g_strconcat("\xEF\xBB\xBF", first, rest, NULL);
        set_contents(&table, text, strlen(text));
        expect_strings(&table, (const char *[]){first, "b", "", "", "c", "d"}, 6);
        CU_ASSERT(read_back(&table, 2, NULL));
    }
}

static void line_ends_and_escapes_cross_chunks(void) {
    SkepProperty escape = {"escape.delim", "\\"};
    g_auto(Table) table = table_new("textfile", "string", &escape);
    for (size_t length = 50; length < 140; length++) {
        g_autofree char *first = g_strnfill(length, 'a'), *expected = g_strconcat(first, "\\\001", NULL);
        g_autofree char *text = g_strconcat(first, "\\\\\\\001\001x\r\nb\\\r\n", NULL);
        set_contents(&table, text, strlen(text));
        expect_strings(&table, (const char *[]){expected, "b\\"}, 2);
        check_at_each_isa(&table);
    }
}

static void bad_values_are_counted_once(void) {
    g_auto(Table) table = table_new("textfile", "tinyint", NULL);
    static const char text[] = "-128\n128\n\\N\n\n1x\n+7\n";
    set_contents(&table, text, strlen(text));
    SkepValue null = {.is_null = true};
    table.values[0] = (SkepValue[]){{.integer = -128}, null, null, null, null, {.integer = 7}};
    table.n_rows = 6;
    CU_ASSERT(read_back(&table, 4, NULL));
    CU_ASSERT_EQUAL(table.bad_values[0].count, 2);
    CU_ASSERT_STRING_EQUAL(table.bad_values[0].example, "128");
}

SKEP_UNIT_MAIN(SKEP_TEST(parquet_round_trips), SKEP_TEST(text_round_trips), SKEP_TEST(hadoop_round_trips),
               SKEP_TEST(orc_round_trips), SKEP_TEST(damaged_orc_is_an_error_that_names_the_file),
               SKEP_TEST(damaged_hadoop_files_are_errors_that_name_them),
               SKEP_TEST(text_that_would_break_its_row_is_refused),
               SKEP_TEST(damaged_parquet_is_an_error_that_names_the_file),
               SKEP_TEST(refused_memory_is_an_error_and_leaks_nothing),
               SKEP_TEST(each_line_belongs_to_one_block), SKEP_TEST(line_ends_and_escapes_cross_chunks),
               SKEP_TEST(bad_values_are_counted_once))
