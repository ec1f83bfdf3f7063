cmake_minimum_required(VERSION 3.28)
project(gpuwhy VERSION 0.1.0 LANGUAGES CXX)

option(GPUWHY_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(GPUWHY_FUZZ "The same for libFuzzer, with Clang" OFF)
option(GPUWHY_UNITY "Compile the files of a folder together" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Designated initialisers leave out the members that keep their defaults.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
if(GPUWHY_SANITIZE OR GPUWHY_FUZZ)
  add_compile_options(-g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      "$<IF:$<BOOL:${GPUWHY_FUZZ}>,-O1;-fsanitize=fuzzer-no-link;-Wno-error,-O0>")
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-O2)
endif()
# RPATH and not RUNPATH, so that a cluster's LD_LIBRARY_PATH cannot swap our libraries.
add_link_options(LINKER:--as-needed LINKER:--disable-new-dtags)

find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(ftxui REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(zstd REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_program(PATCHELF patchelf REQUIRED)

# Only NVIDIA's headers are used at build time. Its libraries are loaded at run time.
find_path(NVML_INCLUDE_DIR nvml.h REQUIRED)
find_path(CUDA_INCLUDE_DIR cuda.h REQUIRED)
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${NVML_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
# Older drivers have only the functions that the header now calls deprecated.
target_compile_options(nvidia_headers INTERFACE -Wno-deprecated-declarations)
target_compile_definitions(nvidia_headers INTERFACE NVML_NO_UNVERSIONED_FUNC_DEFS)

list(GET CMAKE_PREFIX_PATH 0 TOOLCHAIN_DIR)

include(cmake/kernels.cmake)
include(cmake/guest.cmake)
include(cmake/layer.cmake)
add_layer(base PUBLIC fmt::fmt tl::expected Threads::Threads PRIVATE FastFloat::fast_float)
add_layer(model PUBLIC gpuwhy_base)
add_layer(formats PUBLIC gpuwhy_model
          PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml simdjson::simdjson SQLite3::SQLite3
                  zstd::libzstd_shared ${ISAL_LIBRARY})
add_layer(sources PUBLIC gpuwhy_model
          PRIVATE gpuwhy_formats nvidia_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_layer(workloads PUBLIC gpuwhy_model PRIVATE gpuwhy_sources nvidia_headers)
add_layer(diagnose PUBLIC gpuwhy_model PRIVATE nvidia_headers)
add_layer(present PUBLIC gpuwhy_model
          PRIVATE ftxui::dom nlohmann_json::nlohmann_json pugixml::pugixml)
add_layer(commands PUBLIC gpuwhy_formats gpuwhy_sources gpuwhy_diagnose gpuwhy_present gpuwhy_workloads
          PRIVATE CLI11::CLI11)
set_source_files_properties(src/commands/command_line.cpp PROPERTIES COMPILE_OPTIONS -O1
                            SKIP_PRECOMPILE_HEADERS ON)

file(GLOB page_files src/present/page/*.html src/present/page/*.css src/present/page/*.js)
set_source_files_properties(src/present/page/page.cpp PROPERTIES COMPILE_DEFINITIONS
                            GPUWHY_PAGE_DIR="${PROJECT_SOURCE_DIR}/src/present/page"
                            OBJECT_DEPENDS "${page_files}")

add_executable(gpuwhy src/main.cpp)
set(stamp_commit ${CMAKE_COMMAND} -DOUTPUT=${PROJECT_BINARY_DIR}/stamp/commit.h -P cmake/commit.cmake)
execute_process(COMMAND ${stamp_commit} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})  # For the linter.
add_custom_target(commit COMMAND ${stamp_commit} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  BYPRODUCTS stamp/commit.h COMMENT "Looking up the commit")
add_dependencies(gpuwhy commit)
target_include_directories(gpuwhy PRIVATE ${PROJECT_BINARY_DIR}/stamp)
target_compile_definitions(gpuwhy PRIVATE GPUWHY_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpuwhy PRIVATE gpuwhy_commands)
set_target_properties(gpuwhy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_subdirectory(src/inject)
add_subdirectory(src/library)
add_dependencies(gpuwhy gpuwhy_inject gpuwhy_library)
include(cmake/install.cmake)

add_subdirectory(gpu-check ${PROJECT_BINARY_DIR}/gpu-check-rules)

enable_testing()
add_subdirectory(tests)
add_subdirectory(bench)
