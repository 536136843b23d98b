# Messages and gRPC stubs are separate targets, so that numeric code never depends on gRPC.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rlserve/v1/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(services ${protos})
list(FILTER services INCLUDE REGEX "_service\\.proto$")
set(standards grpc/health/v1/health.proto dm_env_rpc/v1/environment.proto)
list(APPEND protos ${standards})
list(APPEND services ${standards})
set(protoc protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR})

# Each file has its own command, so that a new or changed one rebuilds only what includes it.
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${proto})
  list(APPEND messages ${stem}.pb.cc)
  list(APPEND headers ${stem}.pb.h)
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND ${protoc} --cpp_out=${generated} --dependency_out=${stem}.d ${proto}
    DEPENDS ${proto}
    DEPFILE ${stem}.d)
  if(proto IN_LIST services)
    list(APPEND stubs ${stem}.grpc.pb.cc)
    list(APPEND headers ${stem}.grpc.pb.h)
    add_custom_command(
      OUTPUT ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
      COMMAND ${protoc} --grpc_out=${generated}
              --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${proto}
      DEPENDS ${proto})
  endif()
endforeach()

add_custom_command(
  OUTPUT ${generated}/descriptors.cc
  COMMAND ${protoc} --include_source_info --descriptor_set_out=${generated}/descriptors.bin ${protos}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${generated}/descriptors.bin -DNAME=kDescriptorSet
          -DOUTPUT=${generated}/descriptors.cc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${protos} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

add_custom_target(rlserve_headers DEPENDS ${headers})

add_library(rlserve_messages STATIC ${messages} ${generated}/descriptors.cc)
target_include_directories(rlserve_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(rlserve_messages PUBLIC protobuf::libprotobuf)
target_compile_options(rlserve_messages PRIVATE -O2 -w)
target_precompile_headers(rlserve_messages PRIVATE <google/protobuf/descriptor.pb.h>)

add_library(rlserve_stubs STATIC ${stubs})
target_link_libraries(rlserve_stubs PUBLIC rlserve_messages gRPC::grpc++)
target_compile_options(rlserve_stubs PRIVATE -O1 -w)
