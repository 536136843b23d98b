cmake_minimum_required(VERSION 3.25)
project(own_environment LANGUAGES CXX)

find_package(rlserve 0.1 REQUIRED)

add_executable(my_rlserve main.cc)
target_link_libraries(my_rlserve PRIVATE rlserve::program)
