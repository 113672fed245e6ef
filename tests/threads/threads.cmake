# The preset `threads` links sanitizer.c into every program. In the others it only gives the linter a command.
add_library(thread_sanitizer STATIC EXCLUDE_FROM_ALL threads/sanitizer.c)
target_link_libraries(thread_sanitizer PRIVATE PkgConfig::SYSTEM)
foreach(symbol g_mutex_lock g_mutex_unlock g_cond_wait g_cond_wait_until g_once_init_enter g_once_init_leave
               g_async_queue_push g_async_queue_pop g_async_queue_timeout_pop g_intern_string)
  target_link_options(thread_sanitizer INTERFACE LINKER:--wrap=${symbol})
endforeach()
if(DELTAQ_THREAD_SANITIZER)
  target_link_libraries(libraries INTERFACE thread_sanitizer)
endif()
