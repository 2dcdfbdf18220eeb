kith_add_layer(support cores.cpp environment.cpp interruption.cpp shared_library.cpp thread_team.cpp)
target_link_libraries(kith_support PRIVATE ${CMAKE_DL_LIBS} OpenMP::OpenMP_CXX)
