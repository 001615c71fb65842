/* The clauses of CREATE TABLE that ALTER TABLE has too. */
#pragma once

#include "planner/parser/grammar.h"

/* Of `column`, or with NULL of the table. */
SkepAstConstraint skep_grammar_constraint(SkepParser *parser, const SkepName *column);
/* After SKEWED BY. */
SkepAstSkew skep_grammar_skew(SkepParser *parser);
/* A constant, or several in parentheses. */
struct SkepAstSkewedValue skep_grammar_skewed_value(SkepParser *parser);
/* What follows the word PARTITION. */
SkepAstPartition skep_grammar_partition_keys(SkepParser *parser, bool allows_ranges);
