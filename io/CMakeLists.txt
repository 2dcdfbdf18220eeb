kith_add_layer(io description.cpp snapshot.cpp)
target_link_libraries(kith_io PUBLIC kith_comm kith_support PRIVATE Threads::Threads)
if(KITH_HAS_HDF5)
  target_sources(kith_io PRIVATE hdf5.cpp)
  target_include_directories(kith_io SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
  target_link_libraries(kith_io PUBLIC ${HDF5_C_LIBRARIES} $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
endif()

# Particles in.
add_subdirectory(input)

# Results out.
target_sources(kith_io PRIVATE unfinished.cpp staged_file.cpp output_file.cpp output_path.cpp gadget_header.cpp
               $<IF:$<BOOL:${KITH_HAS_HDF5}>,hdf5_layout.cpp,hdf5_layout_absent.cpp>)

# Catalogues and their plot. stb has no CMake package, so the download is only unpacked.
target_sources(kith_io PRIVATE host_arrays.cpp cosmology.cpp leading_groups.cpp group_table.cpp group_csv.cpp
               catalogue_file.cpp canvas.cpp group_plot.cpp)
target_include_directories(kith_io PUBLIC ../domain/include)
find_path(KITH_STB_DIR stb_easy_font.h PATH_SUFFIXES stb)
if(KITH_STB_DIR)
  set(stb_SOURCE_DIR ${KITH_STB_DIR})
else()
  message(STATUS "Kith: no system stb; fetching nothings/stb")
  FetchContent_Declare(stb GIT_REPOSITORY https://github.com/nothings/stb.git GIT_TAG 8b5f1f3)
  FetchContent_MakeAvailable(stb)
endif()
target_include_directories(kith_io SYSTEM PRIVATE ${stb_SOURCE_DIR})
