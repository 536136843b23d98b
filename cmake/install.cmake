# Two components: `program`, which needs no compiler, and `development`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(data ${CMAKE_INSTALL_DATADIR})
set_target_properties(rlserve PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS rlserve)
install(FILES client/cli/shells/rlserve.bash DESTINATION ${data}/bash-completion/completions
        RENAME rlserve)
install(FILES client/cli/shells/_rlserve DESTINATION ${data}/zsh/vendor-completions)
install(FILES client/cli/shells/rlserve.fish DESTINATION ${data}/fish/vendor_completions.d)
install(DIRECTORY proto DESTINATION ${data}/rlserve FILES_MATCHING PATTERN *.proto)
install(PROGRAMS deploy/make-credentials DESTINATION ${data}/rlserve/deploy)
install(FILES deploy/systemd/network.conf DESTINATION ${data}/rlserve/deploy/systemd)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/rlserve)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/rlserve)
target_compile_features(rlserve_messages INTERFACE cxx_std_20)
foreach(name messages stubs core envs agents server client worker cli program)
  set_target_properties(rlserve_${name} PROPERTIES EXPORT_NAME ${name})
  add_library(rlserve::${name} ALIAS rlserve_${name})
  install(TARGETS rlserve_${name} EXPORT rlserve ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/rlserve
          INCLUDES DESTINATION ${headers})
endforeach()
install(DIRECTORY core envs agents ${PROJECT_BINARY_DIR}/generated/rlserve DESTINATION ${headers}
        FILES_MATCHING PATTERN *.h)
install(DIRECTORY client/cpp client/program DESTINATION ${headers}/client FILES_MATCHING PATTERN *.h)
install(DIRECTORY client/examples/own_environment DESTINATION ${data}/rlserve/examples
        PATTERN build EXCLUDE)

write_basic_package_version_file(rlserve-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT rlserve NAMESPACE rlserve:: FILE rlserve-targets.cmake DESTINATION ${package})
install(FILES cmake/rlserve-config.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/rlserve-config-version.cmake
        DESTINATION ${package})
