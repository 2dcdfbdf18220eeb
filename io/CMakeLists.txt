kith_add_layer(io description.cpp)
target_link_libraries(kith_io PUBLIC kith_comm kith_support)
if(KITH_HAS_HDF5)
  target_sources(kith_io PRIVATE hdf5.cpp)
  target_include_directories(kith_io SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
  target_link_libraries(kith_io PUBLIC ${HDF5_C_LIBRARIES} $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
endif()

# Results out.
target_sources(kith_io PRIVATE unfinished.cpp staged_file.cpp output_file.cpp
               $<IF:$<BOOL:${KITH_HAS_HDF5}>,hdf5_layout.cpp,hdf5_layout_absent.cpp>)
