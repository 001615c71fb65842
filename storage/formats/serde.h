/* The serde contract: between records of bytes and columns. Text files and SequenceFiles hold records and do
 * not look inside them, so each works with every serde. A decoder or encoder is used by one thread, and after
 * an error only closing is legal. */
#pragma once

#include "storage/formats/format.h"

/* One window's records, in padded bytes. */
typedef struct {
    const char *bytes;
    const SkepSpan *spans;
    uint32_t n_records;
} SkepRecords;

struct SkepSerde {
    const char *class_name;
    const char *const *property_keys; /* that it heeds; ends with NULL */
    bool is_binary;                   /* so its records cannot be lines of text */

    /* The spec is borrowed until the decoder closes. */
    void *(*decoder_open)(const SkepReadSpec *spec, GError **error);
    /* Moves to a new window, which is borrowed until the next. Cheap if nothing is then read. */
    bool (*decoder_load)(void *decoder, const SkepRecords *records, GError **error);
    /* As a format's reader_read. */
    const SkepVector *(*decoder_read)(void *decoder, uint32_t field, const SkepSelection *selection,
                                      SkepArena *arena, GError **error);
    void (*decoder_close)(void *decoder);

    /* NULL if the serde only reads. */
    void *(*encoder_open)(const SkepWriteSpec *spec, GError **error);
    /* A record for each row, which lasts until the next call. Unless they are binary, the records lie end to
     * end from the first byte, each followed by a line feed that its span leaves out. */
    bool (*encode)(void *encoder, SkepBatch *batch, SkepRecords *out, GError **error);
    void (*encoder_close)(void *encoder);
};

/* By its class, or an older name of it. NULL for any other, and for a serde that is part of a format. */
const SkepSerde *skep_serde_by_class(const char *class_name);
