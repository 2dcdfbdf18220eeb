set(sources
  locate.cpp metadata.cpp piece.cpp piece_name.cpp
  parsing/binary_columns.cpp parsing/binary_piece.cpp parsing/cells.cpp parsing/column_names.cpp parsing/file.cpp
  parsing/lines.cpp parsing/table.cpp parsing/text_piece.cpp parsing/text_style.cpp
  formats/catalogue.cpp formats/foreign.cpp formats/formats.cpp
  formats/gadget_binary.cpp formats/npy.cpp formats/ply.cpp formats/text.cpp formats/tipsy.cpp)
if(KITH_HAS_HDF5)
  list(APPEND sources formats/gadget_hdf5.cpp formats/hdf5_dataset.cpp formats/hdf5_header.cpp
       formats/hdf5_cosmology.cpp formats/hdf5_units.cpp formats/unit_text.cpp)
endif()
target_sources(kith_io PRIVATE axes.cpp description.cpp geometry.cpp held_particles.cpp input.cpp snapshot.cpp stored_lengths.cpp
               type_names.cpp ${sources})

# iconv is part of the C library. But conda and Spack put the header of GNU libiconv ahead of it, beside those of HDF5.
find_library(KITH_ICONV_LIBRARY iconv HINTS ${HDF5_INCLUDE_DIRS} PATH_SUFFIXES ../lib)
if(KITH_ICONV_LIBRARY)
  target_link_libraries(kith_io PRIVATE ${KITH_ICONV_LIBRARY})
endif()

# The readers are compiled as one unit, which takes under half the time.
set_target_properties(kith_io PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} TARGET_DIRECTORY kith_io PROPERTIES UNITY_GROUP input)
