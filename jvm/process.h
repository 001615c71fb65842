/* This process's one JVM. Safe from any thread. */
#pragma once

#include "jvm/settings.h"

typedef struct SkepJvm SkepJvm;

/* Starts one unless one runs, and keeps it from ending as idle until it is released. */
SkepJvm *skep_jvm_acquire(const SkepJavaSettings *settings, bool *is_new, GError **error);
void skep_jvm_release(SkepJvm *jvm);

/* A new connection, or -1 with errno set. */
int skep_jvm_connect(const SkepJvm *jvm);
/* Its working folder, which is emptied whenever all have released it. */
const char *skep_jvm_folder(const SkepJvm *jvm);

/* Ends it if it has not ended, and fails with the reason: the first `cause` given, else how it exited. */
bool skep_jvm_fail(SkepJvm *jvm, const char *cause, GError **error);
