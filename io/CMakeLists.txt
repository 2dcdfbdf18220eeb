kith_add_layer(io
  arrays/blocks.cpp arrays/delivery.cpp arrays/host_arrays.cpp arrays/redistribute.cpp
  cosmology/background.cpp cosmology/census.cpp cosmology/mean_spacing.cpp cosmology/scales.cpp
  cosmology/simulation.cpp cosmology/unit_check.cpp
  output/descriptor.cpp output/gadget_header.cpp output/labels.cpp output/output_file.cpp output/output_path.cpp
  output/parallel_write.cpp output/signals.cpp output/staged_file.cpp output/temporary_path.cpp output/text_table.cpp
  catalogue/catalogue_file.cpp catalogue/catalogue_piece.cpp catalogue/columns.cpp catalogue/companions.cpp
  catalogue/contents.cpp catalogue/locate_catalogues.cpp catalogue/member_search.cpp
  catalogue/read_catalogue.cpp catalogue/readers.cpp catalogue/sorted_snapshot.cpp catalogue/stored_catalogue.cpp
  haloes/binding_inputs.cpp haloes/halo_particles.cpp haloes/halo_search.cpp haloes/halo_settings.cpp
  haloes/run_parameters.cpp
  copy/binary_source.cpp copy/snapshot_copy.cpp hdf5/input_file.cpp
  plot/canvas.cpp plot/chart.cpp plot/density_map.cpp plot/grid_plot.cpp plot/group_plot.cpp plot/mass_function.cpp)
add_subdirectory(snapshot)
add_subdirectory(merger_trees)
target_link_libraries(kith_io PUBLIC kith_comm kith_support PRIVATE OpenMP::OpenMP_CXX Threads::Threads)
target_include_directories(kith_io PUBLIC ../domain/include)

if(KITH_HAS_HDF5)
  target_sources(kith_io PRIVATE copy/hdf5_source.cpp hdf5/copying.cpp hdf5/hdf5.cpp hdf5/layout.cpp)
  target_include_directories(kith_io SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
  target_link_libraries(kith_io PUBLIC ${HDF5_C_LIBRARIES} $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
else()
  target_sources(kith_io PRIVATE hdf5/layout_absent.cpp)
endif()

# The plot uses stb, which has no CMake package, so the download is only unpacked.
find_path(KITH_STB_DIR stb_easy_font.h PATH_SUFFIXES stb)
if(KITH_STB_DIR)
  set(stb_SOURCE_DIR ${KITH_STB_DIR})
else()
  message(STATUS "Kith: no system stb; fetching nothings/stb")
  FetchContent_Declare(stb GIT_REPOSITORY https://github.com/nothings/stb.git GIT_TAG 8b5f1f3)
  FetchContent_MakeAvailable(stb)
endif()
target_include_directories(kith_io SYSTEM PRIVATE ${stb_SOURCE_DIR})
