sol_add_tests(runtime)

if(SOL_HAS_CUDA)
  add_subdirectory(mock_gpu)
endif()
