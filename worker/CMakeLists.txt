reflex_component(worker EXCEPT cell python USES proto model PkgConfig::gnutls
                 PkgConfig::microhttpd)
reflex_embed(worker indexes_script ${CMAKE_CURRENT_SOURCE_DIR}/grants
             ${CMAKE_CURRENT_SOURCE_DIR}/grants/indexes.py)
reflex_program(reflex-worker worker bin)

# reflex-cell is the zygote: a Python interpreter that forks cells. It is built against the
# system's Python, whose library folders a cell sees; the python3 on PATH may be another one.
set(REFLEX_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that reflexes run under")
execute_process(
    COMMAND ${REFLEX_PYTHON} -I -c [[
import sys, sysconfig
names = "py_version INCLUDEPY LIBPL LIBRARY VERSION MULTIARCH MODLIBS".split()
print(*(sysconfig.get_config_var(name) for name in names), sys.implementation.cache_tag, sep=";", end="")]]
    OUTPUT_VARIABLE python COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT python python_release python_include python_folder python_archive python_version
     multiarch modlibs cache_tag)
target_compile_definitions(worker PRIVATE PYTHON_PATH="${REFLEX_PYTHON}"
                           PYTHON_RELEASE="${python_release}")
string(REGEX MATCHALL "-l[a-z0-9_]+" python_libraries "${modlibs}")

# Every page and library of this program is paid for at each fork, so it links no component and
# takes only the few plain files that it needs. AddressSanitizer cannot follow it into a cell.
set(base ${PROJECT_SOURCE_DIR}/lib/base)
add_executable(reflex-cell
    cell/confine.c cell/fail.c cell/filter.c cell/init.c cell/intercept.c cell/job_process.c
    cell/landlock.c cell/main.c cell/mounts.c cell/network.c cell/pages.c cell/proc.c cell/split.c
    cell/job_clock.c cell/machine.c cell/overlay.c cell/box_root.c cell/owner.c
    cell/threads.c cell/unmapped.c cell/usage.c
    python/interpreter.c python/runner.c channel.c core_wait.c
    ${base}/base.c ${base}/bytes.c ${base}/fault.c ${base}/file.c)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS python/*.py python/*.js)
reflex_embed(reflex-cell python_files ${CMAKE_CURRENT_SOURCE_DIR}/python ${python_files})
# Each zygote, and each Python that a repository's command starts, imports these from a read-only
# folder, and would compile them every time. The bytecode is not checked against its source, since
# the two are built into one program.
list(FILTER python_files INCLUDE REGEX "\\.py$")
set(bytecode_folder ${CMAKE_CURRENT_BINARY_DIR}/bytecode)
foreach(source ${python_files})
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR}/python ${source})
    string(REGEX REPLACE "([^/]+)\\.py$" "__pycache__/\\1.${cache_tag}.pyc" compiled ${name})
    list(APPEND bytecode_files ${bytecode_folder}/${compiled})
    list(APPEND names_and_outputs ${name} ${bytecode_folder}/${compiled})
endforeach()
add_custom_command(
    OUTPUT ${bytecode_files} DEPENDS ${python_files} VERBATIM
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python COMMENT "Compiling the cell's Python"
    COMMAND ${REFLEX_PYTHON} -I -S -c
            "import sys, py_compile as c; [c.compile(*it, None, True, 0, c.PycInvalidationMode.UNCHECKED_HASH) for it in zip(sys.argv[1::2], sys.argv[2::2])]"
            ${names_and_outputs})
reflex_embed(reflex-cell bytecode_files ${bytecode_folder} ${bytecode_files})
target_include_directories(reflex-cell PRIVATE ${PROJECT_BINARY_DIR}/include/base
                           ${PROJECT_BINARY_DIR}/include/worker)
target_include_directories(reflex-cell SYSTEM PRIVATE ${python_include})
target_compile_definitions(reflex-cell PRIVATE PYTHON_NAME="python${python_version}"
                           MULTIARCH="${multiarch}" PY_SSIZE_T_CLEAN)

# From Python 3.12 on, Debian's static library has the module _sha2 but not the code that it calls.
# A copy goes without the module, and hashlib and random then use OpenSSL's SHA-2.
set(python_library ${python_folder}/${python_archive})
if(modlibs MATCHES "libHacl_Hash_SHA2")
    set(copy ${CMAKE_CURRENT_BINARY_DIR}/${python_archive})
    add_custom_command(OUTPUT ${copy} DEPENDS ${python_library}
                       COMMAND ${CMAKE_COMMAND} -E copy ${python_library} ${copy}
                       COMMAND ${CMAKE_AR} d ${copy} sha2module.o)
    target_sources(reflex-cell PRIVATE ${copy})
    target_compile_definitions(reflex-cell PRIVATE PYTHON_LACKS_SHA2)
    set(python_library ${copy})
endif()

# The static library is the profile-optimised one, and is not position-independent. Extension
# modules find its symbols in the program. cell/init.c needs the program's own bound as it starts.
target_link_options(reflex-cell PRIVATE -no-pie LINKER:--export-dynamic LINKER:-z,now)
target_link_libraries(reflex-cell PRIVATE
    -Wl,--whole-archive ${python_library} -Wl,--no-whole-archive
    ${python_libraries} m PkgConfig::seccomp)
set_target_properties(reflex-cell PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/reflex)
reflex_sanitize(reflex-cell undefined)
install(TARGETS reflex-cell DESTINATION libexec/reflex)
