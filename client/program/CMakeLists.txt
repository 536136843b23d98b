# The only library that joins the command line to the server.
add_library(rlserve_program STATIC program.cc)
target_link_libraries(rlserve_program PUBLIC rlserve_agents PRIVATE rlserve_cli rlserve_server)
target_compile_options(rlserve_program PRIVATE -O1)

add_executable(rlserve main.cc)
target_link_libraries(rlserve PRIVATE rlserve_program)
