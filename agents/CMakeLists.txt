rlserve_library(rlserve_agents)
target_link_libraries(rlserve_agents PUBLIC rlserve_envs hwy::hwy)
target_link_libraries(rlserve_agents PRIVATE Eigen3::Eigen DNNL::dnnl PkgConfig::lz4
  ONNX::onnx_proto $<LINK_ONLY:OpenMP::OpenMP_CXX>)
# An exported model has no fused multiply-adds, and the same points must tie in both.
set_source_files_properties(approximators/loops.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# The sparse product's inner loop is 8% slower where it happens to span a third cache line.
set_source_files_properties(nn/matrix.cc PROPERTIES COMPILE_OPTIONS -falign-loops=64)
# Precompiled headers would undo those options.
set_source_files_properties(approximators/loops.cc nn/matrix.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
