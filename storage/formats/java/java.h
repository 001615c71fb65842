/* Tables whose SerDe or InputFormat is a Java class that skep has no code of its own for. */
#pragma once

#include "storage/formats/format.h"

extern const SkepFormat skep_java_format;

/* Its layout has all the table's properties, and among them these, under Hive's names. */
#define SKEP_JAVA_TABLE_KEY "name"
#define SKEP_JAVA_SERDE_KEY "serialization.lib"
#define SKEP_JAVA_INPUT_KEY "file.inputformat"
#define SKEP_JAVA_OUTPUT_KEY "file.outputformat"
/* A statement adds settings, and its jars in order: each a version, a newline and a path. Being properties,
 * they are part of every cache's keys. */
#define SKEP_JAVA_SETTING_PREFIX "skep.setting."
#define SKEP_JAVA_JAR_PREFIX "skep.jar."
#define SKEP_JAVA_SPLIT_KEY "mapreduce.input.fileinputformat.split.maxsize"

/* NULL unless the property is a jar. */
const char *skep_java_jar_path(const SkepProperty *property);

/* Appends the keys and values that the classes are given, in turn. */
void skep_java_layout_to_texts(const SkepLayout *layout, uint32_t *n_texts, const char ***texts,
                               SkepArena *arena);
