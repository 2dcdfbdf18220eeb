add_library(kith_api INTERFACE)
target_include_directories(kith_api INTERFACE include ../domain/include)
target_link_libraries(kith_api INTERFACE kith_types)
