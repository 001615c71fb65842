/* Two indexes lead to a partition: that of names, for its leading keys, and that of single values, which
 * holds every table's. Which is quicker depends on the data, so each way is tried under an allowance of rows,
 * and the allowance grows until one finishes.
 *
 * Both hold text as some program spelled it, so a value is sought in every range where a spelling of it can
 * lie. Those ranges follow the grammars of skep_parse_integer() and skep_parse_date(). */
#include "storage/metastore/partition_search.h"
#include "common/value_text.h"
#include "storage/metastore/partition_name.h"
#include "storage/metastore/records.h"

#define FIRST_ALLOWANCE 256
#define ALLOWANCE_GROWTH 8
#define FEW_ROWS 32          /* not worth narrowing further */
#define ROWS_PER_STATEMENT 8 /* what a statement costs */

#define FROM_NAMES "SELECT TBL_ID, PART_ID, PART_NAME FROM PARTITIONS WHERE TBL_ID = %ld "
#define NAME_RANGE "AND PART_NAME >= %s AND PART_NAME < %s "

/* What may follow a spelling: any character below this one. */
typedef enum { THEN_BLANKS = '!', THEN_PUNCTUATION = '0', THEN_ANYTHING = 0 } Tail;

typedef struct {
    int64_t id;
    const char *name;
} Found;

typedef struct {
    SkepTxn *txn;
    const SkepTable *table;
    const SkepKeyFilter *filters;
    bool by_name;
    int64_t allowance; /* negative once this way has been given up */
    uint32_t n_found;
    Found *found;
} Search;

static const SkepField *key_field(const SkepTable *table, uint32_t key) {
    return &table->fields[table->n_fields + key];
}

static bool is_searchable(const Search *search, uint32_t key) {
    if (!search->filters || key >= search->table->n_partition_keys || !search->filters[key].n_values)
        return false;
    const SkepType *type = key_field(search->table, key)->type;
    return skep_type_is_text(type) || skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE;
}

static bool is_running(const Search *search) {
    return search->allowance >= 0 && skep_txn_ok(search->txn);
}

static const char *followed_by(const Search *search, const char *text, char last) {
    return skep_arena_printf(search->txn->arena, "%s%c", text, last);
}

static bool can_step(char c) {
    return c > 1 && c < 0x7f;
}

/* Above all that starts with `text`, whose last character can be stepped. */
static const char *after(const Search *search, const char *text) {
    char *bound = skep_arena_strdup(search->txn->arena, text);
    bound[strlen(bound) - 1]++;
    return bound;
}

/* MySQL pads the shorter of two texts with spaces, so it puts "a\t" before "a". */
static const char *before(const Search *search, const char *text) {
    size_t length = strlen(text);
    if (!length || !can_step(text[length - 1]))
        return text;
    return skep_arena_printf(search->txn->arena, "%.*s%c\x7f", (int)length - 1, text, text[length - 1] - 1);
}

static void keep_rows(Search *search, SkepRows rows) {
    search->allowance -= ROWS_PER_STATEMENT + rows.n_rows;
    for (uint32_t i = 0; i < rows.n_rows && is_running(search); i++) {
        const char **row = skep_row(rows, i);
        if (skep_cell_integer(row[0]) == search->table->id)
            skep_arena_append(search->txn->arena, search->found, search->n_found,
                              ((Found){skep_cell_integer(row[1]), row[2]}));
    }
}

static SkepRows read_range(Search *search, uint32_t key, const char *low, const char *high, int64_t limit) {
    if (!is_running(search))
        return (SkepRows){0};
    if (search->by_name)
        return skep_txn_run(search->txn, FROM_NAMES NAME_RANGE "LIMIT %ld", search->table->id, low, high,
                            limit);
#define FROM_VALUES                                                                                          \
    "SELECT P.TBL_ID, P.PART_ID, P.PART_NAME FROM PARTITION_KEY_VALS V LEFT JOIN PARTITIONS P ON "           \
    "P.PART_ID = V.PART_ID WHERE V.INTEGER_IDX = %u AND V.PART_KEY_VAL < %s "
    return *low ? skep_txn_run(search->txn, FROM_VALUES "AND V.PART_KEY_VAL >= %s LIMIT %ld", key, high,
                               before(search, low), limit)
                : skep_txn_run(search->txn, FROM_VALUES "LIMIT %ld", key, high, limit);
}

static void take_range(Search *search, uint32_t key, const char *low, const char *high) {
    keep_rows(search, read_range(search, key, low, high, search->allowance));
}

static bool is_prefix_of_any(Search *search, uint32_t key, const char *text) {
    search->allowance -= ROWS_PER_STATEMENT;
    return read_range(search, key, text, after(search, text), 1).n_rows;
}

static void take_prefix(Search *search, uint32_t key, const char *text) {
    char *prefix = skep_arena_strdup(search->txn->arena, text);
    for (size_t length = strlen(prefix); length && !can_step(prefix[length - 1]);)
        prefix[--length] = '\0';
    if (*prefix)
        take_range(search, key, prefix, after(search, prefix));
    else
        search->allowance = -1;
}

static void seek_key(Search *search, uint32_t key, const char *parent);

static void take_spelling(Search *search, uint32_t key, const char *text, Tail tail) {
    if (search->by_name && is_searchable(search, key + 1)) {
        take_range(search, key, text, followed_by(search, text, tail == THEN_BLANKS ? THEN_BLANKS : '/'));
        const char *parent = followed_by(search, text, '/');
        SkepRows below = read_range(search, key, parent, after(search, parent), FEW_ROWS + 1);
        keep_rows(search, below);
        if (below.n_rows > FEW_ROWS)
            seek_key(search, key + 1, parent);
        if (tail == THEN_ANYTHING)
            take_range(search, key, after(search, parent), after(search, text));
    } else if (tail == THEN_ANYTHING) {
        take_prefix(search, key, text);
    } else {
        take_range(search, key, text, followed_by(search, text, (char)tail));
        if (search->by_name && tail == THEN_BLANKS && key + 1 < search->table->n_partition_keys)
            take_prefix(search, key, followed_by(search, text, '/'));
    }
}

/* In these, `stem` is what comes before the value in the index. */

static void seek_digits(Search *search, uint32_t key, const char *stem, const char *digits) {
    do {
        take_spelling(search, key, skep_arena_printf(search->txn->arena, "%s%s", stem, digits),
                      THEN_PUNCTUATION);
        stem = followed_by(search, stem, '0');
    } while (is_prefix_of_any(search, key, stem));
}

static void seek_integer(Search *search, uint32_t key, const char *stem, int64_t number) {
    const char *text = number ? skep_arena_printf(search->txn->arena, "%ld", number) : "";
    if (number < 0)
        seek_digits(search, key, followed_by(search, stem, '-'), text + 1);
    else
        seek_digits(search, key, stem, text); /* for zero, this takes all that has a sign */
}

static void seek_date(Search *search, uint32_t key, const char *stem, int32_t days) {
    SkepCivil date = skep_civil_from_days(days);
    if (date.year < 1)
        return; /* it starts with a sign or a zero */
    for (int month_width = date.month < 10 ? 1 : 2; month_width <= 2; month_width++)
        for (int day_width = date.day < 10 ? 1 : 2; day_width <= 2; day_width++)
            take_spelling(search, key,
                          skep_arena_printf(search->txn->arena, "%s%d-%0*d-%0*d", stem, date.year,
                                            month_width, date.month, day_width, date.day),
                          THEN_ANYTHING);
}

/* Versions of Hive differ in what they escape in a name. */
static size_t plain_length(const char *text, size_t length) {
    size_t n = 0;
    while (n < length && !g_ascii_iscntrl(text[n]) && !strchr("\"#%'*/:=?\\{}[]^ <>|", text[n]))
        n++;
    return n;
}

static void seek_text(Search *search, uint32_t key, const char *stem, const char *value) {
    const SkepType *type = key_field(search->table, key)->type;
    size_t length = strlen(value);
    while (length && value[length - 1] == ' ')
        length--;
    bool may_be_cut = (type->kind == SKEP_TYPE_CHAR || type->kind == SKEP_TYPE_VARCHAR) &&
                      skep_utf8_length(value, length) >= (size_t)type->length;
    size_t known = search->by_name ? plain_length(value, length) : length;
    const char *text = skep_arena_printf(search->txn->arena, "%s%.*s", stem, (int)known, value);
    if (known < length || may_be_cut || search->filters[key].are_prefixes)
        take_prefix(search, key, text);
    else
        take_spelling(search, key, text, THEN_BLANKS);
}

static void seek_key(Search *search, uint32_t key, const char *parent) {
    const SkepField *field = key_field(search->table, key);
    g_autoptr(GString) stem = g_string_new(parent);
    if (search->by_name) {
        skep_path_escape(stem, field->name, strlen(field->name));
        g_string_append_c(stem, '=');
    }
    bool is_text = skep_type_is_text(field->type), is_date = field->type->kind == SKEP_TYPE_DATE;
    /* All that start with a blank or a plus sign; and of dates, with a minus sign or a zero. */
    if (!is_text)
        take_range(search, key, stem->str, followed_by(search, stem->str, is_date ? '1' : ','));
    for (uint32_t i = 0; i < search->filters[key].n_values && is_running(search); i++) {
        const char *value = search->filters[key].values[i];
        int64_t number;
        int32_t days;
        if (is_date && skep_parse_date(value, strlen(value), &days))
            seek_date(search, key, stem->str, days);
        else if (!is_text && !is_date && skep_parse_integer(value, strlen(value), field->type, &number))
            seek_integer(search, key, stem->str, number);
        else
            seek_text(search, key, stem->str, value);
    }
}

/* The ways, in the order in which they are tried. After these comes one for each key, by its values. */
enum { WAY_ALL_NAMES, WAY_LEADING_KEYS, WAY_FIRST_VALUE };

static bool try_way(Search *search, uint32_t way, int64_t allowance) {
    uint32_t key = way < WAY_FIRST_VALUE ? 0 : way - WAY_FIRST_VALUE;
    if ((way != WAY_ALL_NAMES && !is_searchable(search, key)) ||
        (way >= WAY_FIRST_VALUE && !search->txn->catalog->has_value_index))
        return false;
    SkepArenaMark mark = skep_arena_mark(search->txn->arena);
    search->by_name = way < WAY_FIRST_VALUE;
    search->allowance = allowance;
    search->n_found = 0;
    search->found = NULL;
    if (way == WAY_ALL_NAMES)
        keep_rows(search, skep_txn_run(search->txn, FROM_NAMES "LIMIT %ld", search->table->id, allowance));
    else
        seek_key(search, key, "");
    if (is_running(search))
        return true;
    /* MySQL refuses to compare a latin1 column with other text. Any other failure will come again. */
    if (way != WAY_ALL_NAMES && search->txn->catalog->driver == &skep_mysql_driver)
        g_clear_error(&search->txn->error);
    search->n_found = 0;
    skep_arena_release(search->txn->arena, mark);
    return false;
}

static void find_names(Search *search) {
    uint32_t n_keys = search->table->n_partition_keys;
    int64_t allowance = INT64_MAX;
    for (uint32_t key = 0; key < n_keys; key++)
        if (is_searchable(search, key))
            allowance = FIRST_ALLOWANCE;
    for (;; allowance *= ALLOWANCE_GROWTH)
        for (uint32_t way = 0; way < WAY_FIRST_VALUE + n_keys; way++)
            if (try_way(search, way, allowance) || !skep_txn_ok(search->txn))
                return;
}

static int compare_found(const void *a, const void *b) {
    return g_strcmp0(((const Found *)a)->name, ((const Found *)b)->name);
}

SkepPartitionList skep_search_partitions(SkepTxn *txn, const SkepTable *table, const SkepKeyFilter *filters) {
    Search search = {.txn = txn, .table = table, .filters = filters};
    find_names(&search);
    if (search.n_found > 1)
        qsort(search.found, search.n_found, sizeof *search.found, compare_found);
    SkepPartitionList list = {.partitions = skep_arena_new0(txn->arena, SkepPartition, search.n_found)};
    for (uint32_t i = 0; i < search.n_found; i++) {
        const Found *found = &search.found[i];
        if (i > 0 && found[-1].id == found->id)
            continue;
        const char **values = skep_partition_name_parse(table, found->name, txn->arena);
        if (!values) {
            skep_txn_fail(txn, SKEP_ERROR_METASTORE, "Partition %s does not have the keys of table %s.%s",
                          found->name, table->database, table->name);
            return (SkepPartitionList){0};
        }
        list.partitions[list.n_partitions++] = (SkepPartition){
            .id = found->id, .name = found->name, .values = values, .temporary = table->temporary};
    }
    return list;
}

bool skep_catalog_search_partitions(SkepCatalog *catalog, const SkepTable *table,
                                    const SkepKeyFilter *filters, SkepArena *arena, SkepPartitionList *out,
                                    GError **error) {
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    *out = skep_search_partitions(&txn, table, filters);
    return skep_txn_end(&txn, error);
}

/* The whole keys that two names share. */
static const char *shared_keys(const char *a, const char *b, SkepArena *arena) {
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            length = i;
    return skep_arena_printf(arena, "%.*s", (int)length, a);
}

static bool has_more_than(SkepTxn *txn, const SkepTable *table, const char *prefix, int64_t n_partitions) {
    SkepRows rows = *prefix ? skep_txn_run(txn, FROM_NAMES NAME_RANGE "LIMIT 1 OFFSET %ld", table->id, prefix,
                                           skep_arena_printf(txn->arena, "%s0", prefix), n_partitions)
                            : skep_txn_run(txn, FROM_NAMES "LIMIT 1 OFFSET %ld", table->id, n_partitions);
    return rows.n_rows;
}

bool skep_catalog_has_more_partitions(SkepCatalog *catalog, const SkepTable *table, int64_t n_partitions,
                                      SkepArena *arena) {
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    bool has_more = has_more_than(&txn, table, "", n_partitions);
    return skep_txn_end(&txn, NULL) && has_more;
}

void skep_complete_partitions(SkepTxn *txn, const SkepTable *table, SkepPartitionList list) {
    if (!list.n_partitions)
        return;
    SkepPartition *first = list.partitions, *end = first + list.n_partitions;
    const char *prefix = shared_keys(first->name, end[-1].name, txn->arena);
    SkepPartitionList around = {0};
    if (list.n_partitions > 1 &&
        !has_more_than(txn, table, prefix, (int64_t)list.n_partitions * ROWS_PER_STATEMENT))
        around = skep_read_partitions(txn, table, prefix);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (uint32_t i = 0; i < around.n_partitions; i++)
        g_hash_table_insert(by_id, &around.partitions[i].id, &around.partitions[i]);
    for (SkepPartition *partition = first; partition < end && skep_txn_ok(txn); partition++) {
        const SkepPartition *whole = g_hash_table_lookup(by_id, &partition->id);
        whole = whole ? whole : skep_read_partition(txn, table, partition->name);
        if (whole)
            *partition = *whole;
        else
            skep_txn_fail(txn, SKEP_ERROR_METASTORE, "Cannot read partition %s of table %s.%s",
                          partition->name, table->database, table->name);
    }
    skep_read_partition_details(txn, table, list);
}
