file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(einsum STATIC ${sources})
target_include_directories(einsum PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(einsum PUBLIC PkgConfig::CJSON PkgConfig::GMP m)
