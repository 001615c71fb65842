# The shell is part of the program, and only it needs libedit.
pkg_check_modules(LINE_EDITOR REQUIRED IMPORTED_TARGET libedit)
file(GLOB shell_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(skep_shell STATIC ${shell_sources})
target_link_libraries(skep_shell PUBLIC skep_client PRIVATE PkgConfig::LINE_EDITOR)
