file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(solar STATIC ${sources})
target_link_libraries(solar PUBLIC einsum)
