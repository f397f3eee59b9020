# How every folder is built. The build tree has the installed layout (bin/, libexec/reflex/), so
# the programs find each other the same way in both.

function(reflex_sanitize target sanitizers)
    if(REFLEX_SANITIZE)
        target_compile_options(${target} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all
                               -fno-omit-frame-pointer -O1 -g1)
        # Linked statically, as clang does anyway, each of the tests' commands starts sooner.
        target_link_options(${target} PRIVATE -fsanitize=${sanitizers}
                            "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
    endif()
endfunction()

# For all but reflex-cell.
function(reflex_instrument target)
    reflex_sanitize(${target} address,undefined)
    if(REFLEX_COVERAGE)
        target_compile_options(${target} PRIVATE --coverage -fprofile-update=atomic -O1)
        target_link_options(${target} PRIVATE --coverage)
    endif()
endfunction()

# A static library of every C file under this folder, but for main.c and the folders in EXCEPT. Its
# headers are included as "NAME/file.h". Each gets an include root of its own, so including a header
# of a component that is not in USES is a build error.
function(reflex_component name)
    cmake_parse_arguments(arg "" "" "EXCEPT;USES" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    list(REMOVE_ITEM sources main.c)
    foreach(folder ${arg_EXCEPT})
        list(FILTER sources EXCLUDE REGEX ^${folder}/)
    endforeach()
    set(root ${PROJECT_BINARY_DIR}/include/${name})
    file(MAKE_DIRECTORY ${root})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${root})
    target_link_libraries(${name} PUBLIC ${arg_USES})
    reflex_instrument(${name})
endfunction()

# The program NAME, made of main.c and a component, and installed in FOLDER.
function(reflex_program name component folder)
    add_executable(${name} main.c)
    target_link_libraries(${name} PRIVATE ${component})
    set_target_properties(${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    reflex_instrument(${name})
    install(TARGETS ${name} DESTINATION ${folder})
endfunction()

# Compiles FILES into TARGET as the table `const embedded_t NAME[]`, which ends with a null path.
function(reflex_embed target name base)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DBASE=${base} "-DFILES=${ARGN}" -DOUT=${output}
                -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()
