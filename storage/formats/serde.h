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

/* What a text file must know of a serde to tell which lines make a record. */
typedef struct {
    char separator[8]; /* of fields, or its start; empty if there is none */
    size_t separator_length;
    bool has_quotes; /* within which a line end is part of a field */
    char quote, escape;
    bool drops_blank_lines; /* anywhere */
    bool keeps_blank_end;   /* blank lines are rows even at the end of a file */
} SkepLineRules;

struct SkepSerde {
    const char *class_name;
    const char *const *property_keys; /* that it heeds; ends with NULL */
    bool is_binary;                   /* its records are not text */
    bool writes_only_utf8; /* as in Hive, whatever encoding the table declares for the files that it is given
                            */

    /* Optional: fails for a table that Hive would not create. */
    bool (*check_layout)(const SkepLayout *layout, GError **error);
    /* Optional. `rules` comes in as zeros. */
    bool (*describe_lines)(const SkepLayout *layout, SkepLineRules *rules, GError **error);

    /* The spec is borrowed until the decoder closes. */
    void *(*decoder_open)(const SkepReadSpec *spec, GError **error);
    /* Moves to a new window, which is borrowed until the next. Cheap if nothing is then read. */
    bool (*decoder_load)(void *decoder, const SkepRecords *records, GError **error);
    /* As a format's reader_read. */
    const SkepVector *(*decoder_read)(void *decoder, uint32_t field, const SkepSelection *selection,
                                      SkepArena *arena, GError **error);
    void (*decoder_close)(void *decoder);

    /* NULL if the serde only reads. The spec is borrowed until the encoder closes. */
    void *(*encoder_open)(const SkepWriteSpec *spec, GError **error);
    /* A record for each row, which lasts until the next call and no longer than the batch. For a text file
     * they lie end to end from the first byte, each followed by a line feed that its span leaves out. */
    bool (*encode)(void *encoder, SkepBatch *batch, SkepRecords *out, GError **error);
    void (*encoder_close)(void *encoder);
};

/* By its class, or an older name of it. NULL for any other, and for a serde that is part of a format. */
const SkepSerde *skep_serde_by_class(const char *class_name);

/* A property that is "true" in any case, or else false; `otherwise` if it is not set. */
bool skep_layout_flag(const SkepLayout *layout, const char *key, bool otherwise);
