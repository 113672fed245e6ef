# The fake's objects come first, so the linker never takes librdkafka's side of the port from its library.
file(GLOB fake_sources CONFIGURE_DEPENDS sim/fake/*.c sim/world/*.c)
add_library(fake_kafka OBJECT ${fake_sources})
target_include_directories(fake_kafka PUBLIC sim)
target_link_libraries(fake_kafka PUBLIC deltaq_kafka)
# Link-time optimization would resolve the bridge's own functions before they could be wrapped.
target_link_options(fake_kafka INTERFACE -fno-lto)
foreach(symbol g_get_real_time g_get_monotonic_time g_usleep g_get_host_name getpid kill log_info log_warning log_error
               rocksdb_write rocksdb_put rocksdb_delete_range_cf rocksdb_flush_wal rocksdb_flush_cf queue_append statvfs)
  target_link_options(fake_kafka INTERFACE LINKER:--wrap=${symbol})
endforeach()

file(GLOB simulator_sources CONFIGURE_DEPENDS sim/*.c)
add_executable(deltaq-sim ${simulator_sources})
target_link_libraries(deltaq-sim PRIVATE fake_kafka deltaq_cli)
target_link_options(deltaq-sim PRIVATE LINKER:--wrap=structure_parse LINKER:--wrap=structure_free)
set_target_properties(deltaq-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME sim/seeds COMMAND deltaq-sim --seeds 1..$<IF:$<CONFIG:Release>,500,40>)
add_test(NAME sim/repeats COMMAND deltaq-sim --seeds 501..510 --twice)

# One contract, on the fake here and on a real broker in e2e/test_contract.py.
add_library(contract OBJECT sim/contract/contract.c sim/contract/steps.c)
target_include_directories(contract PRIVATE unit)
target_link_libraries(contract PUBLIC deltaq_kafka PkgConfig::CMOCKA)
add_executable(contract-fake sim/contract/fake_stage.c)
target_link_libraries(contract-fake PRIVATE contract fake_kafka deltaq_store)
add_test(NAME sim/contract COMMAND contract-fake)
add_executable(contract-real sim/contract/real_stage.c)
target_link_libraries(contract-real PRIVATE contract)
target_link_options(contract-real PRIVATE -fno-lto)
set_target_properties(contract-fake contract-real PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Races that few seeds meet, arranged on the fake.
add_executable(compaction_test sim/races/compaction_test.c)
target_include_directories(compaction_test PRIVATE unit)
target_link_libraries(compaction_test PRIVATE fake_kafka deltaq_journal deltaq_store PkgConfig::CMOCKA)
target_link_options(compaction_test PRIVATE LINKER:--wrap=kafka_reader_clear)
add_test(NAME sim/compaction COMMAND compaction_test)
