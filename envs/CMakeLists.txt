rlserve_library(rlserve_envs)
target_link_libraries(rlserve_envs PUBLIC rlserve_core PRIVATE ZLIB::ZLIB)
# A fused multiply-add rounds differently from NumPy.
target_compile_options(rlserve_envs PRIVATE -ffp-contract=off)
