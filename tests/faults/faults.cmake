# The program with faults.c between it and its shared libraries. Only such calls can be wrapped: link-time
# optimisation resolves the program's own before the linker sees them.
add_executable(deltaq-faults ${PROJECT_SOURCE_DIR}/bridge/cli/main.c ${CMAKE_CURRENT_LIST_DIR}/faults.c)
target_link_libraries(deltaq-faults PRIVATE deltaq_cli)
foreach(symbol rd_kafka_begin_transaction rd_kafka_produceva rd_kafka_commit_transaction
               rd_kafka_consume_stop rd_kafka_DeleteRecords rocksdb_write rocksdb_flush_wal statvfs
               g_get_real_time rd_kafka_init_transactions rd_kafka_TopicDescription_topic_id)
  target_link_options(deltaq-faults PRIVATE LINKER:--wrap=${symbol})
endforeach()
set_target_properties(deltaq-faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
