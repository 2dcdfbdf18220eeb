# Collectives on host memory.
kith_add_layer(comm communicator.cpp messages.cpp placement.cpp threads/group.cpp threads/thread_peers.cpp)
target_link_libraries(kith_comm PUBLIC kith_support PRIVATE Threads::Threads)
if(KITH_HAS_MPI)
  target_sources(kith_comm PRIVATE mpi/mpi_peers.cpp)
  target_link_libraries(kith_comm PRIVATE MPI::MPI_CXX)
endif()

# Bulk data between devices. A target of its own, so that io/ and apps/ get the collectives without src/.
add_library(kith_transport STATIC transport.cpp threads/thread_transport.cpp
  nccl/gpu_turn.cpp nccl/nccl.cpp)
if(KITH_HAS_CUDA)
  target_sources(kith_transport PRIVATE nccl/connection.cpp nccl/nccl_transport.cpp)
endif()
kith_compile_options(kith_transport)
target_link_libraries(kith_transport PUBLIC kith_comm kith_src)
