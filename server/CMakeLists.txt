rlserve_library(rlserve_server)
rlserve_join_folders(rlserve_server)
target_link_libraries(rlserve_server PUBLIC rlserve_agents rlserve_stubs
  PRIVATE gRPC::grpc++_reflection OpenSSL::SSL httplib::httplib prometheus-cpp::core
          PkgConfig::lz4 spdlog::spdlog SQLite3::SQLite3)
target_compile_options(rlserve_server PRIVATE -O2)
target_precompile_headers(rlserve_server PRIVATE <grpcpp/grpcpp.h>)

file(GLOB page_files CONFIGURE_DEPENDS web/page/*)
set(page_source ${CMAKE_CURRENT_BINARY_DIR}/page_files.cc)
add_custom_command(
  OUTPUT ${page_source}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/web/page -DNAME=kPageFiles
          -DOUTPUT=${page_source} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${page_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the web page")
target_sources(rlserve_server PRIVATE ${page_source})
set_source_files_properties(${page_source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
