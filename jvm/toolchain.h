/* Finds Java, and compiles the Java sources that the program carries, so that building skep needs no JDK,
 * Hive or Spark. Safe from any thread and among processes. Results are freed with g_free(). */
#pragma once

#include "common/error.h"

/* A row of what CMake's skep_embed() generates. */
typedef struct {
    const char *name; /* "Host.java" */
    const unsigned char *bytes;
    size_t n_bytes;
} SkepJavaSource;

typedef struct {
    const char *name; /* starts the jar's name */
    int release;      /* the oldest Java that is to run it */
    const SkepJavaSource *sources;
    size_t n_sources;
} SkepJavaModule;

/* The path of "java", "javac" or "jar": in `home` unless that is empty, else in JAVA_HOME, else on the PATH.
 */
char *skep_java_tool(const char *home, const char *name, GError **error);

/* Appends the paths of the jars in a folder, in order of name. */
void skep_java_list_jars(GPtrArray *entries, const char *folder);
/* Entries joined by colons, with each that ends in a star replaced by its folder's jars, in order of name. */
char *skep_java_expand_classpath(const char *classpath);
/* Hive's and Hadoop's jars, expanded: `classpath` unless that is empty, else those under HIVE_HOME and
 * HADOOP_HOME. Fails if Hive's are not among them. */
char *skep_java_hive_classpath(const char *classpath, GError **error);

/* The path of the module's jar. It is compiled once for these sources and this class path, which may have
 * stars, and kept in a folder that only this user can write. */
char *skep_java_compile(const char *home, const SkepJavaModule *module, const char *classpath,
                        GError **error);

/* This process's environment without the variables that may hold secrets. Free it with g_strfreev(). */
GStrv skep_java_environment(void);
