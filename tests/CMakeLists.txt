pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Makes a cmocka program of each test_*.c in the calling folder, linked with the folder's other
# .c files and the given libraries. Tests run in the source root.
function(sol_add_tests)
  get_filename_component(group ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB tests CONFIGURE_DEPENDS test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS *.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  set(libraries ${ARGN} PkgConfig::CMOCKA)
  if(helpers)
    add_library(${group}_test_helpers STATIC ${helpers})
    target_link_libraries(${group}_test_helpers PUBLIC ${libraries})
    target_compile_definitions(${group}_test_helpers PRIVATE SOL_BIN="${PROJECT_BINARY_DIR}/bin")
    set(libraries ${group}_test_helpers)
  endif()
  foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE "^test" ${group} name ${name})
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name} PRIVATE ${libraries})
    target_compile_definitions(${name} PRIVATE SOL_BIN="${PROJECT_BINARY_DIR}/bin")
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                         ENVIRONMENT "SOL_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;SOL_LOCK_DIR=none")
  endforeach()
endfunction()

# The variables with which Python imports the checkout's package, and that finds this build.
set(python_package SOL_BIN=${PROJECT_BINARY_DIR}/bin PYTHONDONTWRITEBYTECODE=1
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/python/src:${PROJECT_BINARY_DIR}/test-packages)

# Makes a test of each test_*.py in the calling folder: a script that may import the package. It
# exits with 77 to be reported as skipped.
function(sol_add_scripts)
  get_filename_component(group ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    string(REGEX REPLACE "^test" ${group} name ${name})
    add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND sh -c "exec \"\${SOL_PYTHON:-python3}\" \"$0\"" ${script})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
                         "SOL_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;SOL_LOCK_DIR=none;${python_package}")
  endforeach()
endfunction()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group ${groups})
  get_filename_component(folder ${group} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
