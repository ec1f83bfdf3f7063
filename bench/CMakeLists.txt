file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpuwhy_bench ${bench_sources})
compile_by_folder(gpuwhy_bench 10 ${bench_sources})
target_link_libraries(gpuwhy_bench PRIVATE test_support)
target_compile_definitions(gpuwhy_bench PRIVATE TOOLCHAIN_DIR="${TOOLCHAIN_DIR}"
                           PYTHON_DIR="${PROJECT_BINARY_DIR}/python/bin"
                           KEPT_DIR="${CMAKE_CURRENT_BINARY_DIR}/kept")
