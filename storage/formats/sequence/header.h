/* The header of a SequenceFile, and of an RCFile, which began as one. */
#pragma once

#include "storage/formats/binary/cursor.h"
#include "storage/formats/codecs/hadoop.h"

/* Stands where a record's length would, before a sync mark. */
#define SKEP_SYNC_ESCAPE UINT32_MAX

typedef enum {
    SKEP_HOLDS_OTHER,
    SKEP_HOLDS_TEXT,       /* each value is its length as a vint, and its bytes */
    SKEP_HOLDS_BYTES,      /* the same with a length of four bytes */
    SKEP_HOLDS_ROW_GROUPS, /* an RCFile */
} SkepSequenceContents;

typedef struct {
    SkepSequenceContents contents;
    const SkepHadoopCodec *codec; /* NULL if nothing is compressed */
    bool has_blocks;              /* that are compressed, rather than each value */
    uint8_t sync[SKEP_SYNC_BYTES];
} SkepSequenceHeader;

/* From the first bytes of a file. An empty file could hold anything. */
bool skep_sequence_could_hold(const uint8_t *head, size_t n_bytes, bool holds_row_groups);

/* Leaves the cursor after the header. Fails for a file of the other kind. */
bool skep_sequence_header_read(SkepFileCursor *cursor, bool holds_row_groups, SkepSequenceHeader *header,
                               GError **error);

/* Also chooses the sync mark. `n_columns` is an RCFile's. */
bool skep_sequence_header_write(SkepSequenceHeader *header, uint32_t n_columns, SkepOutput *output,
                                GError **error);

/* Appends the escape and the mark. */
bool skep_sequence_append_sync(const SkepSequenceHeader *header, SkepBytes *out, SkepBudget *budget,
                               GError **error);

bool skep_cursor_read_u32(SkepFileCursor *cursor, uint32_t *value, GError **error);
/* A vint that is not negative and fits 31 bits. */
bool skep_cursor_read_count(SkepFileCursor *cursor, uint32_t *count, GError **error);
