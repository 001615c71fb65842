cmake_minimum_required(VERSION 3.25)
project(skep VERSION 0.1.0 LANGUAGES C)

set(SKEP_SANITIZE OFF CACHE STRING
  "ON for ASan and UBSan; FUZZ for those and the fuzz targets, with Clang; THREAD for TSan")

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE SKEP_VERSION="${PROJECT_VERSION}")
# Contraction is off so that every instruction set rounds floating point alike.
add_compile_options(-O2 -g1 -Wall -Wextra -Werror -ffp-contract=off -fno-math-errno -fno-strict-aliasing)
if(SKEP_SANITIZE STREQUAL THREAD)
  add_compile_options(-O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(SKEP_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SKEP_SANITIZE STREQUAL FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__ -w)
endif()
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  gio-2.0>=2.68 gio-unix-2.0 jansson krb5-gssapi ldap libcrypto libcurl libssl libmariadb libpcre2-8 libxml-2.0 libxxhash sqlite3 thrift_c_glib
  libbrotlidec libdeflate libisal liblz4 liblzma libprotobuf-c libzstd snappy zlib)
link_libraries(PkgConfig::LIBRARIES bz2 http_parser lber m)

# Writes generated/OUTPUT, with a row for each file that matches: PREFIX and its name, its bytes, their number.
function(skep_embed output prefix pattern)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  set(rows "")
  foreach(path ${files})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    get_filename_component(file_name ${path} NAME)
    file(SIZE ${path} size)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    string(APPEND rows "{\"${prefix}${file_name}\", (const unsigned char[]){${bytes}}, ${size}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "${rows}")
endfunction()

# A floor is a folder built as one library, which links only the floors beneath it.
function(skep_floor name)
  cmake_parse_arguments(FLOOR "KERNELS;IN_DRIVER" "" "ON;WITHOUT" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  foreach(folder ${FLOOR_WITHOUT})
    list(FILTER sources EXCLUDE REGEX "/${name}/${folder}/[^/]*$")
  endforeach()
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  if(NOT sources)
    add_library(skep_${name} INTERFACE)
    target_link_libraries(skep_${name} INTERFACE ${FLOOR_ON})
    return()
  endif()
  add_library(skep_${name} STATIC ${sources})
  target_link_libraries(skep_${name} PUBLIC ${FLOOR_ON})
  if(FLOOR_KERNELS AND NOT SKEP_SANITIZE)
    target_compile_options(skep_${name} PRIVATE -O3) # GCC 12 leaves most loops scalar at -O2
  endif()
  if(FLOOR_IN_DRIVER) # fit for a shared library; hidden symbols keep the program's calls direct
    target_compile_options(skep_${name} PRIVATE -fPIC -fvisibility=hidden -fno-semantic-interposition)
  endif()
  include(${PROJECT_SOURCE_DIR}/${name}/floor.cmake OPTIONAL) # generated and embedded sources
endfunction()

skep_floor(common KERNELS IN_DRIVER)
skep_floor(conf IN_DRIVER ON skep_common)
skep_floor(thrift IN_DRIVER ON skep_conf)
skep_floor(client KERNELS IN_DRIVER ON skep_thrift WITHOUT odbc shell)
target_link_libraries(skep_client PUBLIC zookeeper_mt)
include(client/shell/shell.cmake)
include(client/odbc/driver.cmake)
skep_floor(jvm KERNELS ON skep_conf)
skep_floor(storage KERNELS ON skep_jvm)
skep_floor(exec KERNELS ON skep_storage)
skep_floor(planner ON skep_exec)
skep_floor(server ON skep_planner skep_shell)

if(EXISTS ${PROJECT_SOURCE_DIR}/server/main.c)
  add_executable(skep server/main.c)
  target_link_libraries(skep PRIVATE skep_server)
endif()

# Every build can compile this, for the linter's sake.
add_library(glib_order OBJECT EXCLUDE_FROM_ALL tests/sanitizers/glib_order.c)
if(SKEP_SANITIZE STREQUAL THREAD)
  target_link_libraries(skep PRIVATE glib_order)
endif()

# The tests build these as a user would. Every build can compile them, for the linter's sake.
add_library(native_functions OBJECT EXCLUDE_FROM_ALL docs/example_functions.c tests/functions/probes.c)
target_include_directories(native_functions PRIVATE exec/extension)

# tests/unit/FLOOR_topic.c is one CUnit program, linked with that floor.
enable_testing()
add_custom_target(unit_tests)
file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX MATCH "^[a-z]+" floor ${name})
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE skep_${floor} cunit)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_compile_definitions(planner_function_manual PRIVATE SKEP_DOCS="${PROJECT_SOURCE_DIR}/docs")

# tests/fuzz/TARGET.c is a libFuzzer target. Every build can compile them, for the linter's sake.
add_custom_target(fuzz_targets)
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE skep_server)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzz_targets fuzz_${name})
endforeach()

include(packaging/install.cmake)
