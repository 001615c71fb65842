/* Listings of remote folders that are made side by side, before the code that takes them one by one. */
#pragma once

#include "storage/metastore/records.h"

/* It starts as zeros. */
typedef struct {
    SkepNameList wanted;
    GHashTable *lists;
} SkepPrelisting;

/* Passes over a location that is NULL, local or faulty. */
void skep_prelisting_want(SkepPrelisting *prelisting, SkepTxn *txn, const char *location);
void skep_prelisting_fetch(SkepPrelisting *prelisting, SkepTxn *txn);
/* A folder's SKEP_LIST_DATA: the one that was fetched, once, or else a new one. A failure is the
 * transaction's. */
bool skep_prelisting_take(SkepPrelisting *prelisting, SkepTxn *txn, const char *folder, SkepFileList *out);
void skep_prelisting_clear(SkepPrelisting *prelisting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepPrelisting, skep_prelisting_clear)
