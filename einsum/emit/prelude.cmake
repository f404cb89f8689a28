# Turns each file of prelude/ into the bytes of a C initialiser, for emit.c to include.
file(GLOB parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/prelude/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
foreach(part ${parts})
  get_filename_component(name ${part} NAME_WE)
  file(READ ${part} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/prelude/${name}.inc CONTENT "${bytes}0\n")
endforeach()
