! Ranks as OpenMP threads, with no MPI. The points lie on a ring, each rank's between those of the others.
program thread_ranks
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use omp_lib
  use kith
  implicit none
  integer, parameter :: count = 3, n = 20000
  type(kith_thread_ranks) :: ranks
  integer :: status

  call kith_thread_ranks_create(ranks, count, status)
  if (status /= kith_success) error stop 'ranks'
  call omp_set_dynamic(.false.)
  !$omp parallel num_threads(count)
  call run_rank(omp_get_thread_num())
  !$omp end parallel
  call kith_thread_ranks_destroy(ranks)
  print *, 'passed'

contains

  subroutine run_rank(rank)
    integer, intent(in) :: rank
    type(kith_context) :: context
    type(kith_tree) :: tree
    type(kith_statistics) :: counted
    real(real64) :: pos(1, n)
    integer(int64) :: counts(n)
    integer :: status, i

    pos(1, :) = [(count*i + rank, i=0, n - 1)]
    ! Inside a parallel region, OpenMP gives Kith fewer threads than it asks for.
    call kith_context_create(context, status, thread_ranks=ranks, rank=rank, device=kith_backend_cpu, threads=2)
    if (status /= kith_success) error stop 'context'
    call kith_tree_create(tree, context, pos, status, box=[real(count*n, real64)])
    if (status /= kith_success) error stop 'tree'
    call kith_radius_counts(tree, 2d0, counts, status)
    if (status /= kith_success .or. any(counts /= 5)) error stop 'counts'

    call kith_context_statistics(context, counted, status, reset=.true.)
    if (status /= kith_success .or. counted%owned_points /= kith_tree_owned_size(tree)) error stop 'owned points'
    if (counted%collectives == 0 .or. counted%messages == 0 .or. counted%seconds_waiting <= 0) error stop 'statistics'
    if (kith_context_phase_seconds(context, 'build') /= 0) error stop 'reset'
    call kith_tree_update(tree, pos + 0.5d0, status)
    if (kith_context_phase_seconds(context, 'build') <= 0) error stop 'seconds'
    call kith_tree_destroy(tree)
    call kith_context_destroy(context)
  end subroutine
end program
