add_executable(stream_bench stream_bench.cc)
target_link_libraries(stream_bench PRIVATE rlserve_client rlserve_stubs)
target_compile_options(stream_bench PRIVATE -O2)

add_executable(board_network board_network.cc)
target_link_libraries(board_network PRIVATE rlserve_agents)

add_executable(peak peak.cc)
target_link_libraries(peak PRIVATE rlserve_agents)

add_executable(workers_bench workers_bench.cc)
target_link_libraries(workers_bench PRIVATE rlserve_worker)
target_compile_options(workers_bench PRIVATE -O2)

add_executable(rollouts_bench rollouts_bench.cc)
target_link_libraries(rollouts_bench PRIVATE rlserve_worker)
target_compile_options(rollouts_bench PRIVATE -O2)

add_executable(width_client width/client.cc)
target_link_libraries(width_client PRIVATE rlserve_client)
target_compile_options(width_client PRIVATE -O2)

add_executable(width_bulk_client width/bulk_client.cc)
target_link_libraries(width_bulk_client PRIVATE rlserve_client rlserve_envs)
target_compile_options(width_bulk_client PRIVATE -O1)

# What `./run bench` builds: the program, and everything above.
get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(benchmarks)
add_dependencies(benchmarks rlserve ${programs})
