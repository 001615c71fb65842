# libskepodbc.so. It is never unloaded, because the GObject types that it registers cannot be.
pkg_check_modules(ODBCINST REQUIRED IMPORTED_TARGET odbcinst)
file(GLOB odbc_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(skepodbc MODULE ${odbc_sources})
target_compile_options(skepodbc PRIVATE -fno-semantic-interposition)
target_link_libraries(skepodbc PRIVATE skep_client PkgConfig::ODBCINST)
target_link_options(skepodbc PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map,-Bsymbolic,--as-needed,--gc-sections,-z,nodelete,-z,defs)
