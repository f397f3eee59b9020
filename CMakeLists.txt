cmake_minimum_required(VERSION 3.22)
project(reflex-fleet VERSION 0.1.0 LANGUAGES C)

option(REFLEX_WERROR "Treat compiler warnings as errors" OFF)
option(REFLEX_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REFLEX_FUZZ "Build the fuzz targets; needs clang and REFLEX_SANITIZE" OFF)
option(REFLEX_COVERAGE "Count the lines that run, outside cells" OFF)
option(REFLEX_TESTS "Build the unit tests" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # for libraries outside the system's folders
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Assertions state our own invariants and stay on in every build.
foreach(type RELEASE RELWITHDEBINFO MINSIZEREL)
    string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_${type} "${CMAKE_C_FLAGS_${type}}")
endforeach()

add_compile_definitions(_GNU_SOURCE REFLEX_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -fstack-protector-strong)
add_link_options(LINKER:--as-needed LINKER:-z,relro,-z,now)
if(REFLEX_WERROR)
    add_compile_options(-Werror)
endif()

if(REFLEX_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(cmake/components.cmake)
include(cmake/libraries.cmake)

foreach(folder lib/base lib/rules lib/transfer lib/model proto mcp sql lib/store lib/flows
        broker scheduler worker gateway cli cli/pack deploy)
    add_subdirectory(${folder})
endforeach()
if(REFLEX_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/next_release)
endif()
if(REFLEX_TESTS OR REFLEX_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
