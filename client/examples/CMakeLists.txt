add_executable(example_shop shop.cc)
target_link_libraries(example_shop PRIVATE rlserve_client)
target_compile_options(example_shop PRIVATE -O0)
