# `./run package` runs CPack on this: a .deb for each component of install.cmake.
set(debian ${CMAKE_CURRENT_LIST_DIR})
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PACKAGE_CONTACT "rlserve <rlserve@example.org>" CACHE STRING "Who maintains the .deb files")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "server of reinforcement-learning environments and learners")

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME rlserve)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS openssl) # For make-credentials.
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
    "rlserve hosts environments and learners behind gRPC. This package has the\n"
    "program, with its command line and worker, and a systemd unit that is not\n"
    "enabled.")
list(JOIN CPACK_DEBIAN_PROGRAM_DESCRIPTION "" CPACK_DEBIAN_PROGRAM_DESCRIPTION)

file(STRINGS ${debian}/libraries.txt libraries REGEX "^[^#]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${debian}/libraries.txt)
list(JOIN libraries ", " libraries)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME librlserve-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
# The program's own dependencies fix the versions that the static libraries were built against.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "rlserve (= ${PROJECT_VERSION}), ${libraries}")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS "cmake, g++, make")
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "This package has the headers, the static libraries and the CMake package, for\n"
    "a C++ client, or for a build of the program with environments of your own.")
list(JOIN CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "" CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION)

install(FILES deploy/systemd/rlserve.service DESTINATION lib/systemd/system COMPONENT program)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(${debian}/changelog.in debian/changelog @ONLY)
file(ARCHIVE_CREATE OUTPUT ${PROJECT_BINARY_DIR}/debian/changelog.gz
     PATHS ${PROJECT_BINARY_DIR}/debian/changelog FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
set(notices ${debian}/copyright ${PROJECT_BINARY_DIR}/debian/changelog.gz)
install(FILES ${notices} CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(FILES ${notices} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/librlserve-dev
        COMPONENT development)
include(CPack)
