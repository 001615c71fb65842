/* The kernels that turn ORC's runs and varints into arrays of integers. */
#pragma once

#include "common/vector.h"
#include "storage/formats/orc/stream.h"

typedef enum {
    SKEP_ORC_CODING_RAW,     /* bytes as they are; it has no kernel */
    SKEP_ORC_CODING_BITS,    /* eight to a byte, then as BYTES */
    SKEP_ORC_CODING_BYTES,   /* runs of bytes */
    SKEP_ORC_CODING_V1,      /* runs of integers */
    SKEP_ORC_CODING_V2,      /* the same, with bit packing */
    SKEP_ORC_CODING_VARINTS, /* signed, of up to 128 bits */
} SkepOrcCoding;

/* If so, a position in the stream includes a count of values within a run. */
SKEP_INLINE bool skep_orc_has_runs(SkepOrcCoding coding) {
    return coding != SKEP_ORC_CODING_RAW && coding != SKEP_ORC_CODING_VARINTS;
}

/* The most values that a kernel writes past those that are wanted. */
#define SKEP_ORC_SPARE_VALUES (SKEP_ORC_RUN_VALUES + 16)

typedef struct {
    const uint8_t *at, *limit, *end; /* as skep_orc_stream_runs() leaves them; `at` may end up past `end` */
    bool is_signed;
    SkepPhys phys; /* of `values`: 8 bits for BITS and BYTES, and otherwise at least 32 */
    void *values;
    size_t n_values, n_wanted;
} SkepOrcRuns;

typedef enum { SKEP_ORC_RUNS_OK, SKEP_ORC_RUNS_TOO_WIDE, SKEP_ORC_RUNS_DAMAGED } SkepOrcRunsStatus;

/* Appends whole runs until there are enough values, `limit` is reached, or the next run needs wider values.
 */
SkepOrcRunsStatus skep_orc_runs_decode(SkepOrcRuns *runs, SkepOrcCoding coding);
