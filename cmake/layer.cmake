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
  compile_by_folder(gpuwhy_${name} 9 ${sources})
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    return()
  elseif(name STREQUAL base)
    target_precompile_headers(gpuwhy_base PRIVATE ${COMMON_HEADERS})
  else()
    target_precompile_headers(gpuwhy_${name} REUSE_FROM gpuwhy_base)
  endif()
endfunction()

# Compiles the sources of each folder together, at most `most` at a time. They instantiate the same
# templates, which is most of the work; the limit keeps the rebuild after a change short.
function(compile_by_folder target most)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GPUWHY_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(LENGTH seen_in_${folder} count)
    list(APPEND seen_in_${folder} ${source})
    math(EXPR part "${count} / ${most}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
endfunction()

function(export_folder name result)
  set(folder ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${folder}/${name} SYMBOLIC)
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# Not <chrono>: it brings <format>, whose templates every file would then instantiate.
set(COMMON_HEADERS <algorithm> <cmath> <functional> <map> <memory> <optional> <set> <span>
    <string> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h> <tl/expected.hpp>)
