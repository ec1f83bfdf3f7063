# libgpuwhy, which runs inside users' programs. Like the injected library, it carries its own C++
# runtime, and takes from the layers only what their headers define.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gpuwhy_library SHARED ${sources})
compile_by_folder(gpuwhy_library 10 ${sources})
export_folder(library include_dir)
target_include_directories(gpuwhy_library
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${include_dir} ${PROJECT_BINARY_DIR}/layers/base ${PROJECT_BINARY_DIR}/layers/model)
target_link_libraries(gpuwhy_library PRIVATE fmt::fmt-header-only tl::expected Threads::Threads
                      ${CMAKE_DL_LIBS})
target_compile_definitions(gpuwhy_library PRIVATE GPUWHY_VERSION="${PROJECT_VERSION}")
set_target_properties(gpuwhy_library PROPERTIES OUTPUT_NAME gpuwhy EXPORT_NAME gpuwhy SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
make_guest(gpuwhy_library ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
