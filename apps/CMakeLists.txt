add_subdirectory(kith)
