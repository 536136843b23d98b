cmake_minimum_required(VERSION 3.25)
project(rlserve VERSION 0.1.0 LANGUAGES C CXX)

option(RLSERVE_WERROR "Treat warnings as errors" OFF)
set(RLSERVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

option(RLSERVE_UNITY "Compile each folder of the server and the clients as one unit" ON)
option(RLSERVE_FUZZ "Build rlserve_fuzz for libFuzzer; needs Clang and RLSERVE_TESTS" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                    -fno-math-errno $<$<BOOL:${RLSERVE_WERROR}>:-Werror>)
add_link_options(-Wl,--as-needed)
if(RLSERVE_SANITIZE)
  add_compile_options(-fsanitize=${RLSERVE_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${RLSERVE_SANITIZE})
endif()
if(RLSERVE_SANITIZE MATCHES "thread")
  # Protobuf's headers would see the macro and lay maps out unlike its library.
  add_compile_options(-U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)
endif()

if(RLSERVE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link
    -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/libfuzzer/unguided.txt)
endif()

macro(rlserve_find)
  find_package(${ARGN} REQUIRED)
endmacro()
include(cmake/dependencies.cmake)
if(absl_VERSION VERSION_GREATER_EQUAL 20250814)
  # It deprecates the only ways to lock a mutex that earlier versions have.
  add_compile_options(-Wno-deprecated-declarations)
endif()

# Nearly every file needs these, and parsing them once for each target saves a third of a build.
set(precompiled <algorithm> <cmath> <filesystem> <functional> <memory> <optional> <span> <thread>
  <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/synchronization/mutex.h> <google/protobuf/descriptor.pb.h> <google/protobuf/struct.pb.h>)

# A static library of every source file under the current folder. Each folder links only those that
# it may include.
function(rlserve_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_precompile_headers(${name} PRIVATE ${precompiled})
endfunction()

# Most of the time that these files take goes on the headers that they share. Compiled together,
# those of one folder cannot have private names in common.
function(rlserve_join_folders name)
  get_target_property(sources ${name} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${RLSERVE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(envs)
add_subdirectory(agents)
add_subdirectory(server)
add_subdirectory(client/cpp)
add_subdirectory(client/worker)
add_subdirectory(client/cli)
add_subdirectory(client/program)
include(cmake/install.cmake)
include(cmake/debian/package.cmake)

enable_testing()
option(RLSERVE_TESTS "Build the tests, examples and benchmarks" OFF)
if(RLSERVE_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(client/examples)
endif()
