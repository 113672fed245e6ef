add_executable(bench_copy bench/copy.c)
target_link_libraries(bench_copy PRIVATE libraries)
set_target_properties(bench_copy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
