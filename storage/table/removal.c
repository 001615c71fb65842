/* The rows of SKEP_REMOVALS and SKEP_REMOVAL_PARTS. */
#include "storage/table/removal.h"
#include "storage/metastore/definition.h"
#include "storage/table/trash.h"

#define PIECE_BYTES ((size_t)1 << 20) /* well below MySQL's largest packet, even when escaped */
/* A removal ends before its files may go, so that none is brought back while it is being deleted. */
#define MARGIN_SECONDS 60

#define LETTER(kind) ((const char[]){(char)(kind), '\0'})

static bool is_recording(const SkepTxn *txn) {
    return txn->catalog->has_removals && !txn->catalog->shared;
}

static void add_part(SkepTxn *txn, const char *id, SkepRemovalPart kind, uint32_t number, const char *first,
                     const char *second) {
    skep_txn_run(txn,
                 "INSERT INTO SKEP_REMOVAL_PARTS (REMOVAL_ID, KIND, INTEGER_IDX, FIRST_TEXT, SECOND_TEXT) "
                 "VALUES (%s, %s, %u, %s, %s)",
                 id, LETTER(kind), number, first, second);
}

static void add_definition(SkepTxn *txn, const char *id, const GString *dump) {
    uint32_t number = 0;
    for (size_t start = 0, end; start < dump->len; start = end) {
        end = MIN(start + PIECE_BYTES, dump->len);
        while ((dump->str[end] & 0xC0) == 0x80) /* MySQL takes whole characters */
            end++;
        g_autofree char *piece = g_strndup(dump->str + start, end - start);
        add_part(txn, id, SKEP_PART_DEFINITION, number++, piece, "");
    }
}

static void record(const SkepIntent *intent, SkepTxn *txn, SkepRemoval removal) {
    int64_t now = skep_now_seconds();
    skep_txn_run(
        txn,
        "INSERT INTO SKEP_REMOVALS (REMOVAL_ID, KIND, DB_NAME, TBL_NAME, TBL_ID, LOCATION, PART_NAME, "
        "PART_COUNT, REMOVED, EXPIRES) VALUES (%s, %s, %s, %s, %ld, %s, %s, %ld, %ld, %ld)",
        intent->id, LETTER(removal.kind), removal.database, removal.table, removal.table_id, removal.location,
        removal.partition, removal.n_partitions, now,
        now + txn->catalog->options.trash_seconds - MARGIN_SECONDS);
    skep_txn_run(txn,
                 "INSERT INTO SKEP_REMOVAL_PARTS (REMOVAL_ID, KIND, INTEGER_IDX, FIRST_TEXT, SECOND_TEXT) "
                 "SELECT INTENT_ID, %s, INTEGER_IDX, SOURCE, TARGET FROM SKEP_INTENT_STEPS "
                 "WHERE INTENT_ID = %s AND ACTION = %s",
                 LETTER(SKEP_PART_MOVE), intent->id, LETTER(SKEP_STEP_MOVE));
}

static SkepRemoval of_table(const SkepTable *table, SkepRemovalKind kind) {
    return (SkepRemoval){.kind = kind,
                         .database = table->database,
                         .table = table->name,
                         .table_id = table->id,
                         .location = table->storage.location};
}

void skep_record_dropped_database(SkepIntent *intent, SkepTxn *txn, const SkepDatabase *database) {
    if (!is_recording(txn))
        return;
    g_autoptr(GString) dump = g_string_new(NULL);
    skep_save_database(txn, database->id, dump);
    add_definition(txn, intent->id, dump);
    record(intent, txn,
           (SkepRemoval){
               .kind = SKEP_REMOVAL_DATABASE, .database = database->name, .location = database->location});
}

void skep_record_dropped_table(SkepIntent *intent, SkepTxn *txn, const SkepTable *table) {
    if (!is_recording(txn))
        return;
    g_autoptr(GString) dump = g_string_new(NULL);
    skep_save_table(txn, table->id, dump);
    add_definition(txn, intent->id, dump);
    record(intent, txn, of_table(table, SKEP_REMOVAL_TABLE));
}

void skep_record_dropped_partitions(SkepIntent *intent, SkepTxn *txn, const SkepTable *table,
                                    SkepPartitionList list) {
    if (!is_recording(txn) || !list.n_partitions)
        return;
    g_autoptr(GString) dump = g_string_new(NULL);
    skep_save_partitions(txn, list, dump);
    add_definition(txn, intent->id, dump);
    SkepRemoval removal = of_table(table, SKEP_REMOVAL_PARTITIONS);
    removal.partition = list.partitions[0].name;
    removal.n_partitions = list.n_partitions;
    record(intent, txn, removal);
}

const char *skep_place_signature(SkepTxn *txn, const SkepStorage *storage) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s, read by %s and %s", storage->location, storage->input_format, storage->serde);
    SkepProperties properties = storage->serde_parameters;
    for (uint32_t i = 0; i < properties.n_items; i++)
        g_string_append_printf(text, ", %s=%s", properties.items[i].key, properties.items[i].value);
    if (storage->n_buckets > 0)
        g_string_append_printf(text, ", in %d buckets", storage->n_buckets);
    return skep_arena_strdup(txn->arena, text->str);
}

void skep_record_place(SkepIntent *intent, SkepTxn *txn, const SkepTable *table,
                       const SkepPartition *partition) {
    if (is_recording(txn))
        add_part(txn, intent->id, SKEP_PART_PLACE, intent->n_steps, partition ? partition->name : "",
                 skep_place_signature(txn, partition ? &partition->storage : &table->storage));
}

void skep_record_emptied(SkepIntent *intent, SkepTxn *txn, const SkepTable *table, SkepRemovalKind kind) {
    SkepRows places =
        is_recording(txn) ? skep_read_removal_parts(txn, intent->id, SKEP_PART_PLACE) : (SkepRows){0};
    if (!places.n_rows)
        return;
    SkepRemoval removal = of_table(table, kind);
    if (table->n_partition_keys) {
        removal.partition = places.cells[1];
        removal.n_partitions = places.n_rows;
    }
    record(intent, txn, removal);
}

SkepFileList skep_list_directory_entries(SkepTxn *txn, const char *folder) {
    SkepFileList entries, visible = {0};
    if (!skep_txn_ok(txn) || !skep_fs_list(folder, SKEP_LIST_ENTRIES, txn->arena, &entries, &txn->error))
        return visible;
    for (uint32_t i = 0; i < entries.n_files; i++)
        if (strrchr(entries.files[i].path, '/')[1] != '.')
            skep_arena_append(txn->arena, visible.files, visible.n_files, entries.files[i]);
    return visible;
}

void skep_record_directory(SkepIntent *intent, SkepTxn *txn) {
    if (is_recording(txn) && intent->n_steps)
        record(intent, txn,
               (SkepRemoval){
                   .kind = SKEP_REMOVAL_DIRECTORY, .database = intent->folder, .location = intent->folder});
}

void skep_record_paths(SkepIntent *intent, SkepTxn *txn, SkepNameList paths) {
    if (is_recording(txn) && intent->n_steps)
        record(intent, txn,
               (SkepRemoval){.kind = SKEP_REMOVAL_PATHS,
                             .database = paths.names[0],
                             .location = intent->folder,
                             .n_partitions = intent->n_steps});
}

SkepRemovalList skep_read_removals(SkepTxn *txn, const char *id) {
    if (!txn->catalog->has_removals)
        skep_txn_fail(
            txn, SKEP_ERROR_METASTORE,
            "This metastore records nothing about the trash: run `skep metastore init`, and restart "
            "the servers");
    SkepRows rows =
        skep_txn_run(txn,
                     "SELECT REMOVAL_ID, KIND, DB_NAME, TBL_NAME, TBL_ID, LOCATION, PART_NAME, PART_COUNT, "
                     "REMOVED, EXPIRES "
                     "FROM SKEP_REMOVALS WHERE EXPIRES > %ld AND (%d OR REMOVAL_ID = %s) ORDER BY 1",
                     skep_now_seconds(), !id, id && g_str_is_ascii(id) ? id : NULL);
    SkepRemovalList list = {rows.n_rows, skep_arena_new0(txn->arena, SkepRemoval, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        list.removals[i] = (SkepRemoval){.id = row[0],
                                         .kind = (SkepRemovalKind)*row[1],
                                         .database = row[2],
                                         .table = row[3],
                                         .table_id = skep_cell_integer(row[4]),
                                         .location = row[5],
                                         .partition = row[6],
                                         .n_partitions = skep_cell_integer(row[7]),
                                         .removed_seconds = skep_cell_integer(row[8]),
                                         .expiry_seconds = skep_cell_integer(row[9])};
    }
    return list;
}

SkepRows skep_read_removal_parts(SkepTxn *txn, const char *id, SkepRemovalPart kind) {
    return skep_txn_run(txn,
                        "SELECT INTEGER_IDX, FIRST_TEXT, SECOND_TEXT FROM SKEP_REMOVAL_PARTS "
                        "WHERE REMOVAL_ID = %s AND KIND = %s ORDER BY 1",
                        id, LETTER(kind));
}

void skep_delete_removal(SkepTxn *txn, const char *id) {
    skep_txn_run(txn, "DELETE FROM SKEP_REMOVAL_PARTS WHERE REMOVAL_ID = %s", id);
    skep_txn_run(txn, "DELETE FROM SKEP_REMOVALS WHERE REMOVAL_ID = %s", id);
}

bool skep_removals_expire(SkepCatalog *catalog, int64_t now_seconds, GError **error) {
    if (!catalog->has_removals)
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepRows due =
        skep_txn_run(&txn, "SELECT REMOVAL_ID FROM SKEP_REMOVALS WHERE EXPIRES <= %ld", now_seconds);
    if (!skep_txn_end(&txn, error))
        return false;
    if (!due.n_rows)
        return true;
    txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    for (uint32_t i = 0; i < due.n_rows; i++)
        skep_delete_removal(&txn, due.cells[i]);
    return skep_txn_end(&txn, error);
}
