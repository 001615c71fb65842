/* Layers, validation, secrets, substitution and hive-site.xml. */
#include "conf/conf.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <unistd.h>

/* The code of the error that setting it gives, or 0. */
static int set(SkepConf *conf, const char *name, const char *value) {
    g_autoptr(GError) error = NULL;
    return skep_conf_set(conf, name, value, &error) ? 0 : error->code;
}

static bool substitutes(const SkepConf *conf, const char *text, const char *expected) {
    g_autofree char *actual = skep_conf_substitute(conf, text, NULL);
    return g_strcmp0(actual, expected) == 0;
}

static void layers_hide_and_reveal(void) {
    const char *key = "hive.exec.max.dynamic.partitions";
    g_autoptr(SkepConf) server = skep_conf_new();
    g_autoptr(SkepConf) session = skep_conf_new_layer(server);
    CU_ASSERT_EQUAL(skep_conf_int(session, key), 1000);
    CU_ASSERT_EQUAL(set(server, key, "7"), 0);
    CU_ASSERT_EQUAL(set(session, "hiveconf:hive.exec.max.dynamic.partitions", " 8 "), 0);
    CU_ASSERT_EQUAL(set(session, "hivevar:x", "kept"), 0);
    g_autoptr(SkepConf) statement = skep_conf_copy(session);
    skep_conf_reset(session, NULL);
    CU_ASSERT_EQUAL(skep_conf_int(statement, key), 8);
    CU_ASSERT_EQUAL(skep_conf_int(session, key), 7);
    CU_ASSERT_STRING_EQUAL(skep_conf_show(session, "hivevar:x"), "kept");
}

static void values_take_units(void) {
    static const struct {
        const char *key, *text;
        int64_t number;
    } cases[] = {
        {"skep.exec.memory.limit", "256MB", 268435456},
        {"skep.exec.memory.limit", "1.5 g", 1610612736},
        {"skep.exec.memory.limit", "10000000", 10000000},
        {"hive.auto.convert.join.noconditionaltask.size", "9223372036854775807", INT64_MAX},
        {"hive.query.timeout.seconds", "3", 3000},
        {"hive.query.timeout.seconds", "250ms", 250},
        {"fs.trash.interval", "2", 120000},
        {"hive.auto.convert.join", "FALSE", 0},
    };
    g_autoptr(SkepConf) conf = skep_conf_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CU_ASSERT_EQUAL(set(conf, cases[i].key, cases[i].text), 0);
        CU_ASSERT_EQUAL(skep_conf_int(conf, cases[i].key), cases[i].number);
    }
    CU_ASSERT_EQUAL(set(conf, "hive.local.time.zone", "GMT+8"), 0);
    CU_ASSERT_EQUAL(g_time_zone_get_offset(skep_conf_time_zone(conf, "hive.local.time.zone"), 0), 8 * 3600);
}

static void bad_values_are_refused(void) {
    static const struct {
        const char *key, *text;
        int code;
    } cases[] = {
        {"skep.exec.memory.limit", "lots", SKEP_ERROR_SEMANTIC},
        {"skep.exec.memory.limit", "256 miles", SKEP_ERROR_SEMANTIC},
        {"skep.exec.memory.limit", "", SKEP_ERROR_SEMANTIC},
        {"skep.exec.batch.rows", "4097", SKEP_ERROR_SEMANTIC},
        {"skep.exec.batch.rows", "0", SKEP_ERROR_SEMANTIC},
        {"skep.exec.batch.rows", "1.5", SKEP_ERROR_SEMANTIC},
        {"skep.exec.batch.rows", "0x10", SKEP_ERROR_SEMANTIC},
        {"skep.exec.simd", "sse", SKEP_ERROR_SEMANTIC},
        {"skep.exec.treads", "2", SKEP_ERROR_SEMANTIC},
        {"hive.auto.convert.join", "yes", SKEP_ERROR_SEMANTIC},
        {"hive.local.time.zone", "Mars/Olympus", SKEP_ERROR_SEMANTIC},
        {"env:HOME", "/", SKEP_ERROR_SEMANTIC},
        {"hive.exec.scratchdir", "/elsewhere", SKEP_ERROR_DENIED},
        {"hiveconf:skep.server.insecure.allow.anyone", "true", SKEP_ERROR_DENIED},
        {"javax.jdo.option.ConnectionPassword", "", SKEP_ERROR_DENIED},
        {"orc.encrypt", "key:name", SKEP_ERROR_UNSUPPORTED},
        {"orc.encrypt", "", 0},
        {"hive.datetime.formatter", "SIMPLE", 0},
        {"hive.exec.scratchdir", "scratch", 0},
        {"tez.queue.name", "nightly", 0},
    };
    g_autoptr(SkepConf) server = skep_conf_new();
    g_autoptr(SkepConf) session = skep_conf_new_layer(server);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CU_ASSERT_EQUAL(set(session, cases[i].key, cases[i].text), cases[i].code);
}

static void secrets_stay_hidden(void) {
    g_autoptr(SkepConf) server = skep_conf_new();
    set(server, "javax.jdo.option.ConnectionPassword", "hush");
    set(server, "fs.s3a.secret.key", "hush");
    g_autoptr(SkepConf) session = skep_conf_new_layer(server);
    set(session, "my.password", "mine");
    CU_ASSERT(substitutes(session, "${hiveconf:fs.s3a.secret.key} ${env:PATH} ${hiveconf:my.password}",
                          "${hiveconf:fs.s3a.secret.key} ${env:PATH} mine"));
    CU_ASSERT_PTR_NULL(skep_conf_show(session, "hiveconf:javax.jdo.option.ConnectionPassword"));
    g_autoptr(GPtrArray) lines = skep_conf_list(session, true);
    CU_ASSERT(g_ptr_array_find_with_equal_func(lines, "hive.default.nulls.last=true", g_str_equal, NULL));
    for (guint i = 0; i < lines->len; i++)
        CU_ASSERT_PTR_NULL(strstr(lines->pdata[i], "hush"));
}

static void variables_nest_within_limits(void) {
    g_autoptr(SkepConf) server = skep_conf_new();
    set(server, "hive.server2.thrift.max.message.size", "64kb");
    g_autoptr(SkepConf) conf = skep_conf_new_layer(server);
    set(conf, "hivevar:a", "b");
    set(conf, "hivevar:b", "${hiveconf:c}!");
    set(conf, "c", "3");
    CU_ASSERT(substitutes(conf, "${${a}} ${hivevar:a} ${c} $a ${} ${a", "3! b ${c} $a ${} ${a"));
    set(conf, "hivevar:loop", "${loop}");
    set(conf, "hivevar:bomb", "${bomb}${bomb}${bomb}");
    CU_ASSERT(substitutes(conf, "${loop}", NULL));
    CU_ASSERT(substitutes(conf, "${bomb}", NULL));
}

/* The message of the error that loading gives, or NULL. */
static char *load(SkepConf *conf, const char *xml) {
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_file_set_contents(path, xml, -1, NULL);
    g_autoptr(GError) error = NULL;
    skep_conf_load_xml(conf, path, &error);
    unlink(path);
    return error ? g_strdup(error->message) : NULL;
}

/* The forms are those of the documentation of Hadoop's Configuration. */
static void site_files_read_the_environment(void) {
    g_setenv("FULL", "x", TRUE);
    g_setenv("EMPTY", "", TRUE);
    g_unsetenv("ABSENT");
    g_autoptr(SkepConf) conf = skep_conf_new();
    g_autofree char *message =
        load(conf, "<configuration><property><name>key</name><value>${env.FULL} "
                   "${env.FULL:-a} ${env.EMPTY:-b} ${env.EMPTY-c}. ${env.ABSENT-d} "
                   "${env.ABSENT:-}. ${env.ABSENT}</value></property></configuration>");
    CU_ASSERT_PTR_NULL(message);
    CU_ASSERT_STRING_EQUAL(skep_conf_text(conf, "key"), "x x b . d . ${env.ABSENT}");
    g_autoptr(SkepConf) session = skep_conf_new_layer(conf);
    CU_ASSERT(substitutes(session, "${env.FULL}", "${env.FULL}"));
}

static void site_files_load_as_users_save_them(void) {
    g_autoptr(SkepConf) conf = skep_conf_new();
    g_autofree char *message =
        load(conf,
             "\xEF\xBB\xBF<?xml version=\"1.0\"?>\r\n<?xml-stylesheet href=\"c.xsl\"?>\r\n<configuration>\r\n"
             "<!-- <property><name>gone</name><value>1</value></property> -->\r\n"
             "<property><value>\r\n ${base}/a&amp;b </value><name>hive.exec.scratchdir</name>"
             "<description>A &lt;note&gt;</description></property>\r\n"
             "<property><name>hive.server2.thrift.bind.host</name><value/></property>"
             "<property name=\"hive.server2.thrift.port\" value=\"99\"/>"
             "<property><name>base</name><value><![CDATA[/<x>]]></value></property></configuration>\r\n");
    CU_ASSERT_PTR_NULL(message);
    CU_ASSERT_STRING_EQUAL(skep_conf_text(conf, "hive.exec.scratchdir"), "/<x>/a&b");
    CU_ASSERT_STRING_EQUAL(skep_conf_text(conf, "hive.server2.thrift.bind.host"), "127.0.0.1");
    CU_ASSERT_EQUAL(skep_conf_int(conf, "hive.server2.thrift.port"), 99);
    CU_ASSERT_PTR_NULL(skep_conf_text(conf, "gone"));
}

static void bad_site_files_name_the_line(void) {
    static const char *const files[] = {
        "<configuration>\n<property name='hive.server2.transport.mode' value='smoke'/></configuration>",
        "<configuration>\n<property><value>1</value></property></configuration>",
        "<configuration>\n<xi:include href='more.xml'/></configuration>",
        "<configuration>\n<property></configuration>",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(SkepConf) conf = skep_conf_new();
        g_autofree char *message = load(conf, files[i]);
        CU_ASSERT(message && strstr(message, "line 2"));
    }
}

/* If this fails, paste the output of `skep settings` into the manual. */
static void the_manual_lists_the_registry(void) {
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    g_autofree char *path = g_build_filename(folder, "..", "..", "docs", "configuration.md", NULL);
    g_autofree char *manual = NULL, *table = skep_settings_table();
    const char *listed = g_file_get_contents(path, &manual, NULL, NULL) ? strstr(manual, table) : NULL;
    CU_ASSERT(listed && listed[strlen(table)] != '|'); /* no row of a setting that is gone */
}

SKEP_UNIT_MAIN(SKEP_TEST(layers_hide_and_reveal), SKEP_TEST(values_take_units),
               SKEP_TEST(bad_values_are_refused), SKEP_TEST(secrets_stay_hidden),
               SKEP_TEST(variables_nest_within_limits), SKEP_TEST(site_files_load_as_users_save_them),
               SKEP_TEST(site_files_read_the_environment), SKEP_TEST(bad_site_files_name_the_line),
               SKEP_TEST(the_manual_lists_the_registry))
