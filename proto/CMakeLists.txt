# Messages and gRPC stubs are separate targets, so that numeric code never depends on gRPC.
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rlserve/v1/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(services ${protos})
list(FILTER services INCLUDE REGEX "_service\\.proto$")
set(standards grpc/health/v1/health.proto dm_env_rpc/v1/environment.proto)
list(APPEND protos ${standards})
list(APPEND services ${standards})
list(TRANSFORM protos PREPEND ${generated}/ OUTPUT_VARIABLE messages)
list(TRANSFORM messages REPLACE "\\.proto$" ".pb.cc")
list(TRANSFORM services PREPEND ${generated}/ OUTPUT_VARIABLE stubs)
list(TRANSFORM stubs REPLACE "\\.proto$" ".grpc.pb.cc")
list(TRANSFORM messages REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE message_headers)
list(TRANSFORM stubs REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE stub_headers)

add_custom_command(
  OUTPUT ${messages} ${message_headers} ${generated}/descriptors.cc
  COMMAND protobuf::protoc --cpp_out=${generated} --include_source_info
          --descriptor_set_out=${generated}/descriptors.bin ${protos}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${generated}/descriptors.bin -DNAME=kDescriptorSet
          -DOUTPUT=${generated}/descriptors.cc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${protos} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating messages")
add_custom_command(
  OUTPUT ${stubs} ${stub_headers}
  COMMAND protobuf::protoc --grpc_out=${generated}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${services}
  DEPENDS ${services}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating gRPC stubs")

add_custom_target(rlserve_headers DEPENDS ${message_headers} ${stub_headers})

add_library(rlserve_messages STATIC ${messages} ${generated}/descriptors.cc)
target_include_directories(rlserve_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(rlserve_messages PUBLIC protobuf::libprotobuf)
target_compile_options(rlserve_messages PRIVATE -O2 -w)
target_precompile_headers(rlserve_messages PRIVATE <google/protobuf/descriptor.pb.h>)

add_library(rlserve_stubs STATIC ${stubs})
target_link_libraries(rlserve_stubs PUBLIC rlserve_messages gRPC::grpc++)
target_compile_options(rlserve_stubs PRIVATE -O1 -w)
