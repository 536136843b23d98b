# contributing_test follows CONTRIBUTING.md. It is the guide's files and registry lines, with the
# suites that every environment, game and algorithm must pass.
set(copy ${CMAKE_CURRENT_BINARY_DIR}/contributing)

function(read_source path variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(write_copy path text)
  file(CONFIGURE OUTPUT ${copy}/${path} CONTENT "@text@" @ONLY)
  set(sources ${sources} ${copy}/${path} PARENT_SCOPE)
endfunction()

read_source(CONTRIBUTING.md guide)
set(sources)

# A block of code that begins with a path is that file.
string(REGEX MATCHALL "\n// [a-z0-9_/]+\\.(cc|proto)\n" headings "${guide}")
foreach(heading IN LISTS headings)
  string(REGEX MATCH "\n// ([^\n]+)" _ "${heading}")
  set(path ${CMAKE_MATCH_1})
  string(REGEX MATCH "${heading}(.*)" _ "${guide}")
  string(FIND "${CMAKE_MATCH_1}" "```" end)
  string(SUBSTRING "${CMAKE_MATCH_1}" 0 ${end} code)
  write_copy(${path} "${code}")
endforeach()

# The linker takes these registries, and so leaves out those of the libraries.
foreach(path envs/registry.cc agents/registry.cc)
  read_source(${path} registry)
  string(REPLACE ";" "" prose "${guide}")
  string(REGEX MATCHALL "RLSERVE_REGISTER[^`]+` to `${path}`" lines "${prose}")
  list(TRANSFORM lines REPLACE "`.*" "")
  foreach(line IN LISTS lines)
    string(REPLACE "${line};" "" registry "${registry}")  # In case the reader has added it.
    string(REPLACE "return registry" "${line}; return registry" registry "${registry}")
  endforeach()
  write_copy(${path} "${registry}")
endforeach()

set(settings rlserve/v1/advantage_settings)
add_custom_command(
  OUTPUT ${copy}/${settings}.pb.cc ${copy}/${settings}.pb.h
  COMMAND protobuf::protoc --cpp_out=${copy} -I${copy}/proto -I${PROJECT_SOURCE_DIR}/proto
          ${settings}.proto
  DEPENDS ${copy}/proto/${settings}.proto)
set_source_files_properties(${copy}/${settings}.pb.cc PROPERTIES COMPILE_OPTIONS -w)
list(APPEND sources ${copy}/${settings}.pb.cc)

set(suites "/(driver|registry_test|pictures_test|every_[a-z]+_test)\\.cc")
foreach(program envs_test envs_games_test agents_test)
  list(APPEND sources $<FILTER:$<TARGET_OBJECTS:${program}>,INCLUDE,${suites}>)
endforeach()
rlserve_test_program(contributing_test "${sources}" rlserve_agents)
add_dependencies(contributing_test envs_test envs_games_test agents_test)
target_include_directories(contributing_test SYSTEM PRIVATE ${copy})

foreach(example Puck Nim Advantage)
  string(TOLOWER ${example} name)
  add_test(NAME Contributing.${example} COMMAND contributing_test --gtest_filter=*${example}*:*/${name}*)
  set_tests_properties(Contributing.${example} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests")
endforeach()
