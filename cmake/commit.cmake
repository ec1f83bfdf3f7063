# Writes the checkout's commit into the header OUTPUT, which is touched only if that has changed.
execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
# An unpacked archive may lie inside some other repository.
if(commit STREQUAL "" OR NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/.git)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define GPUWHY_COMMIT \"${commit}\"\n")
