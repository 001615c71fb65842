# The metastore's DDL, as lists of bytes to include in an array.
foreach(schema schema_hive schema_skep)
  set(source ${PROJECT_SOURCE_DIR}/storage/metastore/${schema}.sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${schema}.inc CONTENT "${bytes}0\n")
endforeach()

# The C bindings of ORC's metadata.
find_program(PROTOBUF_C_COMPILER protoc-c REQUIRED)
set(orc_folder ${PROJECT_SOURCE_DIR}/storage/formats/orc)
set(orc_bindings ${PROJECT_BINARY_DIR}/generated/orc.pb-c.c ${PROJECT_BINARY_DIR}/generated/orc.pb-c.h)
add_custom_command(
  OUTPUT ${orc_bindings}
  COMMAND ${PROTOBUF_C_COMPILER} --proto_path=${orc_folder} --c_out=${PROJECT_BINARY_DIR}/generated orc.proto
  DEPENDS ${orc_folder}/orc.proto
  COMMENT "Generating the ORC bindings")
target_sources(skep_storage PRIVATE ${orc_bindings})
