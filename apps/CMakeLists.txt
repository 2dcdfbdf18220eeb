add_subdirectory(kith)
add_subdirectory(nbody)
