sol_add_tests(einsum count_test_helpers ${CMAKE_DL_LIBS})
