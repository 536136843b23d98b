rlserve_library(rlserve_agents)
target_link_libraries(rlserve_agents PUBLIC rlserve_core)

find_package(Eigen3 CONFIG REQUIRED)
target_link_libraries(rlserve_agents PRIVATE Eigen3::Eigen)
