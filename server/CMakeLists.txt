rlserve_library(rlserve_server)
target_link_libraries(rlserve_server PUBLIC rlserve_agents rlserve_stubs
  PRIVATE gRPC::grpc++_reflection OpenSSL::SSL httplib::httplib prometheus-cpp::core
          PkgConfig::lz4 spdlog::spdlog SQLite3::SQLite3)
target_compile_options(rlserve_server PRIVATE -O2)
target_precompile_headers(rlserve_server PRIVATE <grpcpp/grpcpp.h>)
