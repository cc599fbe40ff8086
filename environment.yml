# All that building and testing need, for machines without root or apt:
#   micromamba create -f environment.yml && micromamba activate tilewright
name: tilewright
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - c-compiler
  - cmake>=3.22
  - ninja
  - ccache
  - fmt
  - nlohmann_json
  - sqlite
  - cli11
  - xxhash
  - dlpack
  - pkg-config
  - eigen
  - catch2
  - benchmark
  - gdb
  - openmpi=4
  - binutils
  - python
  - numpy
  - libopenblas
  # For NVIDIA GPUs. The CPU needs none of these.
  - cuda-version=13
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-cupti-dev
  - libcublas-dev
