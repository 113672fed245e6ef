# One library per folder. Each may use only those before it.
set(layers base codec model registry database config posting store kafka journal luw lane setup request source extract draft
           monitor node cli)
set(DELTAQ_LAYERS ${layers} PARENT_SCOPE)

if(DELTAQ_ODBC)
  set(unbuilt "/database/absent\\.c$")
else()
  set(unbuilt "/database/odbc[a-z_]*\\.c$")
endif()

set(below libraries)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.c ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  list(FILTER sources EXCLUDE REGEX ${unbuilt})
  add_library(deltaq_${layer} STATIC ${sources})
  target_link_libraries(deltaq_${layer} PUBLIC ${below})
  set(below deltaq_${layer})
endforeach()

# Never built: it gives the linter a command for the file.
add_library(database_absent OBJECT EXCLUDE_FROM_ALL database/absent.c)
target_link_libraries(database_absent PRIVATE libraries)

# Builds a file into a layer as `const char SYMBOL[]`.
function(embed_text layer symbol path)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${hex})
  file(CONFIGURE OUTPUT embedded/${symbol}.c CONTENT "const char ${symbol}[] = {${bytes}0};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  target_sources(deltaq_${layer} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
endfunction()

# held.avsc becomes held_avsc, and its earlier schema 1/held.avsc becomes held_1_avsc.
set(records ${PROJECT_SOURCE_DIR}/schemas/records)
file(GLOB_RECURSE record_schemas RELATIVE ${records} CONFIGURE_DEPENDS ${records}/*.avsc)
foreach(path IN LISTS record_schemas)
  string(REGEX REPLACE "^([0-9]+)/(.*)\\." "\\2_\\1." name ${path})
  string(REPLACE "." "_" symbol ${name})
  embed_text(journal ${symbol} ${records}/${path})
endforeach()

foreach(ending IN ITEMS html css js svg)
  embed_text(monitor page_${ending} ${CMAKE_CURRENT_SOURCE_DIR}/monitor/page.${ending})
endforeach()

target_compile_definitions(deltaq_monitor PRIVATE DELTAQ_VERSION="${PROJECT_VERSION}")
target_compile_definitions(deltaq_cli PRIVATE DELTAQ_VERSION="${PROJECT_VERSION}")

add_executable(deltaq cli/main.c)
target_link_libraries(deltaq PRIVATE deltaq_cli)
set_target_properties(deltaq PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
