# Of two functions of one name in static libraries, a linker takes either without a word.
add_test(NAME linking_no_name_is_defined_twice COMMAND sh -c [[
  symbols=$("$0" --extern-only --defined-only --portability "$@") &&
  ! echo "$symbols" | awk '$2 ~ /^[TDRB]$/ { print $1 }' | sort | uniq -d | grep .]]
  ${CMAKE_NM} $<TARGET_FILE:einsum> $<TARGET_FILE:solar> $<TARGET_FILE:runtime>)

add_test(NAME linking_folders_depend_one_way
         COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/folders.sh ${PROJECT_SOURCE_DIR})
add_test(NAME linking_folder_cycles_are_found COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/folders_test.sh)
