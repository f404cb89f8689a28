sol_add_tests(solar)

foreach(name capture shortcuts)
  add_test(NAME torch_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND sh -c "exec \"\${SOL_PYTHON:-python3}\" -B -m tests.torch.test_${name}")
  set_tests_properties(torch_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()

# The first programs, and later ones that have shown a fault.
set(generated_first "")
set(generated_found "--only 111 194 421 1116 119 3516 4063 4327 4606 6639 15795 16834 19521 19928 39116")
foreach(name first found)
  add_test(NAME torch_generated_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND sh -c "exec \"\${SOL_PYTHON:-python3}\" -B tests/torch/generated.py \"$0\" ${generated_${name}}"
                   $<TARGET_FILE:solarc>)
  set_tests_properties(torch_generated_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "SOL_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endforeach()
