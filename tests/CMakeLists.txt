pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/LAYER/NAME_test.c is a program; the folder's other files are helpers that its programs share.
foreach(layer IN LISTS DELTAQ_LAYERS)
  file(GLOB programs CONFIGURE_DEPENDS unit/${layer}/*_test.c)
  file(GLOB helpers CONFIGURE_DEPENDS unit/${layer}/*.c)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
  foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    add_executable(${layer}_${name} ${program} ${helpers})
    target_include_directories(${layer}_${name} PRIVATE unit)
    target_link_libraries(${layer}_${name} PRIVATE deltaq_${layer} PkgConfig::CMOCKA)
    # Optimizing the whole bridge anew for each program would take minutes.
    target_link_options(${layer}_${name} PRIVATE -fno-lto)
    add_test(NAME ${layer}/${name} COMMAND ${layer}_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endforeach()

include(sim/sim.cmake OPTIONAL)
include(fuzz/fuzz.cmake OPTIONAL)
include(fixtures/fixtures.cmake OPTIONAL)
include(faults/faults.cmake OPTIONAL)
include(threads/threads.cmake OPTIONAL)
include(bench/bench.cmake OPTIONAL)
