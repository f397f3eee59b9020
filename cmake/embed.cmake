# Run by reflex_embed(): writes FILES, named relative to BASE, to OUT as the C table NAME.
set(text "#include \"base/embedded.h\"\nconst embedded_t ${NAME}[] = {\n")
foreach(file ${FILES})
    file(RELATIVE_PATH path ${BASE} ${file})
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND text "    {\"${path}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUT} "${text}    {0, 0},\n};\n")
