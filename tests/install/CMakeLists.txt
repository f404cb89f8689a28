foreach(name moved_tree completions parquet)
  add_test(NAME install_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${PROJECT_BINARY_DIR}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(install_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
