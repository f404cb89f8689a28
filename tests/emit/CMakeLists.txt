sol_add_tests(einsum ${CMAKE_DL_LIBS})
