add_executable(example_shop shop.cc)
target_link_libraries(example_shop PRIVATE rlserve_client)
target_compile_options(example_shop PRIVATE -O0)

# A project of its own, which the tests build against the installed package. This is for the linter.
add_executable(example_own_environment EXCLUDE_FROM_ALL own_environment/main.cc)
target_link_libraries(example_own_environment PRIVATE rlserve::program)
