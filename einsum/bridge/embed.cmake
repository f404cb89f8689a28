# Writes the Python files of FOLDER into OUTPUT as a C table, named TABLE, like that of embedded.h.
file(GLOB paths ${FOLDER}/*.py)
set(arrays "")
set(rows "")
foreach(path ${paths})
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char file_${array}[] = {${bytes}};\n")
  string(APPEND rows "    {\"${name}\", file_${array}, sizeof file_${array}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"einsum/bridge/embedded.h\"\n${arrays}"
                     "const EmbeddedFile ${TABLE}[] = {\n${rows}    {0},\n};\n")
