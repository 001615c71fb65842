/* Text, SequenceFile, RCFile and Avro files: rows of conf/registry.c. */
// clang-format off
{.key = "hive.lazysimple.extended_boolean_literal", .kind = SKEP_SETTING_BOOL, .fallback = "false",
 .summary = "Reads `t`, `f`, `1` and `0` in text files as booleans."},
