cmake_minimum_required(VERSION 3.22)
project(Haloes LANGUAGES C)

find_package(Kith REQUIRED COMPONENTS MPI)
find_package(MPI REQUIRED)

add_executable(haloes haloes.c)
target_link_libraries(haloes PRIVATE Kith::kith MPI::MPI_C)
