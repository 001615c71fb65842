/* Most options have an orc.* name and an older one of Hive's. The first wins, and the second has the default.
 */
#include "storage/formats/orc/options.h"

#include "conf/conf.h"

#define MIN_CHUNK_BYTES 64
#define MAX_GROUP_ROWS (1 << 17) /* a row group waits in memory until it is whole */
#define MAX_STRIPE_SIZE (1 << 30)
#define UNINDEXED_GROUP_ROWS 10000

typedef enum {
    BY_POSITION,
    POSITION_LEVELS,
    READ_PROLEPTIC,
    STRIPE_ROWS,
    HAS_INDEX,
    BLOOM_COLUMNS,
    BLOOM_FPP,
    DIRECT_COLUMNS,
    ENCRYPT,
    FIRST_WITH_TWO_NAMES,
    CODEC = FIRST_WITH_TWO_NAMES,
    CHUNK_BYTES = CODEC + 2,
    STRIPE_BYTES = CHUNK_BYTES + 2,
    GROUP_ROWS = STRIPE_BYTES + 2,
    DICTIONARY_SHARE = GROUP_ROWS + 2,
} Key;

// clang-format off
const char *const skep_orc_property_keys[] = {
    [BY_POSITION] = "orc.force.positional.evolution",
    [POSITION_LEVELS] = "orc.force.positional.evolution.level",
    [READ_PROLEPTIC] = "orc.proleptic.gregorian.default",
    [STRIPE_ROWS] = "orc.stripe.row.count",
    [HAS_INDEX] = "orc.create.index",
    [BLOOM_COLUMNS] = "orc.bloom.filter.columns",
    [BLOOM_FPP] = "orc.bloom.filter.fpp",
    [DIRECT_COLUMNS] = "orc.column.encoding.direct",
    [ENCRYPT] = "orc.encrypt",
    [CODEC] = "orc.compress", "hive.exec.orc.default.compress",
    [CHUNK_BYTES] = "orc.compress.size", "hive.exec.orc.default.buffer.size",
    [STRIPE_BYTES] = "orc.stripe.size", "hive.exec.orc.default.stripe.size",
    [GROUP_ROWS] = "orc.row.index.stride", "hive.exec.orc.default.row.index.stride",
    [DICTIONARY_SHARE] = "orc.dictionary.key.threshold", "hive.exec.orc.dictionary.key.size.threshold",
    NULL,
};
// clang-format on

static const char *text_of(const SkepLayout *layout, Key key) {
    const char *const *name = &skep_orc_property_keys[key];
    const char *text = skep_layout_property(layout, *name);
    if (key >= FIRST_WITH_TWO_NAMES && !(text && *text))
        text = skep_layout_property(layout, *++name);
    return text ? text : skep_setting_find(*name)->fallback;
}

static bool is_true(const SkepLayout *layout, Key key) {
    return g_ascii_strcasecmp(text_of(layout, key), "true") == 0;
}

SkepOrcReadOptions skep_orc_read_options(const SkepLayout *layout) {
    uint64_t n_levels =
        is_true(layout, BY_POSITION) ? g_ascii_strtoull(text_of(layout, POSITION_LEVELS), NULL, 10) : 0;
    return (SkepOrcReadOptions){(int)MIN(n_levels, SKEP_MAX_TYPE_DEPTH), !is_true(layout, READ_PROLEPTIC)};
}

static bool reject(const SkepLayout *layout, Key key, const char *wanted, GError **error) {
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Cannot write ORC with %s = '%s': it must be %s",
                     skep_orc_property_keys[key], text_of(layout, key), wanted);
}

/* A number out of range takes the nearest that is in it. */
static bool read_count(const SkepLayout *layout, Key key, size_t min, size_t max, size_t *out,
                       GError **error) {
    guint64 count = 0;
    bool ok = g_ascii_string_to_unsigned(text_of(layout, key), 10, 0, G_MAXUINT64, &count, NULL);
    *out = CLAMP(count, min, max);
    return ok || reject(layout, key, "a whole number", error);
}

static bool read_real(const SkepLayout *layout, Key key, double *out, GError **error) {
    char *end;
    *out = g_ascii_strtod(text_of(layout, key), &end);
    return (end > text_of(layout, key) && !*end) || reject(layout, key, "a number", error);
}

static bool find_codec(const SkepLayout *layout, uint32_t *number, GError **error) {
    for (*number = 0; *number < G_N_ELEMENTS(skep_orc_codecs); ++*number) {
        const SkepOrcCodec *codec = &skep_orc_codecs[*number];
        if (codec->compression != SKEP_COMPRESSION_LZO && codec->compression != SKEP_COMPRESSION_BROTLI &&
            g_ascii_strcasecmp(text_of(layout, CODEC), codec->name) == 0)
            return true;
    }
    return reject(layout, CODEC, "NONE, ZLIB, SNAPPY, LZ4 or ZSTD", error);
}

bool skep_orc_write_options(const SkepLayout *layout, SkepOrcWriteOptions *options, GError **error) {
    *options = (SkepOrcWriteOptions){.bloom_columns = text_of(layout, BLOOM_COLUMNS),
                                     .direct_columns = text_of(layout, DIRECT_COLUMNS)};
    if (*text_of(layout, ENCRYPT))
        return reject(layout, ENCRYPT, "empty, as encryption is not supported", error);
    if (!find_codec(layout, &options->codec, error) ||
        !read_count(layout, CHUNK_BYTES, MIN_CHUNK_BYTES, SKEP_ORC_MAX_CHUNK_BYTES, &options->chunk_bytes,
                    error) ||
        !read_count(layout, STRIPE_BYTES, 1, MAX_STRIPE_SIZE, &options->stripe_bytes, error) ||
        !read_count(layout, STRIPE_ROWS, 1, MAX_STRIPE_SIZE, &options->stripe_rows, error) ||
        !read_count(layout, GROUP_ROWS, 0, MAX_GROUP_ROWS, &options->group_rows, error) ||
        !read_real(layout, DICTIONARY_SHARE, &options->dictionary_share, error) ||
        !read_real(layout, BLOOM_FPP, &options->bloom_fpp, error))
        return false;
    options->has_index = options->group_rows > 0 && is_true(layout, HAS_INDEX);
    if (!options->has_index)
        options->group_rows = UNINDEXED_GROUP_ROWS;
    return (options->bloom_fpp > 0 && options->bloom_fpp < 1) ||
           reject(layout, BLOOM_FPP, "between 0 and 1", error);
}

bool skep_orc_list_names(const char *list, const char *path) {
    while (*(list += strspn(list, ", `"))) {
        size_t length = strcspn(list, ",`");
        const char *next = list + length;
        while (list[length - 1] == ' ')
            length--;
        if (*list == '*' ||
            (g_ascii_strncasecmp(list, path, length) == 0 && (!path[length] || path[length] == '.')))
            return true;
        list = next;
    }
    return false;
}
