kith_add_layer(api c/kith.cpp c/structs.cpp src/context.cpp src/context_state.cpp src/exchange_check.cpp
  src/memory.cpp src/python_queries.cpp src/queries.cpp src/tree.cpp)
target_include_directories(kith_api PUBLIC include ../domain/include)
target_link_libraries(kith_api PRIVATE kith_domain)

# Writing files is a library of its own, so that a program that only searches needs no HDF5.
add_library(kith_api_files STATIC files/files.cpp)
kith_compile_options(kith_api_files)
target_include_directories(kith_api_files PUBLIC include)
target_link_libraries(kith_api_files PUBLIC kith_io)

set(architectures "")
if(KITH_HAS_CUDA)
  string(JOIN " " architectures ${CMAKE_CUDA_ARCHITECTURES})
endif()
set_source_files_properties(src/context.cpp PROPERTIES COMPILE_DEFINITIONS
  "KITH_CUDA_VERSION=\"${CUDAToolkit_VERSION}\";KITH_GPU_ARCHITECTURES=\"${architectures}\"")
