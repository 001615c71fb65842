# The metastore's DDL, as lists of bytes to include in an array.
foreach(schema schema_hive schema_skep)
  set(source ${PROJECT_SOURCE_DIR}/storage/metastore/${schema}.sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${schema}.inc CONTENT "${bytes}0\n")
endforeach()
