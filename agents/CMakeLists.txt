find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(dnnl CONFIG REQUIRED)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
find_package(ONNX CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

rlserve_library(rlserve_agents)
target_link_libraries(rlserve_agents PUBLIC rlserve_envs hwy::hwy)
target_link_libraries(rlserve_agents PRIVATE Eigen3::Eigen DNNL::dnnl PkgConfig::lz4 onnx_proto
                                             ${OpenMP_CXX_LIBRARIES})
