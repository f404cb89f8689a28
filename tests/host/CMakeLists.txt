sol_add_tests(runtime_test_helpers)

# The stand-in for NVML needs nothing of CUDA, so these tests have a copy of their own.
add_library(host_mock_nvml SHARED ../runtime/mock_gpu/libraries/nvidia-ml.c)
set_target_properties(host_mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_include_directories(host_mock_nvml PRIVATE ${PROJECT_SOURCE_DIR})
add_dependencies(host_clocks host_mock_nvml solrun)
target_compile_definitions(host_clocks PRIVATE MOCK_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(host_run solrun)
add_dependencies(host_python solrun)
