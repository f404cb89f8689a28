sol_add_tests(runtime)
# It is a judge itself, which finds the worker's library in ../lib.
set_target_properties(runtime_library PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(runtime_library solworker)

if(SOL_HAS_CUDA)
  add_subdirectory(mock_gpu)
endif()
