# find_package(rlserve) gives rlserve::program and rlserve::client. With `COMPONENTS client` it looks
# only for the libraries that the latter needs.
include(CMakeFindDependencyMacro)

foreach(component IN LISTS rlserve_FIND_COMPONENTS)
  if(NOT component MATCHES "^(client|program)$" AND rlserve_FIND_REQUIRED_${component})
    set(rlserve_NOT_FOUND_MESSAGE "The components are client and program, not ${component}.")
    set(rlserve_FOUND FALSE)
    return()
  endif()
endforeach()

macro(rlserve_find)
  find_dependency(${ARGN})
endmacro()
set(rlserve_FOUND TRUE)
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
if(rlserve_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/rlserve-targets.cmake)
endif()
