/* Estimates of rows and of distinct values. They steer plans, and no answer depends on them. */
#pragma once

#include "planner/optimizer/rewrite.h"

/* What is believed of a column, at the node that makes it. */
typedef struct {
    double domain;       /* its distinct values, before any filter but those on this column alone */
    double least_domain; /* lower, if a sample showed too few repeats to tell */
    double distinct;     /* after the filters of its scan */
    double null_fraction;
    double bytes;
    bool has_range;
    double min, max;            /* as held: a DECIMAL unscaled */
    double mean;                /* of a sum or count of positive values; otherwise 0 */
    double table_rows;          /* of the table that it comes from, unfiltered */
    const SkepPlan *source;     /* the scan or union that it comes from, if a join filter can get there */
    bool is_narrowed;           /* a filter on it alone has made `domain` smaller */
    const SkepExpr *definition; /* of a computed column, over columns that are not; may be NULL */
    const SkepVector *sample;
    double sampled_share;    /* of its values, if they lie together and so most are missed; otherwise 0 */
    const uint64_t *passing; /* the sample's rows that pass the scan's filters; NULL for all */
} SkepProfile;

void skep_set_profile(SkepOptimizer *optimizer, SkepColumnId column, SkepProfile profile);
SkepProfile skep_profile_of(const SkepOptimizer *optimizer, const SkepExpr *expr);
/* For values of which nothing is known but their type and number. */
SkepProfile skep_profile_guess(const SkepType *type, double n_values);
/* False for a type whose values are not numbers underneath. */
bool skep_value_to_double(const SkepType *type, const SkepValue *value, double *out);

/* The distinct values left when `n_rows` rows with `distinct` values are cut to `n_kept` at random. */
double skep_thin_distinct(double distinct, double n_rows, double n_kept);
double skep_estimate_distinct(const SkepOptimizer *optimizer, const SkepPlan *node, const SkepExpr *expr);
double skep_estimate_groups(SkepOptimizer *optimizer, const SkepPlan *input, SkepExprList keys);
/* The share of rows for which it is true. */
double skep_estimate_selectivity(const SkepOptimizer *optimizer, const SkepExpr *expr);

/* One of several expressions that a join requires to be equal. */
typedef struct {
    SkepProfile profile; /* in */
    double inside;       /* out: the share of its rows that lie in the range common to all */
    double domain;       /* out: its values in that range */
} SkepKeyEstimate;

/* Of the combinations of one row for each, a share of prod(inside) * min(domain) / prod(domain) match. */
void skep_estimate_keys(uint32_t n_keys, SkepKeyEstimate *keys);
/* The values of a key of several columns are not all their combinations: no more than the smaller table has.
 */
double skep_composite_domain(double product_of_domains, double largest_domain, double smaller_table_rows);
/* The rows that a join gives for each row of its left side. */
double skep_estimate_fanout(const SkepOptimizer *optimizer, const SkepPlan *join);

/* Sets the rows of a node other than a scan, and the profiles of its new columns, from its children's. */
void skep_estimate_node(SkepOptimizer *optimizer, SkepPlan *node);
double skep_estimate_row_bytes(const SkepOptimizer *optimizer, const SkepPlan *node);
double skep_column_bytes(const SkepOptimizer *optimizer, SkepColumnId column);
