# Generates the C bindings of cli_service.thrift, and mends them with generate.cmake.
find_program(THRIFT_COMPILER thrift REQUIRED)
set(thrift_folder ${PROJECT_BINARY_DIR}/generated)
set(thrift_sources ${thrift_folder}/hs_cli.c ${thrift_folder}/hs_cli_service_types.c)
add_custom_command(
  OUTPUT ${thrift_sources} ${thrift_folder}/hs_cli.h ${thrift_folder}/hs_cli_service_types.h
  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${THRIFT_COMPILER} -DFOLDER=${thrift_folder}
          -P ${CMAKE_CURRENT_LIST_DIR}/generate.cmake
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/cli_service.thrift ${CMAKE_CURRENT_LIST_DIR}/generate.cmake
  COMMENT "Generating the Thrift bindings")
target_sources(skep_thrift PRIVATE ${thrift_sources})
# The code is long and takes a few microseconds a call, so it is compiled for the build's speed.
set_source_files_properties(${thrift_sources} PROPERTIES COMPILE_OPTIONS "-Og;-Wno-cast-function-type")
