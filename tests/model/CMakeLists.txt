sol_add_scripts()
