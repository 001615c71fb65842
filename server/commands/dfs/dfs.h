/* What the dfs commands share. Their output, and the wording of their errors, are those of Hadoop's shell. */
#pragma once

#include "server/commands/command.h"
#include "storage/fs/details.h"

typedef struct SkepDfs SkepDfs;

typedef struct {
    const char *name;
    const char *options;                   /* those that it takes, between spaces */
    uint32_t min_arguments, max_arguments; /* a maximum of 0 is none */
    bool (*run)(SkepDfs *dfs, GError **error);
    const char *implied; /* an option that the name stands for */
} SkepDfsVerb;

/* Each ends with one that has no name. */
extern const SkepDfsVerb skep_dfs_listing_verbs[], skep_dfs_reading_verbs[], skep_dfs_changing_verbs[],
    skep_dfs_copying_verbs[];

struct SkepDfs {
    SkepCommand *command;
    SkepArena *arena;
    const SkepDfsVerb *verb;
    SkepNameList options, arguments;
    size_t n_output_bytes;
};

typedef struct {
    const char *path;
    const char *shown;              /* as it was typed */
    const SkepFileDetails *details; /* NULL if it does not exist */
    int depth;                      /* below the path that was typed */
} SkepDfsItem;

typedef struct {
    uint32_t n_items;
    SkepDfsItem *items;
} SkepDfsItems;

bool skep_dfs_has(const SkepDfs *dfs, const char *option);
/* Such as "rm: `/a': Is a directory". Returns false. */
bool skep_dfs_fail(const SkepDfs *dfs, const char *shown, const char *cause, GError **error);
bool skep_dfs_print(SkepDfs *dfs, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define SKEP_DFS_MAX_OUTPUT_BYTES ((size_t)64 << 20)
bool skep_dfs_fail_output(const SkepDfs *dfs, GError **error);

typedef enum {
    SKEP_DFS_LOCAL = 1, /* without a scheme, it is not on fs.defaultFS */
    SKEP_DFS_MAY_BE_ABSENT = 2,
} SkepDfsFlags;

/* Takes wildcards literally. It need not exist. */
bool skep_dfs_find(SkepDfs *dfs, const char *typed, SkepDfsFlags flags, SkepDfsItem *out, GError **error);
/* Appends what the arguments from `first` to before `end` match. A pattern that may be absent can match
 * nothing. */
bool skep_dfs_expand(SkepDfs *dfs, uint32_t first, uint32_t end, SkepDfsFlags flags, SkepDfsItems *out,
                     GError **error);
bool skep_dfs_child(SkepDfs *dfs, const SkepDfsItem *folder, const char *name, SkepDfsItem *out,
                    GError **error);
/* Without skep's trash and staging folders, and Hadoop's local checksums. */
bool skep_dfs_children(SkepDfs *dfs, const SkepDfsItem *folder, SkepDfsItems *out, GError **error);
const char *skep_dfs_name(const SkepDfsItem *item);
bool skep_dfs_is_folder(const SkepDfsItem *item);
bool skep_dfs_check_parent(SkepDfs *dfs, const SkepDfsItem *item, GError **error);

/* Its path with the links above it followed, or NULL if it is one of the server's own. */
const char *skep_dfs_path_to_change(SkepDfs *dfs, const SkepDfsItem *item, GError **error);
/* Whether it is below a path of that set. */
bool skep_dfs_lies_in_any(const char *path, GHashTable *folders);
bool skep_dfs_remove(SkepDfs *dfs, SkepDfsItems items, bool for_good, GError **error);
/* Hadoop would fail to read a new local file of that name by the old one's. */
void skep_dfs_drop_checksum(const char *path);
/* Tells the user how to undo what a commit took to the trash. */
void skep_dfs_log_removal(const SkepDfs *dfs, const char *id);
