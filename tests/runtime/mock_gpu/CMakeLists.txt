# Stand-ins for NVIDIA's libraries. solrun finds those by name, so it takes these in a program that
# is linked with them, or that has their folder on its library path.
function(add_mock name version)
  add_library(mock_${name} SHARED libraries/${name}.c)
  set_target_properties(mock_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_include_directories(mock_${name} SYSTEM PRIVATE ${SOL_CUDA_INCLUDE} ${SOL_CUPTI_INCLUDE})
  target_include_directories(mock_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(mock_${name} PRIVATE m)
endfunction()

file(STRINGS ${SOL_CUDA_INCLUDE}/cuda.h version REGEX "^#define CUDA_VERSION [0-9]+")
string(REGEX REPLACE "[^0-9]*([0-9]+)[0-9][0-9][0-9]" "\\1" major "${version}")
add_mock(cupti ${major})
add_mock(cuda 1)
add_mock(nvidia-ml 1)

sol_add_tests(runtime_test_helpers mock_cupti)
add_dependencies(mock_gpu_solrun mock_cuda mock_nvidia-ml)
target_compile_definitions(mock_gpu_solrun PRIVATE MOCK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
