rlserve_library(rlserve_agents)
target_link_libraries(rlserve_agents PUBLIC rlserve_envs hwy::hwy)
target_link_libraries(rlserve_agents PRIVATE Eigen3::Eigen DNNL::dnnl PkgConfig::lz4
  ONNX::onnx_proto $<LINK_ONLY:OpenMP::OpenMP_CXX>)
