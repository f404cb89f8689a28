sol_add_tests(runtime mock_cupti)
