# add_layer(NAME <arguments of target_link_libraries>) makes the library gpuwhy_NAME of src/NAME.
#
# src/ is on nobody's include path. Each layer exports a folder that holds one link, to its own
# sources, so an include from a layer that is not a declared dependency fails to compile.
function(add_layer name)
  export_folder(${name} include_dir)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)

  add_library(gpuwhy_${name} STATIC ${sources})
  target_include_directories(gpuwhy_${name} PUBLIC ${include_dir})
  target_link_libraries(gpuwhy_${name} ${ARGN})
  if(name STREQUAL base)
    target_precompile_headers(gpuwhy_base PRIVATE ${COMMON_HEADERS})
  else()
    target_precompile_headers(gpuwhy_${name} REUSE_FROM gpuwhy_base)
  endif()
endfunction()

function(export_folder name result)
  set(folder ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${folder}/${name} SYMBOLIC)
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# Parsing these is a quarter of the build. ./dev lint does without, and so finds a missing include.
set(COMMON_HEADERS <algorithm> <chrono> <cmath> <functional> <map> <memory> <optional> <set> <span>
    <string> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h> <tl/expected.hpp>)
