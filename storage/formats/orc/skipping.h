/* What statistics and Bloom filters show of the values that the reader would return. Writers have had many
 * faults, so each kind is believed only from those that are known to get it right. */
#pragma once

#include "storage/formats/orc/tail.h"

/* Of `n_rows` rows. `stored` may be NULL; strings are borrowed from it. `is_utc` if that is known to be the
 * writer's zone. */
SkepBlockStatistics skep_orc_believe(const SkepOrcIndex *index, const SkepOrcColumn *column,
                                     const Orc__Statistics *stored, uint64_t n_rows, bool is_utc);

bool skep_orc_has_sound_blooms(const Orc__Footer *footer);
/* Whether the filters in a column's stream of this role can be asked about the table's values. */
bool skep_orc_bloom_applies(const SkepOrcIndex *index, const SkepOrcColumn *column, Orc__Role role);
bool skep_orc_bloom_may_hold(const SkepOrcIndex *index, const SkepOrcColumn *column, const Orc__Bloom *bloom,
                             const SkepValue *value);
