rlserve_library(rlserve_core)
target_link_libraries(rlserve_core PUBLIC rlserve_messages Threads::Threads absl::flat_hash_map
  absl::flat_hash_set absl::statusor absl::str_format absl::strings absl::synchronization)
# A fused multiply-add rounds differently from NumPy.
target_compile_options(rlserve_core PRIVATE -ffp-contract=off)
