find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

macro(reflex_library name)
    # From its cache, CMake gives -isystem flags in another order, and all would be built again.
    unset(${name}_FOUND CACHE)
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${ARGN})
endmacro()

reflex_library(archive libarchive)
reflex_library(curl libcurl)
reflex_library(czmq libczmq libzmq)
reflex_library(git2 libgit2)
reflex_library(gnutls gnutls)
reflex_library(jansson jansson)
reflex_library(microhttpd libmicrohttpd)
reflex_library(popt popt)
reflex_library(pq libpq)
reflex_library(seccomp libseccomp)
reflex_library(sodium libsodium)
reflex_library(systemd libsystemd)
reflex_library(uuid uuid)
reflex_library(yaml yaml-0.1)

# msgpack-c 6's pkg-config file gives a relative include path, which CMake refuses. Its library was
# called msgpackc before that release.
find_path(MSGPACK_INCLUDE_DIR msgpack.h REQUIRED)
find_library(MSGPACK_LIBRARY NAMES msgpack-c msgpackc REQUIRED)
add_library(msgpack UNKNOWN IMPORTED)
set_target_properties(msgpack PROPERTIES IMPORTED_LOCATION ${MSGPACK_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${MSGPACK_INCLUDE_DIR})

# libunistring has no pkg-config file.
find_path(UNISTRING_INCLUDE_DIR unistr.h REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
add_library(unistring UNKNOWN IMPORTED)
set_target_properties(unistring PROPERTIES IMPORTED_LOCATION ${UNISTRING_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${UNISTRING_INCLUDE_DIR})
