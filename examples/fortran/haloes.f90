! Neighbours and haloes of a simulation's own particles, on any number of ranks.
program haloes
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use mpi_f08
  use kith
  implicit none
  integer, parameter :: n = 1000, k = 8
  real(real64) :: pos(3, n), mass(n), distances(k, n)
  integer(int64) :: indices(k, n), labels(n), i
  type(kith_context) :: context
  type(kith_tree) :: tree
  type(kith_groups) :: groups
  integer :: rank, status

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do i = 1, n
    pos(:, i) = mod((n*rank + i - 1)**2*[1237, 4561, 7919], 10007_int64)/100.0_real64
  end do
  mass = 2

  call kith_context_create(context, status, comm=MPI_COMM_WORLD)
  call check()
  call kith_tree_create(tree, context, pos, status, box=[100.07_real64])
  call check()
  call kith_knn(tree, k, distances, indices, status, exclude_self=.true.)
  call check()
  call kith_fof(tree, 5.0_real64, labels, status)
  call check()
  call kith_catalogue(tree, 5.0_real64, groups, status, min_members=10, masses=mass)
  call check()

  print '(a, i0, a, i0, a, f0.6, a, i0, a, i0, a)', 'rank ', rank, ': nearest ', indices(1, 1), ' at ', &
    distances(1, 1), ', label ', labels(1), ', ', groups%total_groups, ' haloes'

  call kith_tree_destroy(tree)
  call kith_context_destroy(context)
  call MPI_Finalize()

contains

  subroutine check()
    if (status == kith_success) return
    write (error_unit, '(a)') kith_last_error()  ! on every rank
    call MPI_Finalize()
    stop 1
  end subroutine
end program
