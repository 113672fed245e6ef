cmake_minimum_required(VERSION 3.25)
project(deltaq VERSION 0.1.0 LANGUAGES C CXX)

option(DELTAQ_WERROR "Treat warnings as errors" OFF)
option(DELTAQ_TESTS "Build the tests and benchmarks" ON)
set(DELTAQ_PREFIX "" CACHE PATH "A conda prefix with librdkafka, RocksDB and simdjson; empty for the distribution's")

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 $<$<BOOL:${DELTAQ_WERROR}>:-Werror>
                    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SYSTEM REQUIRED IMPORTED_TARGET glib-2.0 jansson yaml-0.1)
find_library(AVRO_LIBRARY avro REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(libraries INTERFACE)
target_include_directories(libraries INTERFACE bridge)
if(DELTAQ_PREFIX)
  # RPATH, not RUNPATH: the prefix's newer libstdc++ must also serve the libraries that we load.
  target_include_directories(libraries SYSTEM INTERFACE ${DELTAQ_PREFIX}/include)
  target_link_directories(libraries INTERFACE ${DELTAQ_PREFIX}/lib)
  target_link_options(libraries INTERFACE LINKER:--disable-new-dtags)
endif()
target_link_libraries(libraries INTERFACE PkgConfig::SYSTEM ${AVRO_LIBRARY} ${CSV_LIBRARY} rdkafka rocksdb simdjson
                      curl Threads::Threads m)

add_subdirectory(bridge)
if(DELTAQ_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
