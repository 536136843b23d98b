# The libraries that rlserve needs, for its own build and for a project that finds it installed.
# Whoever includes this defines rlserve_find as a kind of find_package. Debian 12 and conda-forge
# describe some libraries differently, and this is the only place that knows.

rlserve_find(Threads)
rlserve_find(absl CONFIG)
# CMake's own module does not know that newer versions need Abseil, and older ones have no config.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  rlserve_find(Protobuf MODULE)
endif()
rlserve_find(gRPC CONFIG)
if(rlserve_FIND_COMPONENTS STREQUAL "client")
  return()
endif()

rlserve_find(CLI11 CONFIG)
rlserve_find(dnnl CONFIG)
rlserve_find(Eigen3 CONFIG)
rlserve_find(hwy CONFIG)
rlserve_find(OpenMP COMPONENTS CXX)
rlserve_find(OpenSSL 3)
rlserve_find(prometheus-cpp CONFIG)
rlserve_find(spdlog CONFIG)
rlserve_find(ZLIB)

rlserve_find(ONNX CONFIG)
if(NOT TARGET ONNX::onnx_proto)
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()

rlserve_find(SQLite3)
if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

rlserve_find(PkgConfig)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)

find_package(httplib CONFIG QUIET)
if(NOT TARGET httplib::httplib)
  pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
  add_library(httplib::httplib ALIAS PkgConfig::httplib)
endif()
