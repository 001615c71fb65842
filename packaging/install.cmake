# `cmake --install` and `cpack`. Every path is below the prefix, but for the package's /etc/skep.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME skep)

install(TARGETS skep DESTINATION bin)
install(TARGETS skepodbc DESTINATION lib/skep)
install(FILES exec/extension/skep_function.h DESTINATION include)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/skep)
install(DIRECTORY docs DESTINATION share/doc/skep)
install(FILES packaging/debian/copyright DESTINATION share/doc/skep)

# A package is signed with the author and the time of its last commit, so that a rebuild gives the same notices.
execute_process(COMMAND git log -1 "--format=%an <%ae>;%aD" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  string(TIMESTAMP commit "root <root@localhost>;%a, %d %b %Y %H:%M:%S +0000" UTC)
endif()
list(POP_BACK commit commit_date)

install(CODE "
  set(PROGRAM [[$<TARGET_FILE:skep>]])
  set(VERSION ${PROJECT_VERSION})
  set(MAINTAINER [[${commit}]])
  set(DATE [[${commit_date}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/generate.cmake]])" ALL_COMPONENTS)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} skep skep / ${PROJECT_BINARY_DIR} skep debian /)
set(CPACK_PACKAGE_CONTACT "${commit}" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "SQL warehouse server that speaks HiveServer2's protocol")
set(CPACK_PACKAGE_DESCRIPTION [[
skep runs HiveQL over Parquet, ORC, Avro and text files, for beeline, JDBC,
ODBC and pyhive clients. It uses an embedded metastore or that of Apache Hive,
and needs no JVM. The package has the server, a shell and an ODBC driver.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, odbcinst, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/debian/)
include(CPack)
