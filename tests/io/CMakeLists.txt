if(KITH_HAS_HDF5)
  kith_add_test(output SOURCES output_file_test.cpp LIBRARIES kith_io RANKS 1 3)
endif()
