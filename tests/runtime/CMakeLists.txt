sol_add_tests(runtime)
# It is a judge itself, which finds the worker's library in ../lib.
set_target_properties(runtime_library PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(runtime_library solworker)

if(SOL_HAS_CUDA)
  add_subdirectory(mock_gpu)
endif()

add_executable(rule_batch EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/bench/rule_batch.c)
target_link_libraries(rule_batch PRIVATE runtime)
set_target_properties(rule_batch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(rule_batch solworker)
