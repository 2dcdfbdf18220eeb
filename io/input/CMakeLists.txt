set(sources
  binary_piece.cpp file.cpp formats.cpp gadget_binary.cpp lines.cpp locate.cpp npy.cpp piece.cpp ply.cpp survey.cpp
  table.cpp text.cpp text_piece.cpp tipsy.cpp)
if(KITH_HAS_HDF5)
  list(APPEND sources gadget_hdf5.cpp hdf5_dataset.cpp hdf5_header.cpp)
endif()
target_sources(kith_io PRIVATE ${sources})

# Compiled as one unit, which takes under half the time.
set_target_properties(kith_io PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} TARGET_DIRECTORY kith_io PROPERTIES UNITY_GROUP input)
