/* Reads a file of the format that $FUZZED_FORMAT names, through the scan contract, and looks at every value.
 * The input's first byte chooses the serde and properties, and its second the codec by the file's name. */
#include "common/codec.h"
#include "storage/formats/serde.h"
#include "tests/fuzz/fuzz.h"

#define SERDE(name) "org.apache.hadoop.hive.serde2." name
#define MAX_BLOCKS 8
#define MAX_WINDOWS 8

/* As COLUMNS in seeds.py. */
static const char columns[] =
    "struct<s:string,b:boolean,t:tinyint,i:int,l:bigint,f:float,d:double,m:decimal(9,2),w:decimal(30,5),"
    "v:varchar(5),y:binary,dt:date,ts:timestamp,a:array<int>,p:map<string,array<string>>,r:struct<x:int,z:"
    "string>>";

static const struct {
    const char *format, *serde;
    SkepProperty property;
} variants[] = {
    {"TEXTFILE", SERDE("lazy.LazySimpleSerDe"), {0}},
    {"TEXTFILE", SERDE("lazy.LazySimpleSerDe"), {"escape.delim", "\\"}},
    {"TEXTFILE", SERDE("lazy.LazySimpleSerDe"), {"skip.footer.line.count", "1"}},
    {"TEXTFILE", SERDE("lazy.LazySimpleSerDe"), {"serialization.encoding", "UTF-16"}},
    {"TEXTFILE", SERDE("OpenCSVSerde"), {0}},
    {"TEXTFILE", SERDE("JsonSerDe"), {0}},
    {"TEXTFILE", SERDE("MultiDelimitSerDe"), {"field.delim", "||"}},
    {"TEXTFILE", SERDE("RegexSerDe"), {"input.regex", "(\\w*)\\W(\\w*)\\W(\\d+)?\\W(.*)"}},
    {"SEQUENCEFILE", SERDE("lazy.LazySimpleSerDe"), {0}},
    {"SEQUENCEFILE", SERDE("lazybinary.LazyBinarySerDe"), {0}},
    {"RCFILE", SERDE("columnar.LazyBinaryColumnarSerDe"), {0}},
    {"RCFILE", SERDE("columnar.ColumnarSerDe"), {0}},
    {"AVRO", NULL, {0}},
    {"ORC", NULL, {0}},
    {"ORC", NULL, {"orc.force.positional.evolution", "false"}},
    {"PARQUET", NULL, {0}},
    {"PARQUET", NULL, {"parquet.column.index.access", "true"}},
};
static const char *const names[] = {"f", "f.gz", "f.deflate", "f.bz2", "f.snappy", "f.lz4", "f.zst"};

static SkepLayout choose_layout(uint8_t choice, SkepArena *arena) {
    const SkepFormat *format = skep_format_by_name(g_getenv("FUZZED_FORMAT"), NULL);
    size_t first = 0, n_variants = 0;
    for (size_t i = G_N_ELEMENTS(variants); i-- > 0;) {
        if (g_str_equal(variants[i].format, format->name)) {
            first = i;
            n_variants++;
        }
    }
    size_t v = first + choice % MAX(n_variants, 1);
    const char *serde = variants[v].serde ? variants[v].serde : format->serde;
    const SkepType *row = skep_type_parse(columns, NULL);
    bool is_csv = strstr(serde, "CSV");
    uint32_t n_fields = strstr(serde, "Regex") ? 4 : row->n_children;
    SkepField *fields = skep_arena_new0(arena, SkepField, n_fields);
    for (uint32_t i = 0; i < n_fields; i++)
        fields[i] = (SkepField){row->child_names[i], row->children[is_csv ? 0 : i]};
    return (SkepLayout){.format = skep_format_by_classes(format->input_format, serde, NULL),
                        .serde = skep_serde_by_class(serde),
                        .n_fields = n_fields,
                        .fields = fields,
                        .n_properties = variants[v].property.key != NULL,
                        .properties = &variants[v].property};
}

/* Encoding a vector reads all that it points to. */
static void touch(const SkepVector *vector, uint32_t n_rows, SkepArena *arena) {
    g_assert(vector->n_rows == n_rows);
    SkepBatch *batch = skep_batch_new(arena, 1, n_rows);
    batch->columns[0] = skep_vector_flatten(arena, vector);
    const SkepBatch *prepared = skep_codec_prepare_batch(batch, NULL);
    skep_codec_write_batch(prepared, skep_arena_buffer(arena, skep_codec_batch_size(prepared)));
}

static bool read_field(const SkepLayout *layout, void *reader, uint32_t field, uint32_t n_rows, bool selects,
                       GError **error) {
    const SkepFormat *format = layout->format;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepValue sought = {.integer = 7};
    if ((format->reader_bounds && !format->reader_bounds(reader, field, &(SkepBlockStatistics){0}, error)) ||
        (format->reader_may_hold && skep_type_is_integral(layout->fields[field].type) &&
         !format->reader_may_hold(reader, field, 1, &sought, &(bool){true}, error)))
        return false;
    SkepSelection rows = skep_selection_range(arena, n_rows / 2, n_rows - n_rows / 2);
    const SkepVector *vector = format->reader_read(reader, field, selects ? &rows : NULL, arena, error);
    if (vector)
        touch(vector, selects ? rows.n_rows : n_rows, arena);
    return vector != NULL;
}

static bool read_block(const SkepReadSpec *spec, GError **error) {
    const SkepLayout *layout = spec->layout;
    for (uint32_t field = 0; layout->format->statistics && field < layout->n_fields; field++)
        layout->format->statistics(spec->index, spec->block, field);
    void *reader = layout->format->reader_open(spec, error);
    bool ok = reader != NULL;
    for (uint32_t window = 0, n_rows = 1; ok && n_rows > 0 && window < MAX_WINDOWS; window++) {
        ok = layout->format->reader_advance(reader, &n_rows, error);
        for (uint32_t field = 0; ok && n_rows > 0 && field < layout->n_fields; field++)
            ok = (window + field) % 5 == 4 ||
                 read_field(layout, reader, field, n_rows, (window + field) % 2, error);
    }
    if (reader)
        layout->format->reader_close(reader);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes) {
    if (n_bytes < 3)
        return -1;
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    SkepLayout layout = choose_layout(bytes[0], arena);
    SkepFileStatus file = {.path = names[bytes[1] % G_N_ELEMENTS(names)], .size = n_bytes - 2};
    g_autoptr(SkepInput) input = skep_input_from_memory(&file, bytes + 2);
    uint32_t *wanted = skep_arena_new0(arena, uint32_t, layout.n_fields);
    for (uint32_t i = 0; i < layout.n_fields; i++)
        wanted[i] = i;
    SkepBudget budget = {.limit_bytes = 128 << 20};
    g_autoptr(GError) error = NULL;
    SkepFileIndex *index = layout.format->index_new(&layout, &file, input, &error);
    SkepReadSpec spec = {.layout = &layout,
                         .file = &file,
                         .index = index,
                         .input = input,
                         .window_rows = 64,
                         .n_wanted = layout.n_fields,
                         .wanted = wanted,
                         .bad_values = skep_arena_new0(arena, SkepBadValues, layout.n_fields),
                         .environment = &(SkepEnvironment){.time_zone = zone},
                         .budget = &budget};
    bool ok = index != NULL;
    for (; ok && spec.block < MIN(index->n_blocks, MAX_BLOCKS); spec.block++)
        ok = read_block(&spec, &error);
    if (index)
        layout.format->index_free(index);
    g_assert(ok == !error && budget.used_bytes == 0);
    return 0;
}
