# Adds the Debian packages whose libraries the program loads. CPack's own search reads every bundled library
# too, which takes four times as long, and they need only the C library.
set(work ${CPACK_TOPLEVEL_DIRECTORY}/depends)
file(WRITE ${work}/debian/control "")
# This folder marks a package's root, under which dpkg-shlibdeps takes libraries to be the package's own.
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info --warnings=0 -S${CPACK_TEMPORARY_DIRECTORY}
                        ${CPACK_TEMPORARY_DIRECTORY}/usr/bin/deltaq
                WORKING_DIRECTORY ${work} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
string(REPLACE "shlibs:Depends=" ", " found "${found}")
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS "${found}")
