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
