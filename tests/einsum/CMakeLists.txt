sol_add_tests(einsum)
