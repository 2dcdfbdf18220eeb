! Kith's Fortran interface: the module kith. docs/c-and-fortran.md describes it.

module kith_single
  use kith_common
  implicit none
  integer, parameter :: wp = real32
#include "queries.inc"
end module

module kith_double
  use kith_common
  implicit none
  integer, parameter :: wp = real64
#include "queries.inc"
end module

module kith_moves_real32
#define VALUE_TYPE real(real32)
#define TYPE_CODE float32_type
#include "moves.inc"
end module

module kith_moves_real64
#define VALUE_TYPE real(real64)
#define TYPE_CODE float64_type
#include "moves.inc"
end module

module kith_moves_int8
#define VALUE_TYPE integer(int8)
#define TYPE_CODE int8_type
#include "moves.inc"
end module

module kith_moves_int16
#define VALUE_TYPE integer(int16)
#define TYPE_CODE int16_type
#include "moves.inc"
end module

module kith_moves_int32
#define VALUE_TYPE integer(int32)
#define TYPE_CODE int32_type
#include "moves.inc"
end module

module kith_moves_int64
#define VALUE_TYPE integer(int64)
#define TYPE_CODE int64_type
#include "moves.inc"
end module

module kith_handles
  use kith_common
  implicit none
  private
  public :: kith_thread_ranks_create, kith_thread_ranks_destroy, kith_context_create, kith_context_statistics, &
            kith_context_phase_seconds, kith_context_release_memory, kith_context_destroy, kith_tree_owned_size, &
            kith_tree_destroy, kith_last_error

  interface kith_context_create
    module procedure context_create
#ifdef KITH_HAS_MPI_F08
    module procedure context_create_f08
#endif
  end interface

contains

  subroutine kith_thread_ranks_create(ranks, count, status)
    type(kith_thread_ranks), intent(out) :: ranks
    integer, intent(in) :: count
    integer, intent(out) :: status
    status = c_thread_ranks_create(int(count, int64), ranks%handle)
  end subroutine

  subroutine kith_thread_ranks_destroy(ranks)
    type(kith_thread_ranks), intent(inout) :: ranks
    call c_thread_ranks_destroy(ranks%handle)
    ranks%handle = c_null_ptr
  end subroutine

  subroutine context_create(context, status, comm, device, gpu, stream, threads, memory_limit, thread_ranks, rank)
    type(kith_context), intent(out) :: context
    integer, intent(out) :: status
    integer, intent(in), optional :: comm, device, gpu, threads, rank
    integer(c_intptr_t), intent(in), optional :: stream
    integer(int64), intent(in), optional :: memory_limit
    type(kith_thread_ranks), intent(in), optional :: thread_ranks
    type(context_options_t) :: options

    options%size = c_sizeof(options)
    if (present(comm)) options%comm = comm
    if (present(device)) options%device = device
    if (present(gpu)) options%gpu = gpu
    if (present(stream)) options%stream = transfer(stream, c_null_ptr)
    if (present(threads)) options%threads = threads
    if (present(memory_limit)) options%memory_limit = memory_limit
    if (present(thread_ranks)) options%thread_ranks = thread_ranks%handle
    if (present(rank)) options%rank = rank
    status = c_context_create(options, context%handle)
  end subroutine

#ifdef KITH_HAS_MPI_F08
  subroutine context_create_f08(context, status, comm, device, gpu, stream, threads, memory_limit)
    use mpi_f08, only: MPI_Comm
    type(kith_context), intent(out) :: context
    integer, intent(out) :: status
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in), optional :: device, gpu, threads
    integer(c_intptr_t), intent(in), optional :: stream
    integer(int64), intent(in), optional :: memory_limit
    call context_create(context, status, comm%MPI_VAL, device, gpu, stream, threads, memory_limit)
  end subroutine
#endif

  subroutine kith_context_statistics(context, statistics, status, reset)
    type(kith_context), intent(in) :: context
    type(kith_statistics), intent(out) :: statistics
    integer, intent(out) :: status
    logical, intent(in), optional :: reset
    status = c_context_statistics(context%handle, statistics, c_sizeof(statistics))
    if (status /= kith_success .or. .not. present(reset)) return
    if (reset) status = c_context_reset_statistics(context%handle)
  end subroutine

  !> The time that this rank has spent in a phase, such as "build" or "search"; 0 if no phase of that name has run.
  real(real64) function kith_context_phase_seconds(context, phase) result(seconds)
    type(kith_context), intent(in) :: context
    character(*), intent(in) :: phase
    if (c_context_phase_seconds(context%handle, trim(phase)//c_null_char, seconds) /= kith_success) seconds = 0
  end function

  subroutine kith_context_release_memory(context, status)
    type(kith_context), intent(in) :: context
    integer, intent(out) :: status
    status = c_context_release_memory(context%handle)
  end subroutine

  subroutine kith_context_destroy(context)
    type(kith_context), intent(inout) :: context
    call c_context_destroy(context%handle)
    context%handle = c_null_ptr
  end subroutine

  !> The number of points that Kith's decomposition assigns to this rank.
  pure integer(int64) function kith_tree_owned_size(tree)
    type(kith_tree), intent(in) :: tree
    kith_tree_owned_size = c_tree_owned_size(tree%handle)
  end function

  subroutine kith_tree_destroy(tree)
    type(kith_tree), intent(inout) :: tree
    call c_tree_destroy(tree%handle)
    tree%handle = c_null_ptr
  end subroutine

  !> The message of the last call that failed on this thread.
  function kith_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
    allocate (character(size(letters)) :: message)
    if (size(letters) > 0) message = transfer(letters, message)
  end function
end module

module kith
  use kith_common, only: kith_thread_ranks, kith_context, kith_statistics, kith_tree, kith_particles, kith_groups, &
                         kith_subhaloes, kith_success, kith_error_invalid_argument, kith_error_out_of_memory, &
                         kith_error_io, kith_error_device, kith_error_communication, kith_error_unavailable, &
                         kith_error_internal, kith_memory_host, kith_memory_device, kith_backend_auto, &
                         kith_backend_cpu, kith_backend_gpu, kith_cubic_spline, kith_wendland_c2, kith_wendland_c4, &
                         kith_wendland_c6, kith_top_hat, kith_linear, kith_quadratic, kith_gaussian, kith_gather, &
                         kith_scatter, kith_attach_gadget, kith_attach_swift
  use kith_common, only: kith_cells, kith_project_x, kith_project_y, kith_project_z
  use kith_common, only: kith_sight_x, kith_sight_y, kith_sight_z, kith_sight_midpoint
  use kith_handles
  use kith_single
  use kith_double
  use kith_moves_real32
  use kith_moves_real64
  use kith_moves_int8
  use kith_moves_int16
  use kith_moves_int32
  use kith_moves_int64
  implicit none
end module
