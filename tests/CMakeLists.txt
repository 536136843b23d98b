find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

set(test_seconds 300)
if(RLSERVE_SANITIZE)
  set(test_seconds 1800)
endif()

# What every test program shares: `main`, its flags, and the headers compiled with them.
add_library(rlserve_test_base STATIC main.cc)
target_link_libraries(rlserve_test_base PUBLIC rlserve_core GTest::gmock)
target_compile_options(rlserve_test_base PUBLIC -O0 -pthread)
target_precompile_headers(rlserve_test_base PRIVATE ${precompiled} <gmock/gmock.h>)

add_library(rlserve_thread_sanitizer OBJECT EXCLUDE_FROM_ALL sanitizers/thread.cc)
target_link_libraries(rlserve_thread_sanitizer PRIVATE absl::synchronization ${CMAKE_DL_LIBS})
target_compile_options(rlserve_thread_sanitizer PRIVATE -O0)

# The remaining arguments are the libraries to link.
function(rlserve_test_program name sources)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} rlserve_test_base)
  if(RLSERVE_SANITIZE MATCHES "thread")
    target_link_libraries(${name} PRIVATE rlserve_thread_sanitizer -rdynamic)
  endif()
  target_precompile_headers(${name} REUSE_FROM rlserve_test_base)
endfunction()

# One for each folder under `top` that has C++ files: tests/agents/deep gives agents_deep_test.
function(rlserve_tests top)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${top}/*_test.cc)
  list(TRANSFORM files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    string(REPLACE "/" "_" name ${folder}_test)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    rlserve_test_program(${name} "${sources}" ${ARGN})
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT ${test_seconds})
  endforeach()
endfunction()

rlserve_tests(core rlserve_core)
rlserve_tests(envs rlserve_envs)
rlserve_tests(agents rlserve_agents)
rlserve_tests(server rlserve_server rlserve_client)
rlserve_tests(client rlserve_server rlserve_cli)
rlserve_tests(fuzz rlserve_server rlserve_cli)
include(contributing.cmake)

if(RLSERVE_FUZZ)
  file(GLOB targets CONFIGURE_DEPENDS fuzz/*.cc)
  list(FILTER targets EXCLUDE REGEX "_test\\.cc$")
  add_executable(rlserve_fuzz fuzz/libfuzzer/entry.cc ${targets})
  target_link_libraries(rlserve_fuzz PRIVATE rlserve_server rlserve_cli -fsanitize=fuzzer)
  target_compile_options(rlserve_fuzz PRIVATE -O1)
endif()
