cmake_minimum_required(VERSION 3.22)
project(Sums LANGUAGES CXX)

option(WITH_NVCC "Compile the functors for the GPU as well as the CPU" OFF)

find_package(Kith REQUIRED COMPONENTS MPI)
find_package(MPI REQUIRED)

if(WITH_NVCC)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # which CMake knows only from 3.25.2
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set_source_files_properties(pressure.cpp normals.cpp PROPERTIES LANGUAGE CUDA)
  set(CMAKE_CUDA_STANDARD 20)
endif()

foreach(name pressure normals)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Kith::kith MPI::MPI_CXX)
  # With no fused multiply-adds but those that you write, the CPU and the GPU give the same bits.
  target_compile_options(${name} PRIVATE $<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off>)
endforeach()
