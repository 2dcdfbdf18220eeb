# Enables CUDA and chooses the GPUs to compile for.
# CUDAARCHS or CMAKE_CUDA_ARCHITECTURES wins; then this machine's GPUs; then A100, H100 and PTX for later ones.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE kith_gpus ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" kith_gpus "${kith_gpus}")
  string(REPLACE "." "" kith_gpus "${kith_gpus}")
  list(REMOVE_DUPLICATES kith_gpus)
  if(NOT kith_gpus)
    set(kith_gpus "80;90-real")
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${kith_gpus}" CACHE STRING "GPU architectures to compile for")
endif()

set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

# CMake learnt this in 3.25.2, and Debian 12 has 3.25.1.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
