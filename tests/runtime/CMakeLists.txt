sol_add_tests(runtime)

if(SOL_HAS_CUDA)
  # The timer finds CUPTI by name, so in a program linked with this library it takes this one.
  file(STRINGS ${SOL_CUDA_INCLUDE}/cuda.h version REGEX "^#define CUDA_VERSION [0-9]+")
  string(REGEX REPLACE "[^0-9]*([0-9]+)[0-9][0-9][0-9]" "\\1" major "${version}")
  add_library(mock_cupti SHARED cupti/mock/library.c)
  set_target_properties(mock_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION ${major})
  target_include_directories(mock_cupti SYSTEM PRIVATE ${SOL_CUDA_INCLUDE} ${SOL_CUPTI_INCLUDE})
  target_include_directories(mock_cupti PRIVATE ${PROJECT_SOURCE_DIR})
  add_subdirectory(cupti)
endif()
