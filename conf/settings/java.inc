/* Java code: rows of conf/registry.c. */
// clang-format off
{.key = "skep.java.home", .flags = SERVER_ONLY, .fallback = "",
 .summary = "The JDK that runs [Java code](java.md), 17 or later. If empty, `JAVA_HOME`, or else `java` on the `PATH`."},
{.key = "skep.java.classpath", .flags = SERVER_ONLY, .fallback = "",
 .summary = "Hive's and Hadoop's jars, joined by colons; `folder/*` is all in a folder. If empty, those under `HIVE_HOME` and `HADOOP_HOME`."},
{.key = "skep.java.heap", .kind = SKEP_SETTING_BYTES, .flags = SERVER_ONLY, .fallback = "1GB", .min = 32 << 20,
 .summary = "The most heap for each worker's JVM. It is not part of a query's memory limit."},
{.key = "skep.java.options", .flags = SERVER_ONLY, .fallback = "",
 .summary = "More options for that JVM, quoted as in a shell."},
{.key = "skep.java.idle.timeout", .kind = SKEP_SETTING_DURATION, .flags = SERVER_ONLY, .fallback = "300s",
 .summary = "How long a worker keeps a JVM that no query uses."},
{.key = "hive.aux.jars.path", .fallback = "",
 .summary = "Jars, or local folders of them, that every session has; separated by commas. Only the server's value counts."},
