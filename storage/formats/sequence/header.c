/* "SEQ" and a version, the classes of keys and values, two flags, the codec, metadata and the sync mark. An
 * RCFile of Hive 0.9 or later starts with "RCF" and has no classes and one flag. */
#include "storage/formats/sequence/header.h"

#include "storage/formats/binary/numbers.h"

#define MAGIC_BYTES 4
#define RCFILE_MAGIC "RCF\x01"
#define SEQUENCE_MAGIC "SEQ\x06"
enum { BLOCKS_VERSION = 4, CODEC_VERSION, METADATA_VERSION };

#define TEXT_CLASS "org.apache.hadoop.io.Text"
#define BYTES_CLASS "org.apache.hadoop.io.BytesWritable"
#define ROW_GROUP_CLASS_PREFIX "org.apache.hadoop.hive.ql.io.RCFile$"
#define DEFAULT_CODEC_CLASS "org.apache.hadoop.io.compress.DefaultCodec"

bool skep_cursor_read_u32(SkepFileCursor *cursor, uint32_t *value, GError **error) {
    const uint8_t *bytes = skep_cursor_take(cursor, sizeof *value, error);
    *value = bytes ? skep_read_big_u32(bytes) : 0;
    return bytes != NULL;
}

bool skep_cursor_read_count(SkepFileCursor *cursor, uint32_t *count, GError **error) {
    const uint8_t *bytes = skep_cursor_peek(cursor, 1, error);
    if (!bytes || !(bytes = skep_cursor_take(cursor, skep_vint_size(bytes), error)))
        return false;
    int64_t value = skep_vint_value(bytes);
    *count = (uint32_t)value;
    return (value >= 0 && value <= INT32_MAX) || skep_cursor_fail(cursor, "a length is wrong", error);
}

static bool is_sequence_magic(const uint8_t *head) {
    return memcmp(head, SEQUENCE_MAGIC, 3) == 0 && head[3] >= BLOCKS_VERSION && head[3] <= METADATA_VERSION;
}

bool skep_sequence_could_hold(const uint8_t *head, size_t n_bytes, bool holds_row_groups) {
    if (n_bytes < MAGIC_BYTES)
        return n_bytes == 0;
    if (!is_sequence_magic(head))
        return holds_row_groups && memcmp(head, RCFILE_MAGIC, MAGIC_BYTES) == 0;
    size_t length = strlen(ROW_GROUP_CLASS_PREFIX);
    return holds_row_groups == (n_bytes > MAGIC_BYTES + length &&
                                memcmp(head + MAGIC_BYTES + 1, ROW_GROUP_CLASS_PREFIX, length) == 0);
}

/* As valid UTF-8, for messages. */
static char *read_text(SkepFileCursor *cursor, GError **error) {
    uint32_t length;
    const uint8_t *bytes =
        skep_cursor_read_count(cursor, &length, error) ? skep_cursor_take(cursor, length, error) : NULL;
    return bytes ? g_utf8_make_valid((const char *)bytes, length) : NULL;
}

static bool read_classes(SkepFileCursor *cursor, SkepSequenceHeader *header, GError **error) {
    g_autofree char *key = read_text(cursor, error);
    g_autofree char *value = key ? read_text(cursor, error) : NULL;
    if (!value)
        return false;
    header->contents = strcmp(value, TEXT_CLASS) == 0                    ? SKEP_HOLDS_TEXT
                       : strcmp(value, BYTES_CLASS) == 0                 ? SKEP_HOLDS_BYTES
                       : g_str_has_prefix(value, ROW_GROUP_CLASS_PREFIX) ? SKEP_HOLDS_ROW_GROUPS
                                                                         : SKEP_HOLDS_OTHER;
    return header->contents != SKEP_HOLDS_OTHER ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                     "%s holds values of the class %.200s, and only Text and BytesWritable are supported",
                     cursor->file->path, value);
}

static bool read_codec(SkepFileCursor *cursor, bool is_named, SkepSequenceHeader *header, GError **error) {
    g_autofree char *name = is_named ? read_text(cursor, error) : g_strdup(DEFAULT_CODEC_CLASS);
    if (name && !(header->codec = skep_codec_by_class(name, error)))
        g_prefix_error(error, "%s: ", cursor->file->path);
    return header->codec != NULL;
}

static bool skip_metadata(SkepFileCursor *cursor, GError **error) {
    uint32_t n_pairs, length;
    bool ok = skep_cursor_read_u32(cursor, &n_pairs, error);
    for (uint64_t i = 0; ok && i < 2 * (uint64_t)n_pairs; i++)
        ok = skep_cursor_read_count(cursor, &length, error) && skep_cursor_skip(cursor, length, error);
    return ok;
}

bool skep_sequence_header_read(SkepFileCursor *cursor, bool holds_row_groups, SkepSequenceHeader *header,
                               GError **error) {
    const uint8_t *magic = skep_cursor_take(cursor, MAGIC_BYTES, error);
    if (!magic)
        return false;
    bool has_classes = is_sequence_magic(magic);
    int version = has_classes ? magic[3] : METADATA_VERSION;
    *header = (SkepSequenceHeader){
        .contents = memcmp(magic, RCFILE_MAGIC, MAGIC_BYTES) == 0 ? SKEP_HOLDS_ROW_GROUPS : SKEP_HOLDS_OTHER};
    if (has_classes && !read_classes(cursor, header, error))
        return false;
    if (header->contents == SKEP_HOLDS_OTHER ||
        holds_row_groups != (header->contents == SKEP_HOLDS_ROW_GROUPS))
        return skep_fail(error, SKEP_ERROR_CORRUPT, "%s is not of its table's format, %s", cursor->file->path,
                         cursor->format);
    const uint8_t *flags = skep_cursor_take(cursor, 1 + has_classes, error);
    if (!flags)
        return false;
    header->has_blocks = has_classes && flags[0] && flags[1];
    if ((flags[0] && !read_codec(cursor, version >= CODEC_VERSION, header, error)) ||
        (version >= METADATA_VERSION && !skip_metadata(cursor, error)))
        return false;
    const uint8_t *sync = skep_cursor_take(cursor, SKEP_SYNC_BYTES, error);
    if (sync)
        memcpy(header->sync, sync, SKEP_SYNC_BYTES);
    return sync != NULL;
}

static uint8_t *write_text(uint8_t *at, const char *text) {
    return mempcpy(skep_write_vint(at, (int64_t)strlen(text)), text, strlen(text));
}

bool skep_sequence_header_write(SkepSequenceHeader *header, uint32_t n_columns, SkepOutput *output,
                                GError **error) {
    bool is_rcfile = header->contents == SKEP_HOLDS_ROW_GROUPS;
    uint8_t bytes[512], *at = mempcpy(bytes, is_rcfile ? RCFILE_MAGIC : SEQUENCE_MAGIC, MAGIC_BYTES);
    if (!is_rcfile)
        at = write_text(write_text(at, BYTES_CLASS),
                        header->contents == SKEP_HOLDS_TEXT ? TEXT_CLASS : BYTES_CLASS);
    *at++ = header->codec != NULL;
    if (!is_rcfile)
        *at++ = header->has_blocks;
    if (header->codec)
        at = write_text(at, header->codec->class_name);
    at = skep_write_big(at, is_rcfile, 4);
    if (is_rcfile) {
        g_autofree char *number = g_strdup_printf("%u", n_columns);
        at = write_text(write_text(at, "hive.io.rcfile.column.number"), number);
    }
    skep_sync_generate(header->sync);
    at = mempcpy(at, header->sync, SKEP_SYNC_BYTES);
    return skep_output_write(output, bytes, (size_t)(at - bytes), error);
}

bool skep_sequence_append_sync(const SkepSequenceHeader *header, SkepBytes *out, SkepBudget *budget,
                               GError **error) {
    return skep_bytes_append(out, budget, &(uint32_t){SKEP_SYNC_ESCAPE}, sizeof(uint32_t), error) &&
           skep_bytes_append(out, budget, header->sync, SKEP_SYNC_BYTES, error);
}
