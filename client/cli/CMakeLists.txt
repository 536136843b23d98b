rlserve_library(rlserve_cli)
rlserve_join_folders(rlserve_cli)
target_link_libraries(rlserve_cli PUBLIC rlserve_client rlserve_envs rlserve_worker PRIVATE CLI11::CLI11)
# Nothing here is hot, and it builds in half the time.
target_compile_options(rlserve_cli PRIVATE -O1)
set_source_files_properties(cli.cc play/gtp.cc
  PROPERTIES COMPILE_DEFINITIONS RLSERVE_VERSION="${PROJECT_VERSION}")
