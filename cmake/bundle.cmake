# Installs the program with the libraries that it needs. They go into lib/gpuwhy, where no other
# program of the prefix finds them.
cmake_policy(VERSION 3.28)
set(prefix $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
file(MAKE_DIRECTORY ${prefix}/bin ${prefix}/lib/gpuwhy)

# RPATH and not RUNPATH, so that the machine's LD_LIBRARY_PATH cannot swap these libraries. Each
# file is renamed into place, since the old one may be running.
function(add_binary from to rpath)
  execute_process(COMMAND ${STRIP} -o ${to}.new ${from} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PATCHELF} --force-rpath --set-rpath ${rpath} ${to}.new
                  COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${to}.new ${to})
endfunction()

# Everything but the C library, which every machine has.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${PROGRAM} RESOLVED_DEPENDENCIES_VAR libraries
     DIRECTORIES ${TOOLCHAIN}/lib
     PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread)\\.so)")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  add_binary(${library} ${prefix}/lib/gpuwhy/${name} $ORIGIN)
endforeach()
add_binary(${PROGRAM} ${prefix}/bin/gpuwhy $ORIGIN/../lib/gpuwhy)
