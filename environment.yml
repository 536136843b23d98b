# Everything that the build and the tests need, without root. With it active, ./run installs nothing.
name: rlserve
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - cli11
  - cpp-httplib
  - eigen
  - libabseil
  - libgrpc
  - libhwy
  - libonnx
  - libprotobuf
  - libsqlite
  - lz4-c
  - onednn * omp*
  - openssl >=3
  - prometheus-cpp
  - spdlog
  - zlib
  # For the tests.
  - gmock
  - gtest
  - python 3.12.*
