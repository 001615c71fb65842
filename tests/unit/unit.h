/* The main() of a CUnit program: SKEP_UNIT_MAIN(SKEP_TEST(first), SKEP_TEST(second)). */
#pragma once

#include <CUnit/Basic.h>

#define SKEP_TEST(function)                                                                                  \
    { #function, function }

#define SKEP_UNIT_MAIN(...)                                                                                  \
    int main(void) {                                                                                         \
        CU_TestInfo tests[] = {__VA_ARGS__, CU_TEST_INFO_NULL};                                              \
        CU_SuiteInfo suites[] = {{.pName = __FILE_NAME__, .pTests = tests}, CU_SUITE_INFO_NULL};             \
        if (CU_initialize_registry() != CUE_SUCCESS || CU_register_suites(suites) != CUE_SUCCESS)            \
            return 2;                                                                                        \
        CU_basic_run_tests();                                                                                \
        unsigned n_failures = CU_get_number_of_failures();                                                   \
        CU_cleanup_registry();                                                                               \
        return n_failures != 0;                                                                              \
    }
