/* Decodes one column's values, which have been found and checked, into a vector. */
#pragma once

#include "storage/formats/avro/plan.h"
#include "storage/formats/calendar.h"

typedef struct {
    SkepClock clock; /* the writer's */
    bool is_hybrid;  /* days before 15 October 1582 are in the Julian calendar */
    const SkepEnvironment *environment;
} SkepAvroDecoder;

typedef struct {
    const uint8_t *bytes, *end; /* see SKEP_AVRO_ZEROS */
    uint32_t *offsets;          /* which decoding overwrites */
    uint32_t n_values;
} SkepAvroValues;

/* FLAT or CONSTANT. The result may point into the bytes and the plan. */
const SkepVector *skep_avro_decode(SkepAvroDecoder *decoder, const SkepAvroPlan *plan, SkepAvroValues values,
                                   SkepArena *arena, GError **error);
