# Writes the Python files below FOLDER into OUTPUT as a C table, named TABLE (embedded.h). Their
# modules are named from ROOT.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${FOLDER}/*.py)
set(rows "")
foreach(path ${paths})
  string(REGEX REPLACE "(/__init__)?\\.py$" "" module ${path})
  string(REPLACE "/" "." module ${module})
  file(READ ${ROOT}/${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND rows "    {\"${module}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"einsum/bridge/embedded.h\"\n"
                     "const EmbeddedModule ${TABLE}[] = {\n${rows}    {0},\n};\n")
