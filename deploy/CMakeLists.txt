# What is installed besides the programs, and the Debian package.
foreach(page reflex.1 reflex-broker.8 reflex-gateway.8 reflex-scheduler.8 reflex-worker.8)
    string(REGEX MATCH "(.*)\\.(.)" _ ${page})
    add_custom_command(OUTPUT ${page}.gz DEPENDS ${CMAKE_MATCH_1}
                       COMMAND ${CMAKE_MATCH_1} --manual >${page} COMMAND gzip -9nf ${page})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}.gz DESTINATION share/man/man${CMAKE_MATCH_2})
    list(APPEND pages ${page}.gz)
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})

install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME reflex)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/reflex-fleet)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/reflex-fleet PATTERN __pycache__ EXCLUDE)
install(FILES alerts.yaml debian/apparmor debian/database.sql DESTINATION share/reflex-fleet)
foreach(daemon broker gateway scheduler worker)
    set(hardening hardening.conf)
    if(daemon STREQUAL worker)
        set(hardening hardening-worker.conf)
    endif()
    install(FILES systemd/reflex-${daemon}.service DESTINATION lib/systemd/system)
    install(FILES systemd/common.conf systemd/${hardening}
            DESTINATION lib/systemd/system/reflex-${daemon}.service.d)
endforeach()
install(FILES systemd/users.conf DESTINATION lib/sysusers.d RENAME reflex-fleet.conf)
install(FILES systemd/folders.conf DESTINATION lib/tmpfiles.d RENAME reflex-fleet.conf)

get_directory_property(python DIRECTORY ../worker DEFINITION python_version)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Reflex Fleet")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "isolated, durable runs of Python that nobody has read yet")
set(CPACK_PACKAGE_DESCRIPTION "Workers run small programs and repositories' tests in fresh cells. The fleet
records each result in PostgreSQL, and decides what may be trusted.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A cell's interpreter is linked in, and needs the library of the same minor version. libgit2 is
# loaded and not linked, so dpkg does not see it.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" git2_release ${git2_VERSION})
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS python${python} python3-pytest python3-bandit
       python3-coverage python3-pyflakes python3-pip python3-packaging python3-yaml git
       openssh-client libgit2-${git2_release} "systemd | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_CONFLICTS reflex) # a file watcher, which has /usr/bin/reflex too
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "postgresql (>= 15), passt, nodejs")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/p*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
