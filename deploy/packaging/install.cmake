# What `cmake --install` and CPack put where. The installed tree may be moved as a whole.

# Not lib64 or a multiarch folder: the libraries are private, and one layout serves every kind of package.
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)

set_target_properties(deltaq PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/deltaq")
# RPATH, not RUNPATH: the bundled libraries must find each other too.
target_link_options(deltaq PRIVATE LINKER:--disable-new-dtags)
install(TARGETS deltaq DESTINATION bin)

install(FILES deploy/systemd/deltaq.service DESTINATION lib/systemd/system)
install(DIRECTORY deploy/example deploy/warehouse deploy/kubernetes schemas/inventory schemas/purchasing schemas/sales
        DESTINATION share/deltaq USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY deploy/monitoring DESTINATION share/deltaq PATTERN *_test.yaml EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/deltaq)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/deltaq)
install(FILES LICENSE DESTINATION share/doc/deltaq RENAME copyright)

# Installs what a script of this folder makes from the built program. The script prints the files' paths.
function(install_by script argument)
  install(CODE "
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
    execute_process(COMMAND \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${script}\" \"$<TARGET_FILE:deltaq>\"
                            \"\$ENV{DESTDIR}\${prefix}\" \"${argument}\"
                    OUTPUT_VARIABLE made OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE \"\\n\" \";\" made \"\${made}\")
    list(TRANSFORM made PREPEND \"\${prefix}/\")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \${made})" ${ARGN})
endfunction()

install_by(manuals "")
if(DELTAQ_PREFIX)
  install_by(bundle "${DELTAQ_PREFIX}")
endif()
# The distribution's libraries too, for the tarball.
install_by(bundle "" COMPONENT portable EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME deltaq-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "deltaq maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "turns postings on Kafka into ordered, signed deltas, exactly once")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/generator.cmake)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "deltaq stages changes of business documents, and publishes them in numbered
batches that a warehouse can load exactly once.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "odbc-postgresql, postgresql-client, python3")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
