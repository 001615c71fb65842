/* Every key becomes one 64-bit code. Integer keys whose observed ranges fit together are packed, so equal
 * codes mean equal keys; any others are hashed. How codes find rows depends on how densely they fill their
 * range:
 *
 *   DIRECT  an array indexed by the code;
 *   RANKED  a bitmap of the codes present, with a running count, which indexes an array of just those;
 *   HASHED  open addressing.
 *
 * Sorted sides need no index, and are merged instead: see join_merge.h.
 *
 * Threads build it without atomics: each owns a range of the index and inserts the rows that fall in it. */
#include "exec/operators/join_table.h"

#include "common/hash.h"
#include "exec/operators/join_merge.h"

#define NO_CODE UINT64_MAX /* of a key that can match nothing */
enum {
    DIRECT_CODES_PER_ROW = 4,
    RANKED_CODES_PER_ROW = 128,
    SMALL_DIRECT_CODES = 1 << 14,
    SMALL_RANKED_CODES = 1 << 21,
    ROWS_PER_OWNER = 1 << 15,
    PREFETCH_ROWS = 16,
};

typedef enum { DIRECT, RANKED, HASHED } Kind;

typedef struct {
    uint32_t present, n_before;
} RankWord;

typedef struct __attribute__((packed)) {
    uint64_t code;
    uint32_t row;
} Slot;

struct SkepJoinIndex {
    SkepJoinSchema schema;
    SkepBuilder **builders;
    Kind kind;
    uint64_t n_codes;
    uint32_t n_slots; /* HASHED: where probes start. The array goes on so that none wraps round */
    SkepBuffer heads, ranks, next;
    SkepMergeList list;
};

typedef struct {
    SkepJoinTable *table;
    const SkepSpool *rows;
    uint32_t partition, n_owners;
    uint64_t *codes;
    uint32_t *strays; /* for each owner, a list through `next` of the rows that it could not place */
    atomic_bool has_duplicates;
} Building;

static const SkepVector *key_column(const SkepJoinTable *table, uint32_t key) {
    return table->columns[table->index->schema.key_columns[key]];
}

static uint64_t key_span(const SkepVector *column) {
    return (uint64_t)column->max - (uint64_t)column->min + 1;
}

SKEP_INLINE void pack_rows(uint64_t *restrict codes, const void *keys, SkepPhys phys, size_t n, uint64_t min,
                           uint64_t span, bool is_first) {
    for (size_t i = 0; i < n; i++) {
        uint64_t digit = (uint64_t)skep_load(keys, phys, i) - min;
        if (is_first)
            codes[i] = digit < span ? digit : NO_CODE;
        else
            codes[i] = (digit < span) & (codes[i] != NO_CODE) ? codes[i] * span + digit : NO_CODE;
    }
}

SKEP_INLINE void pack_body(uint64_t *codes, const SkepVector *keys, const SkepVector *column, bool is_first) {
    if (is_first) {
        SKEP_WITH_WIDTH(
            keys->phys, width,
            pack_rows(codes, keys->data, width, keys->n_rows, column->min, key_span(column), true));
    } else {
        SKEP_WITH_WIDTH(
            keys->phys, width,
            pack_rows(codes, keys->data, width, keys->n_rows, column->min, key_span(column), false));
    }
}
SKEP_DEFINE_KERNEL(pack, (uint64_t * codes, const SkepVector *keys, const SkepVector *column, bool is_first),
                   (codes, keys, column, is_first))

static void rule_out(uint64_t *codes, const uint64_t *usable, size_t n) {
    for (size_t w = 0; usable && w < skep_bits_words(n); w++)
        for (uint64_t word = ~usable[w] & skep_bits_live(w, n); word; word &= word - 1)
            codes[w * 64 + __builtin_ctzll(word)] = NO_CODE;
}

static void make_codes(const SkepJoinTable *table, const SkepVector *const *keys, uint32_t n, uint64_t *codes,
                       SkepArena *arena) {
    const SkepJoinSchema *schema = &table->index->schema;
    SkepArenaMark mark = skep_arena_mark(arena);
    if (!table->is_exact) {
        const uint64_t *hashes = skep_hash_rows(arena, schema->n_keys, keys, n, 0);
        for (uint32_t i = 0; i < n; i++)
            codes[i] = hashes[i] >> 1;
    } else if (schema->n_keys == 0) {
        memset(codes, 0, n * sizeof *codes);
    }
    for (uint32_t k = 0; k < schema->n_keys; k++) {
        if (table->is_exact) {
            const SkepVector *key = skep_vector_flatten(arena, keys[k]);
            pack(codes, skep_vector_resize(arena, key, MIN(key->phys, SKEP_PHYS_I64)), key_column(table, k),
                 k == 0);
            if (key->phys == SKEP_PHYS_I128)
                rule_out(codes, skep_between(arena, key, INT64_MIN, INT64_MAX), n);
        }
        if (table->is_exact || !schema->keys[k].nulls_match)
            rule_out(codes, skep_vector_validity(arena, keys[k]), n);
    }
    skep_arena_release(arena, mark);
}

/* The place of a code among those present. A missing code gives the place after the last, or some other. */
SKEP_INLINE uint32_t rank_of(RankWord word, uint64_t code) {
    return word.n_before + __builtin_popcount(word.present & (((uint32_t)1 << code % 32) - 1));
}

SKEP_INLINE uint32_t home_slot(uint64_t code, uint32_t n_slots) {
    return skep_hash_to_range((code ^ code >> 29) * UINT64_C(0x9e3779b97f4a7c15), n_slots);
}

SKEP_INLINE Slot *seek(Slot *slots, uint32_t at, uint64_t code) {
    while ((slots[at].code != code) & (slots[at].code != NO_CODE))
        at++;
    return &slots[at];
}

SKEP_INLINE void find_body(const SkepJoinIndex *index, const uint64_t *codes, size_t n,
                           uint32_t *restrict rows) {
    const uint32_t *heads = index->heads.data;
    /* Each array has an empty element at the end, for the keys with no code. */
    uint64_t n_codes = index->n_codes;
    if (index->kind == DIRECT) {
        for (size_t i = 0; i < n; i++)
            rows[i] = heads[MIN(codes[i], n_codes)];
    } else if (index->kind == RANKED) {
        const RankWord *ranks = index->ranks.data;
        for (size_t i = 0; i < n; i++) {
            uint64_t code = MIN(codes[i], n_codes);
            RankWord word = ranks[code / 32];
            rows[i] = heads[rank_of(word, code)] | ((word.present >> code % 32 & 1) - 1);
        }
    } else {
        Slot *slots = index->heads.data;
        for (size_t i = 0, n_slots = index->n_slots; i < n; i++)
            rows[i] = home_slot(codes[i], n_slots);
        for (size_t i = 0; i < n; i++) {
            __builtin_prefetch(&slots[rows[MIN(i + PREFETCH_ROWS, n - 1)]]);
            rows[i] = seek(slots, rows[i], codes[i])->row;
        }
    }
}
SKEP_DEFINE_KERNEL(find, (const SkepJoinIndex *index, const uint64_t *codes, size_t n, uint32_t *rows),
                   (index, codes, n, rows))

uint32_t *skep_join_table_find(const SkepJoinTable *table, const SkepVector *const *keys, uint32_t n_rows,
                               SkepArena *arena) {
    uint32_t *rows = skep_arena_array(arena, uint32_t, n_rows);
    if (table->n_rows == 0)
        return memset(rows, 0xff, n_rows * sizeof *rows);
    SkepArenaMark mark = skep_arena_mark(arena);
    if (table->index->schema.merges) {
        skep_merge_list_find(&table->index->list, keys, n_rows, rows, arena);
    } else {
        uint64_t *codes = skep_arena_array(arena, uint64_t, n_rows);
        make_codes(table, keys, n_rows, codes, arena);
        find(table->index, codes, n_rows, rows);
    }
    skep_arena_release(arena, mark);
    return rows;
}

static bool load_column(void *data, SkepThread *thread, size_t column, GError **error) {
    const Building *building = data;
    return skep_spool_load(building->rows, building->partition, thread, column, 1,
                           &building->table->index->builders[column], error);
}

static void choose_kind(SkepJoinTable *table) {
    SkepJoinIndex *index = table->index;
    table->is_exact = true;
    index->n_codes = 1;
    for (uint32_t k = 0; k < index->schema.n_keys && table->is_exact; k++) {
        const SkepVector *column = key_column(table, k);
        table->is_exact =
            column->phys <= SKEP_PHYS_I64 && !(column->valid && index->schema.keys[k].nulls_match) &&
            !__builtin_mul_overflow(index->n_codes, key_span(column), &index->n_codes) && index->n_codes != 0;
    }
    uint64_t n_rows = table->n_rows;
    if (table->is_exact && index->n_codes <= n_rows * DIRECT_CODES_PER_ROW + SMALL_DIRECT_CODES)
        index->kind = DIRECT;
    else if (table->is_exact && index->n_codes <= n_rows * RANKED_CODES_PER_ROW + SMALL_RANKED_CODES)
        index->kind = RANKED;
    else
        index->kind = HASHED;
}

static bool code_rows(void *data, SkepThread *thread, size_t owner, GError **error G_GNUC_UNUSED) {
    const Building *building = data;
    const SkepJoinTable *table = building->table;
    uint32_t n_keys = table->index->schema.n_keys, end = table->n_rows * (owner + 1) / building->n_owners;
    for (uint32_t start = table->n_rows * owner / building->n_owners; start < end; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        uint32_t n = MIN(end - start, SKEP_BATCH_ROWS);
        const SkepVector **keys = skep_arena_new0(thread->scratch, const SkepVector *, n_keys);
        for (uint32_t k = 0; k < n_keys; k++)
            keys[k] = skep_vector_slice(thread->scratch, key_column(table, k), start, n);
        make_codes(table, keys, n, building->codes + start, thread->scratch);
        skep_arena_release(thread->scratch, mark);
    }
    return true;
}

/* The part of the codes, or of the slots, that one thread fills. */
typedef struct {
    uint64_t start, end;
} Share;

static Share share_of(const Building *building, size_t owner) {
    const SkepJoinIndex *index = building->table->index;
    uint64_t n_words = (index->kind == HASHED ? index->n_slots : index->n_codes) / 32 + 1;
    return (Share){n_words * owner / building->n_owners * 32,
                   n_words * (owner + 1) / building->n_owners * 32};
}

/* Lists the rows before `end` that fall in a share, a batch at a time and last first, so that lists of
 * duplicates come out in the order of the rows. */
SKEP_INLINE uint32_t owned_rows(const Building *building, Share share, uint32_t *end,
                                uint32_t *restrict rows) {
    const SkepJoinIndex *index = building->table->index;
    const uint64_t *codes = building->codes;
    uint32_t n = 0, start = *end - MIN(*end, SKEP_BATCH_ROWS),
             n_slots = index->kind == HASHED ? index->n_slots : 0;
    for (uint32_t row = *end; row-- > start;) {
        uint64_t place = n_slots && codes[row] != NO_CODE ? home_slot(codes[row], n_slots) : codes[row];
        rows[n] = row;
        n += place - share.start < share.end - share.start;
    }
    *end = start;
    return n;
}

static bool mark_present(void *data, SkepThread *thread, size_t owner, GError **error G_GNUC_UNUSED) {
    const Building *building = data;
    RankWord *ranks = building->table->index->ranks.data;
    Share share = share_of(building, owner);
    memset(ranks + share.start / 32, 0, (share.end - share.start) / 32 * sizeof *ranks);
    uint32_t *rows = skep_arena_array(thread->scratch, uint32_t, SKEP_BATCH_ROWS);
    for (uint32_t end = building->table->n_rows; end > 0;)
        for (uint32_t i = 0, n = owned_rows(building, share, &end, rows); i < n; i++)
            ranks[building->codes[rows[i]] / 32].present |= (uint32_t)1 << building->codes[rows[i]] % 32;
    return true;
}

SKEP_INLINE void count_ranks_body(RankWord *ranks, size_t n_words) {
    uint32_t n_before = 0;
    for (size_t w = 0; w < n_words; w++) {
        ranks[w].n_before = n_before;
        n_before += __builtin_popcount(ranks[w].present);
    }
}
SKEP_DEFINE_KERNEL(count_ranks, (RankWord * ranks, size_t n_words), (ranks, n_words))

SKEP_INLINE void link_rows_body(Building *building, const uint32_t *rows, uint32_t n) {
    const SkepJoinIndex *index = building->table->index;
    uint32_t *heads = index->heads.data, *next = index->next.data, all_first = SKEP_NO_ROW;
    const RankWord *ranks = index->ranks.data;
    for (uint32_t i = 0; i < n; i++) {
        uint64_t code = building->codes[rows[i]];
        uint32_t *head = &heads[ranks ? rank_of(ranks[code / 32], code) : code];
        all_first &= next[rows[i]] = *head;
        *head = rows[i];
    }
    if (all_first != SKEP_NO_ROW)
        building->has_duplicates = true;
}
SKEP_DEFINE_KERNEL(link_rows, (Building * building, const uint32_t *rows, uint32_t n), (building, rows, n))

/* Inserts a row unless its probe would reach slot `end`. */
SKEP_INLINE bool insert_hashed(Building *building, uint32_t row, uint64_t end) {
    const SkepJoinIndex *index = building->table->index;
    Slot *slots = index->heads.data;
    uint64_t code = building->codes[row], at = home_slot(code, index->n_slots);
    while (slots[at].code != code && slots[at].code != NO_CODE)
        if (++at == end)
            return false;
    if (slots[at].code == code && !atomic_load_explicit(&building->has_duplicates, memory_order_relaxed))
        building->has_duplicates = true;
    ((uint32_t *)index->next.data)[row] = slots[at].row;
    slots[at] = (Slot){code, row};
    return true;
}

static bool insert_rows(void *data, SkepThread *thread, size_t owner, GError **error G_GNUC_UNUSED) {
    Building *building = data;
    const SkepJoinIndex *index = building->table->index;
    Share share = share_of(building, owner);
    uint32_t *rows = skep_arena_array(thread->scratch, uint32_t, SKEP_BATCH_ROWS), *next = index->next.data;
    for (uint32_t end = building->table->n_rows; end > 0;) {
        uint32_t n = owned_rows(building, share, &end, rows);
        if (index->kind != HASHED) {
            link_rows(building, rows, n);
            continue;
        }
        for (uint32_t i = 0; i < n; i++) {
            uint64_t ahead = building->codes[rows[MIN(i + PREFETCH_ROWS, n - 1)]];
            __builtin_prefetch((Slot *)index->heads.data + home_slot(ahead, index->n_slots), 1);
            if (!insert_hashed(building, rows[i], share.end)) {
                next[rows[i]] = building->strays[owner];
                building->strays[owner] = rows[i];
            }
        }
    }
    return true;
}

/* Inserts the rows whose probes ran off the end of their owner's share. */
static bool insert_strays(Building *building, SkepBudget *budget, GError **error) {
    SkepJoinIndex *index = building->table->index;
    const uint32_t *next = index->next.data;
    for (uint32_t owner = 0; owner < building->n_owners; owner++) {
        for (uint32_t row = building->strays[owner], following; row != SKEP_NO_ROW; row = following) {
            following = next[row];
            /* The last slot stays empty, to end every probe. */
            while (!insert_hashed(building, row, index->heads.capacity / sizeof(Slot) - 1)) {
                size_t n_bytes = index->heads.capacity;
                if (!skep_buffer_grow(&index->heads, budget, n_bytes + 1, n_bytes, error))
                    return false;
                memset((char *)index->heads.data + n_bytes, 0xff, index->heads.capacity - n_bytes);
            }
        }
    }
    return true;
}

static bool build_index(SkepExecution *execution, const SkepPlan *node, Building *building, GError **error) {
    SkepJoinTable *table = building->table;
    SkepJoinIndex *index = table->index;
    SkepBudget *budget = &execution->budget;
    size_t n_rows = table->n_rows, n_owners = building->n_owners;
    choose_kind(table);
    index->n_slots = n_rows * 2 + (n_rows < ROWS_PER_OWNER ? n_rows * 2 : 0);
    size_t head_bytes = index->kind == HASHED
                            ? (index->n_slots + 256) * sizeof(Slot)
                            : ((index->kind == DIRECT ? index->n_codes : n_rows) + 1) * sizeof(uint32_t);
    g_auto(SkepBuffer) codes = {0};
    if (!skep_buffer_reserve(&codes, budget, n_rows * sizeof(uint64_t), error) ||
        !skep_buffer_reserve(&index->next, budget, n_rows * sizeof(uint32_t), error) ||
        !skep_buffer_reserve(&index->heads, budget, head_bytes, error))
        return false;
    memset(index->heads.data, 0xff, index->heads.capacity);
    building->codes = codes.data;
    if (!skep_run_morsels(execution, node, NULL, n_owners, code_rows, building, error))
        return false;
    if (index->kind == RANKED) {
        size_t n_words = index->n_codes / 32 + 1;
        if (!skep_buffer_reserve(&index->ranks, budget, n_words * sizeof(RankWord), error) ||
            !skep_run_morsels(execution, node, NULL, n_owners, mark_present, building, error))
            return false;
        count_ranks(index->ranks.data, n_words);
    }
    building->strays =
        memset(skep_arena_array(execution->arena, uint32_t, n_owners), 0xff, n_owners * sizeof(uint32_t));
    if (!skep_run_morsels(execution, node, NULL, n_owners, insert_rows, building, error) ||
        !insert_strays(building, budget, error))
        return false;
    table->is_unique = !building->has_duplicates;
    if (table->is_unique)
        skep_buffer_clear(&index->next);
    table->next = index->next.data;
    return true;
}

static bool build_list(SkepExecution *execution, SkepJoinTable *table, GError **error) {
    SkepJoinIndex *index = table->index;
    const SkepVector **keys = skep_arena_new0(execution->arena, const SkepVector *, index->schema.n_keys);
    for (uint32_t k = 0; k < index->schema.n_keys; k++)
        keys[k] = key_column(table, k);
    if (!skep_buffer_reserve(&index->next, &execution->budget, table->n_rows * sizeof(uint32_t), error) ||
        !skep_merge_list_build(&index->list, index->schema.n_keys, keys, index->next.data, &execution->budget,
                               error))
        return false;
    table->is_unique = !index->list.has_duplicates;
    table->next = index->next.data;
    return true;
}

SkepJoinTable *skep_join_table_new(SkepExecution *execution, const SkepPlan *node,
                                   const SkepJoinSchema *schema, const SkepSpool *rows, uint32_t partition,
                                   GError **error) {
    uint64_t n_rows = skep_spool_size(rows, partition).n_rows;
    if (n_rows > SKEP_JOIN_TABLE_ROWS) {
        skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS,
                       "A join has more than 2^30 rows with one key on its build side");
        return NULL;
    }
    g_autoptr(SkepJoinTable) table = g_new(SkepJoinTable, 1);
    *table = (SkepJoinTable){.n_rows = n_rows,
                             .columns = g_new(const SkepVector *, schema->n_columns),
                             .dictionary_ids = g_new(uint64_t, schema->n_columns),
                             .is_unique = true,
                             .is_exact = true,
                             .index = g_new(SkepJoinIndex, 1)};
    *table->index = (SkepJoinIndex){.schema = *schema, .builders = g_new(SkepBuilder *, schema->n_columns)};
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        table->index->builders[c] = skep_builder_new(schema->types[c], &execution->budget);
        table->columns[c] = skep_builder_vector(table->index->builders[c]);
        table->dictionary_ids[c] = skep_dictionary_id_new();
    }
    Building building = {.table = table,
                         .rows = rows,
                         .partition = partition,
                         .n_owners = CLAMP(n_rows / ROWS_PER_OWNER, 1, execution->n_threads)};
    if (n_rows > 0 &&
        (!skep_run_morsels(execution, node, NULL, schema->n_columns, load_column, &building, error) ||
         !(schema->merges ? build_list(execution, table, error)
                          : build_index(execution, node, &building, error))))
        return NULL;
    return g_steal_pointer(&table);
}

void skep_join_table_free(SkepJoinTable *table) {
    if (!table)
        return;
    SkepJoinIndex *index = table->index;
    for (uint32_t c = 0; c < index->schema.n_columns; c++)
        skep_builder_free(index->builders[c]);
    skep_buffer_clear(&index->heads);
    skep_buffer_clear(&index->ranks);
    skep_buffer_clear(&index->list.entries);
    skep_buffer_clear(&index->next);
    g_free(index->builders);
    g_free(index);
    g_free(table->dictionary_ids);
    g_free(table->columns);
    g_free(table);
}
