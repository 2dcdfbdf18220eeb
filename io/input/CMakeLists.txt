target_sources(kith_io PRIVATE
  binary_piece.cpp file.cpp formats.cpp gadget_binary.cpp lines.cpp locate.cpp npy.cpp piece.cpp ply.cpp survey.cpp
  table.cpp text.cpp text_piece.cpp tipsy.cpp)
if(KITH_HAS_HDF5)
  target_sources(kith_io PRIVATE gadget_hdf5.cpp hdf5_dataset.cpp hdf5_header.cpp)
endif()
