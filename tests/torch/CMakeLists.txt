sol_add_tests(solar)

add_test(NAME torch_capture WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND sh -c "exec \"\${SOL_PYTHON:-python3}\" -B -m tests.torch.test_capture")
set_tests_properties(torch_capture PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
