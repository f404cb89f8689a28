sol_add_tests(solar)
