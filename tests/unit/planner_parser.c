/* The parser: precedence, literals, errors and their places, limits, and seeded damage to valid statements.
 */
#include "planner/parser/parser.h"
#include "tests/unit/unit.h"

static bool holds(bool condition) {
    CU_ASSERT(condition);
    return condition;
}

static void print_expr(GString *out, const SkepAstExpr *expr) {
    static const char *const comparisons[] = {"=", "<>", "<", "<=", ">", ">=", "<=>"};
    static const char *const kinds[] = {
        [SKEP_AST_AND] = "and",       [SKEP_AST_OR] = "or",           [SKEP_AST_NOT] = "not",
        [SKEP_AST_IN] = "in",         [SKEP_AST_BETWEEN] = "between", [SKEP_AST_CASE] = "case",
        [SKEP_AST_SWITCH] = "switch", [SKEP_AST_ROW] = "row",         [SKEP_AST_SUBQUERY] = "query",
        [SKEP_AST_EXISTS] = "exists", [SKEP_AST_ANY] = "any"};
    bool compares = expr->kind == SKEP_AST_COMPARE || expr->kind == SKEP_AST_ANY;
    g_string_append_printf(out, "%s%s%s%s", expr->args.n ? "(" : "", compares ? comparisons[expr->op] : "",
                           kinds[expr->kind] ? kinds[expr->kind] : "",
                           expr->kind == SKEP_AST_CAST ? expr->type->name : "");
    g_string_append(out, expr->name.text ? expr->name.text : "");
    g_string_append(out, expr->text ? expr->text : "");
    for (uint32_t i = 0; i < expr->args.n; i++)
        print_expr(g_string_append_c(out, ' '), expr->args.items[i]);
    g_string_append(out, expr->args.n ? ")" : "");
}

static void test_expressions(void) {
    static const char *const cases[][2] = {
        {"1 + 2 * 3 - 4", "(- (+ 1 (* 2 3)) 4)"},
        {"2 + 3 || 4 || 5", "(concat (+ 2 3) 4 5)"},
        {"1 | 2 & 3 ^ -4", "(| 1 (& 2 (^ 3 (negative 4))))"},
        {"not a = b and c or d or e", "(or (and (not (= a b)) c) d e)"},
        {"a = b is not null", "(not (isnull (= a b)))"},
        {"a not between 1 and 2 and b", "(and (not (between a 1 2)) b)"},
        {"a is distinct from b", "(not (<=> a b))"},
        {"a < all (select 1)", "(not (>=any a))"},
        {"a in ((select 1), 2)", "(in a query 2)"},
        {"a in ((select 1) union (select 2))", "(=any a)"},
        {"((select 1) + 1)", "(+ query 1)"},
        {"T.`A``b`[0]", "(index (a`b t) 0)"},
        {"1st + 1e3 + 1L", "(+ (+ 1st 1e3) 1)"},
        {"date('x') - interval '1' YEARS + 2 day", "(+ (- (datedate x) (year 1)) (day 2))"},
        {"date + user + timestamp", "(+ (+ date user) timestamp)"},
        {"extract(week from d)", "(weekofyear d)"},
        {"trim(leading 'x' from s)", "(ltrim s x)"},
        {"case a when 1 then 2 end", "(switch a 1 2 null)"},
        {"cast(a as map<string, array<dec(5,1)>>)", "(map<string,array<decimal(5,1)>> a)"},
        {"'it''s' \"\\t\\u00e9\\101\\q\\%\\uD83D\\uDE00\"", "its\t\u00e9Aq\\%\U0001F600"},
        {"'--' /* a\nb */ -- c\r\n || '/*'", "(concat -- /*)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(SkepArena) arena = skep_arena_new();
        g_autoptr(GString) out = g_string_new(NULL);
        const SkepAstQuery *query =
            skep_parse_query(arena, skep_arena_printf(arena, "select %s", cases[i][0]), NULL);
        if (query)
            print_expr(out, query->select.items[0].expr);
        if (!holds(g_str_equal(out->str, cases[i][1])))
            g_printerr("%s gave %s\n", cases[i][0], out->str);
    }
}

static void check_failure(const char *text, int code, SkepPos pos) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GError) error = NULL;
    skep_parse(arena, text, &error);
    SkepPos found = error ? skep_error_pos(error) : SKEP_NO_POS;
    bool is_placed = !pos.line || (found.line == pos.line && found.column == pos.column);
    if (!holds(error && error->code == code && is_placed))
        g_printerr("%.80s gave %u:%u %s\n", text, found.line, found.column,
                   error ? error->message : "no error");
}

static void test_errors(void) {
    check_failure("", SKEP_ERROR_SYNTAX, (SkepPos){1, 0});
    check_failure("select 1 from", SKEP_ERROR_SYNTAX, (SkepPos){1, 13});
    check_failure("select '\u00e9',\r\n  '\u00e9' +, 2", SKEP_ERROR_SYNTAX, (SkepPos){2, 7});
    check_failure("select 'open", SKEP_ERROR_SYNTAX, (SkepPos){1, 7});
    check_failure("select 1 /* open", SKEP_ERROR_SYNTAX, (SkepPos){1, 9});
    check_failure("select 1; select 2", SKEP_ERROR_SYNTAX, (SkepPos){1, 10});
    check_failure("create table t (a int) location 'a\\0b'", SKEP_ERROR_SYNTAX, (SkepPos){1, 32});
    check_failure("create table t (a decimal(39))", SKEP_ERROR_SEMANTIC, (SkepPos){1, 26});
    check_failure("select sum(a) over (rows between 1 following and 1 preceding)", SKEP_ERROR_SEMANTIC,
                  (SkepPos){1, 20});
    check_failure("add archive /it's/a.tar", SKEP_ERROR_UNSUPPORTED, (SkepPos){1, 0});
}

static char *repeated(const char *head, const char *opening, const char *middle, const char *closing, int n) {
    GString *text = g_string_new(head);
    for (int i = 0; i < n; i++)
        g_string_append(text, opening);
    g_string_append(text, middle);
    for (int i = 0; i < n; i++)
        g_string_append(text, closing);
    return g_string_free(text, false);
}

static void test_limits(void) {
    static const char *const deep[][4] = {
        {"select ", "(", "1", ")"},
        {"select ", "- ", "1", ""},
        {"select ", "not ", "a", ""},
        {"select ", "case when a then ", "1", " end"},
        {"select ", "a[", "1", "]"},
        {"select ", "1 + ", "1", ""},
        {"select ", "a.", "a", ""},
        {"select 1 from ", "t, ", "t", ""},
        {"", "select 1 except ", "select 1", ""},
        {"select cast(1 as ", "array<", "int", ">"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(deep); i++) {
        g_autofree char *text = repeated(deep[i][0], deep[i][1], deep[i][2], deep[i][3], 100000);
        check_failure(text, SKEP_ERROR_LIMIT, SKEP_NO_POS);
    }
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autofree char *terms = repeated("select ", "a = 1 or ", "b", "", 50000);
    const SkepAstQuery *query = skep_parse_query(arena, terms, NULL);
    CU_ASSERT(query && query->select.items[0].expr->args.n == 50001);
    g_autofree char *branches = repeated("", "select 1 union all ", "select 1", "", 10000);
    query = skep_parse_query(arena, branches, NULL);
    CU_ASSERT(query && query->n_operands == 10001);
}

static void test_statements(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepStatement *statement = skep_parse(arena, "\xEF\xBB\xBF-- why\r\nSET a.b='x--y\" -- c;", NULL);
    CU_ASSERT(statement && statement->kind == SKEP_STATEMENT_SET &&
              g_str_equal(statement->text, "a.b='x--y\" -- c"));
    statement = skep_parse(arena, "create view Db.V as  select /* c */ 1 ; -- end", NULL);
    CU_ASSERT(statement && g_str_equal(statement->text, "select /* c */ 1") &&
              g_str_equal(statement->table.name.text, "v") &&
              g_str_equal(statement->table.database.spelling, "Db"));
    statement = skep_parse(arena,
                           "with a as (select 1), b as (select * from a) insert into t select /*+ MAPJOIN(A, "
                           "`b`) */ * from a, b, d.b",
                           NULL);
    CU_ASSERT(statement && statement->query->ctes[0].n_mentions == 2 &&
              statement->query->ctes[1].n_mentions == 1 &&
              g_str_equal(statement->query->select.map_joins.items[0].text, "a"));
}

static const char *const valid[] = {
    "with c ( x ) as ( select 1 ) select distinct a , t . * , count ( distinct b ) n , - 1.5e3 , 'x' , date "
    "'2020-01-01' + interval ( 1 ) day "
    "from t join ( select * from c ) u using ( a ) left semi join v on a <=> b where a not in ( 1 , 2 ) and "
    "exists ( values ( 1 ) ) "
    "group by a , b grouping sets ( ( ) , ( a , b ) ) having case when a then 1 else cast ( b as char ( 2 ) "
    ") end like any ( 'a' ) "
    "union all ( select trim ( both from a ) , extract ( day from b ) , _utf8 0x41 ) order by 1 desc nulls "
    "last limit 1 , 2",
    "explain analyze from t insert overwrite table d . u partition ( a = 1 , b ) if not exists select /*+ "
    "mapjoin(t) */ a distribute by a sort by b",
    "create external table if not exists t ( a struct < b : map < int , string > > comment 'c' , primary key "
    "( a ) disable ) partitioned by ( p date ) "
    "clustered by ( a ) sorted by ( a desc ) into 4 buckets row format delimited fields terminated by '\\0' "
    "stored as orc location 'x' tblproperties ( 'a' = 'b' )",
    "select lag ( a ) ignore nulls over ( w rows between 1 preceding and unbounded following ) , f ( 1 ) "
    "within group ( order by a ) from t "
    "tablesample ( bucket 1 out of 2 on a ) lateral view outer explode ( a ) x as b , c , lateral table ( "
    "values ( 1 , 2 ) ) y ( d , e ) "
    "window w as ( partition by a order by b desc ) qualify 1",
    "from ( map a , b row format delimited using 'cat' as ( k int , v ) from t cluster by k ) m select "
    "transform ( * ) using 'cat' as x , y",
    "create or replace view v ( a comment 'x' ) as select 1",
    "alter table t drop if exists partition ( a < 1 ) , partition ( b = 'x' ) purge",
    "load data local inpath 'x' overwrite into table t partition ( a = 1 )",
    "analyze table t compute statistics for columns a , b",
    "describe function extended +",
    "show columns from t in d like 'x'",
};

/* Whatever is done to a statement, the parser gives a tree or a placed error, never both or neither. */
static void test_mutations(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (int round = 0; round < 30000; round++) {
        const char *original = valid[round % G_N_ELEMENTS(valid)];
        g_autoptr(GString) text = g_string_new(original);
        int n_edits = round < (int)G_N_ELEMENTS(valid) ? 0 : g_rand_int_range(random, 1, 4);
        for (int i = 0; i < n_edits && text->len; i++) {
            int at = g_rand_int_range(random, 0, (int)text->len), length = g_rand_int_range(random, 1, 20);
            const char *donor = valid[g_rand_int_range(random, 0, 3)];
            const char *piece = strchr(donor + g_rand_int_range(random, 0, (int)strlen(donor) - 40), ' ');
            switch (g_rand_int_range(random, 0, 4)) {
            case 0:
                g_string_erase(text, at, MIN(length, (int)text->len - at));
                break;
            case 1:
                g_string_insert_len(text, at, piece, length);
                break;
            case 2:
                text->str[at] = (char)g_rand_int_range(random, 1, 256);
                break;
            default:
                g_string_truncate(text, (size_t)at);
            }
        }
        g_autofree char *exact = g_strdup(text->str); /* so that a sanitizer sees any read past the end */
        g_autoptr(GError) error = NULL;
        const SkepStatement *statement = skep_parse(arena, exact, &error);
        if (!holds(statement ? !error
                             : n_edits && error && skep_error_pos(error).line &&
                                   g_utf8_validate(error->message, -1, NULL)))
            g_printerr("%s: %s\n", exact, error ? error->message : "");
        skep_arena_reset(arena);
    }
}

SKEP_UNIT_MAIN(SKEP_TEST(test_expressions), SKEP_TEST(test_errors), SKEP_TEST(test_limits),
               SKEP_TEST(test_statements), SKEP_TEST(test_mutations))
