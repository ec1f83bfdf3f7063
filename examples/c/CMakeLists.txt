# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_GPUWHY_IS && cmake --build build && build/steps
cmake_minimum_required(VERSION 3.15)
project(steps C)

find_package(gpuwhy REQUIRED)
add_executable(steps steps.c)
target_link_libraries(steps PRIVATE gpuwhy::gpuwhy)
