find_package(prometheus-cpp CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

rlserve_library(rlserve_server)
target_link_libraries(rlserve_server PUBLIC rlserve_agents rlserve_stubs
  PRIVATE gRPC::grpc++_reflection OpenSSL::SSL PkgConfig::httplib prometheus-cpp::core
          PkgConfig::lz4 spdlog::spdlog SQLite::SQLite3)
target_compile_options(rlserve_server PRIVATE -O2)
target_precompile_headers(rlserve_server PRIVATE <grpcpp/grpcpp.h>)
