cmake_minimum_required(VERSION 3.22)
project(Haloes LANGUAGES Fortran)

find_package(Kith REQUIRED COMPONENTS MPI Fortran)
find_package(MPI REQUIRED)

add_executable(haloes haloes.f90)
target_link_libraries(haloes PRIVATE Kith::fortran MPI::MPI_Fortran)
