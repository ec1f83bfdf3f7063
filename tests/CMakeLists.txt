find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(fakes)
add_subdirectory(fuzz)

add_library(test_support STATIC support/process.cpp support/fake_machine.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC gpuwhy_base nlohmann_json::nlohmann_json)
target_compile_definitions(test_support PUBLIC
                           GPUWHY_PROGRAM="$<TARGET_FILE:gpuwhy>"
                           FAKES_DIR="${CMAKE_CURRENT_BINARY_DIR}/fakes"
                           SERVERS_DIR="${PROJECT_SOURCE_DIR}/build/servers"
                           PROJECT_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(test_support gpuwhy fakes)

file(GLOB test_sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(gpuwhy_tests ${test_sources} support/answer.cpp support/corpus.cpp
               support/captured_gpus.cpp support/expected_summaries.cpp support/made_trace.cpp
               support/made_counters.cpp support/wired_machine.cpp)
compile_by_folder(gpuwhy_tests 5 ${test_sources})
target_link_libraries(gpuwhy_tests PRIVATE gpuwhy_commands gpuwhy_library test_support fuzz_targets GTest::gmock
                      GTest::gtest_main nvidia_headers SQLite3::SQLite3 zstd::libzstd_shared)
add_dependencies(gpuwhy_tests gpu_check_folder)
target_compile_definitions(gpuwhy_tests PRIVATE GPU_CHECK_DIR="${GPU_CHECK_DIR}"
                           KERNEL_RESOURCES="${KERNEL_RESOURCES}" TOOLCHAIN_DIR="${TOOLCHAIN_DIR}")
if(NOT GPUWHY_SANITIZE)
  target_compile_definitions(gpuwhy_tests PRIVATE RACE_CHECK_DIR="${CMAKE_CURRENT_BINARY_DIR}/fakes/races")
endif()
# Tests spend their time waiting, so they are built for a quick build.
target_compile_options(gpuwhy_tests PRIVATE -O0)
target_precompile_headers(gpuwhy_tests PRIVATE ${COMMON_HEADERS} <gmock/gmock.h> <nlohmann/json.hpp>)
target_compile_options(test_support PRIVATE -O0)
gtest_discover_tests(gpuwhy_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                     TEST_FILTER -BenchScaling.* PROPERTIES TIMEOUT 300)
# These see when threads start, and so need the cores to themselves.
gtest_discover_tests(gpuwhy_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                     TEST_FILTER BenchScaling.* PROPERTIES TIMEOUT 300 RUN_SERIAL ON)

# The wheel as users get it, which ./dev test installs. Python cannot load a sanitized library.
if(NOT GPUWHY_SANITIZE)
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file IN LISTS python_tests)
    cmake_path(GET file STEM name)
    add_test(NAME Python.${name} COMMAND ${PROJECT_BINARY_DIR}/python/bin/python -B -m pytest -q -rs ${file})
    set_tests_properties(Python.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
                         "FAKES_DIR=${CMAKE_CURRENT_BINARY_DIR}/fakes;TOOLCHAIN_DIR=${TOOLCHAIN_DIR}")
  endforeach()
endif()
