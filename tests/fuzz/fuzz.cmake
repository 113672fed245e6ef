# Each file of targets/, and the highest layer that it needs.
set(fuzz_targets avro:source chunk:lane config:posting cron:posting json:source package:luw pointer:luw record:extract
                 selection:posting)

# A target takes from the library only what it uses, so this needs no more than the layers' headers.
add_library(fuzz_support STATIC fuzz/fuzz.c fuzz/readers.c fuzz/record_kinds.c fuzz/sample.c fuzz/site.c)
target_include_directories(fuzz_support PUBLIC fuzz)
target_link_libraries(fuzz_support PUBLIC libraries)

add_executable(fuzz_replay fuzz/replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_support deltaq_extract)
target_link_options(fuzz_replay PRIVATE -fno-lto)

foreach(entry IN LISTS fuzz_targets)
  string(REPLACE ":" ";" entry ${entry})
  list(POP_FRONT entry name layer)
  target_sources(fuzz_replay PRIVATE fuzz/targets/${name}.c)
  add_test(NAME fuzz/${name} COMMAND fuzz_replay ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

  # Only the preset `fuzz` can build these. In the others they give the linter a command for libfuzzer.c.
  if(DELTAQ_LIBFUZZER OR name STREQUAL cron)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzz/libfuzzer.c fuzz/targets/${name}.c)
    target_compile_definitions(fuzz_${name} PRIVATE TARGET=${name}_target)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support deltaq_${layer})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()

add_executable(oversized_test fuzz/oversized/main.c fuzz/oversized/avro.c fuzz/oversized/text.c)
target_include_directories(oversized_test PRIVATE unit)
target_link_libraries(oversized_test PRIVATE fuzz_support deltaq_extract PkgConfig::CMOCKA)
target_link_options(oversized_test PRIVATE -fno-lto)
add_test(NAME fuzz/oversized COMMAND oversized_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
