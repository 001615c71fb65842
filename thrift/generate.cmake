# Runs the Thrift compiler, then mends the defects of what its c_glib generator emits.
# Usage: cmake -DCOMPILER=thrift -DFOLDER=output -P generate.cmake
file(MAKE_DIRECTORY ${FOLDER})
execute_process(
  COMMAND ${COMPILER} -nowarn --gen c_glib -out ${FOLDER} ${CMAKE_CURRENT_LIST_DIR}/cli_service.thrift
  COMMAND_ERROR_IS_FATAL ANY)

function(mend file pattern replacement)
  file(READ ${FOLDER}/${file} before)
  string(REGEX REPLACE "${pattern}" "${replacement}" after "${before}")
  if(after STREQUAL before)
    file(REMOVE ${FOLDER}/${file})
    message(FATAL_ERROR "Nothing in ${file} matches '${pattern}': the Thrift generator has changed")
  endif()
  file(WRITE ${FOLDER}/${file} "${after}")
endfunction()

# Finalizers do not call GObject's, so every object leaks. That one frees only its own data and may go first.
mend(hs_cli_service_types.c "THRIFT_UNUSED_VAR \\(tobject\\);"
     "(void) tobject; G_OBJECT_CLASS (g_type_class_peek (THRIFT_TYPE_STRUCT))->finalize (object);")

# A binary field that is sent twice has its first GByteArray passed to g_free().
mend(hs_cli_service_types.c "g_free\\((this_object->[a-z_]+)\\);([^(]*\\(\\(ret = thrift_protocol_read_binary)"
     "g_byte_array_unref (\\1);\\2")

# A map's key leaks if the message ends before its value.
mend(hs_cli_service_types.c "(read_string \\(protocol, &(key[0-9]+),[^&]*&val[0-9]+, error\\)\\) < 0\\))[ \n]*return -1;"
     "\\1 { g_free (\\2); return -1; }")
mend(hs_cli_service_types.c "(read_string \\(protocol, &(key[0-9]+),[^&]*THRIFT_STRUCT \\(val[0-9]+\\), protocol, error\\)\\) < 0\\)[ \n]*{)"
     "\\1 g_free (\\2);")

# So does a list inside a list, if the message ends in it.
mend(hs_cli_service_types.c "GPtrArray \\* (_elem[0-9]+ = g_ptr_array_new)" "g_autoptr (GPtrArray) \\1")
mend(hs_cli_service_types.c "(g_ptr_array_add \\(this_object->rows, )(_elem[0-9]+)" "\\1g_steal_pointer (&\\2)")

# Two threads that first use a type at the same time both register it.
foreach(file hs_cli.c hs_cli_service_types.c)
  mend(${file} "if \\(type == 0\\)" "if (g_once_init_enter (&type))")
  mend(${file} "type = (g_type_register_static [^;]*);" "g_once_init_leave (&type, \\1);")
endforeach()
