! What the procedures of both precisions share. Not part of the interface: use the module kith.
module kith_common
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  use kith_c
  implicit none

  integer, parameter :: kith_success = 0, kith_error_invalid_argument = 1, kith_error_out_of_memory = 2, &
                        kith_error_io = 3, kith_error_device = 4, kith_error_communication = 5, &
                        kith_error_unavailable = 6, kith_error_internal = 7
  integer, parameter :: kith_memory_host = 0, kith_memory_device = 1
  integer, parameter :: kith_backend_auto = 0, kith_backend_cpu = 1, kith_backend_gpu = 2
  integer, parameter :: kith_cubic_spline = 0, kith_wendland_c2 = 1
  integer, parameter :: kith_attach_gadget = 0, kith_attach_swift = 1

  type :: kith_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: kith_tree
    type(c_ptr) :: handle = c_null_ptr
    integer :: memory = kith_memory_host  !< Where the arrays given to its queries lie.
    integer :: shift = 1                  !< From C's indices to the caller's: 0 if ids stand in for them.
  end type

  !> A view of particles that are not in the tree.
  type :: kith_particles
    type(particles_t) :: view
  end type

  !> This rank's block of a catalogue, with a group to each column. Places count from 1, and 0 means no group.
  !> What was not given or asked for is not allocated.
  type :: kith_groups
    integer(int64) :: total_groups = 0, total_members = 0, first_group = 1, first_member = 1
    integer(int64), allocatable :: sizes(:), offsets(:), labels(:), sizes_by_type(:, :), percolating(:)
    real(real64), allocatable :: masses(:), masses_by_type(:, :), centres(:, :), inertia_radii(:), extents(:)
    real(real64), allocatable :: velocities(:, :), velocity_dispersions(:), radial_velocities(:), means(:, :)
    real(real64), allocatable :: densest_positions(:, :), overdensity_centres(:, :)
    real(real64), allocatable :: overdensity_radii(:, :), overdensity_masses(:, :)
    integer(int64), allocatable :: member_ids(:), group_indices(:), attached_group_indices(:)
  end type

  !> A kith_result, and the first failure in getting it or in copying from it.
  type :: result_t
    type(c_ptr) :: handle = c_null_ptr
    integer :: status = kith_success
    type(array_t) :: found
  contains
    procedure :: has, copy, finish
    procedure, private :: fetch_integers, fetch_integer_table, fetch_reals, fetch_real_table
    generic :: fetch => fetch_integers, fetch_integer_table, fetch_reals, fetch_real_table
  end type

contains

  integer(int64) function bytes_between(first, second)
    type(c_ptr), intent(in) :: first, second
    bytes_between = transfer(second, 0_c_intptr_t) - transfer(first, 0_c_intptr_t)
  end function

  integer(int64) function flag(value)
    logical, intent(in), optional :: value
    flag = 0
    if (present(value)) flag = merge(1, 0, value)
  end function

  type(field_t) function ids_field(ids, memory) result(field)
    integer(int64), intent(in), target :: ids(:)
    integer, intent(in) :: memory
    field = field_t(c_null_ptr, size(ids, kind=int64), 8, 1, int64_type, memory)
    if (field%count > 0) field%data = c_loc(ids(1))
    if (field%count > 1) field%stride = bytes_between(c_loc(ids(1)), c_loc(ids(2)))
  end function

  type(field_t) function types_field(types, memory) result(field)
    integer(int32), intent(in), target :: types(:)
    integer, intent(in) :: memory
    field = field_t(c_null_ptr, size(types, kind=int64), 4, 1, int32_type, memory)
    if (field%count > 0) field%data = c_loc(types(1))
    if (field%count > 1) field%stride = bytes_between(c_loc(types(1)), c_loc(types(2)))
  end function

  !> The identities of queries, as C counts them. `copy` holds them if they had to change.
  type(field_t) function query_ids_field(tree, query_ids, copy) result(field)
    type(kith_tree), intent(in) :: tree
    integer(int64), intent(in) :: query_ids(:)
    integer(int64), allocatable, intent(out), target :: copy(:)
    copy = query_ids - tree%shift
    field = ids_field(copy, kith_memory_host)
  end function

  !> Lends contiguous host memory for a result.
  type(array_t) function lend(values, columns, rows, type) result(array)
    type(*), target :: values(*)
    integer(int64), intent(in) :: columns, rows
    integer, intent(in) :: type
    array = array_t(c_loc(values), rows, columns, type, kith_memory_host)
    if (columns == 0) array = array_t(c_loc(values), 0, 1, type, kith_memory_host)
  end function

  !> Whether all is well so far and there is such an array, which `found` then describes.
  logical function has(self, name)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    has = self%status == kith_success
    if (has) has = c_result_get(self%handle, name//c_null_char, self%found) == kith_success
  end function

  !> Copies an array into `to`, which has room for `count` values of `bits` bits.
  subroutine copy(self, name, to, count, bits)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    type(*), target :: to(*)
    integer(int64), intent(in) :: count
    integer, intent(in) :: bits
    if (self%status /= kith_success) return
    self%status = c_result_copy(self%handle, name//c_null_char, c_loc(to), int(count*(bits/8), c_size_t))
  end subroutine

  subroutine finish(self, status)
    class(result_t), intent(inout) :: self
    integer, intent(out) :: status
    call c_result_destroy(self%handle)
    status = self%status
  end subroutine

  subroutine fetch_integers(self, name, values, shift)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    integer(int64), allocatable, intent(out) :: values(:)
    integer, intent(in), optional :: shift
    integer(int32), allocatable :: narrow(:)
    if (.not. self%has(name)) return
    allocate (values(self%found%rows))
    if (self%found%type == int32_type) then
      allocate (narrow(self%found%rows))
      call self%copy(name, narrow, size(narrow, kind=int64), 32)
      values = narrow
    else
      call self%copy(name, values, size(values, kind=int64), 64)
    end if
    if (present(shift)) values = values + shift
  end subroutine

  subroutine fetch_integer_table(self, name, values)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    integer(int64), allocatable, intent(out) :: values(:, :)
    if (.not. self%has(name)) return
    allocate (values(self%found%columns, self%found%rows))
    call self%copy(name, values, size(values, kind=int64), 64)
  end subroutine

  subroutine fetch_reals(self, name, values)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    real(real64), allocatable, intent(out) :: values(:)
    if (.not. self%has(name)) return
    allocate (values(self%found%rows))
    call self%copy(name, values, size(values, kind=int64), 64)
  end subroutine

  subroutine fetch_real_table(self, name, values)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    real(real64), allocatable, intent(out) :: values(:, :)
    if (.not. self%has(name)) return
    allocate (values(self%found%columns, self%found%rows))
    call self%copy(name, values, size(values, kind=int64), 64)
  end subroutine

  subroutine fetch_groups(from, groups, label_shift, member_shift)
    type(result_t), intent(inout) :: from
    type(kith_groups), intent(out) :: groups
    integer, intent(in) :: label_shift, member_shift
    groups%total_groups = number("total_groups")
    groups%total_members = number("total_members")
    groups%first_group = number("first_group") + 1
    groups%first_member = number("first_member") + 1
    call from%fetch("sizes", groups%sizes)
    call from%fetch("offsets", groups%offsets, 1)
    call from%fetch("labels", groups%labels, label_shift)
    call from%fetch("masses", groups%masses)
    call from%fetch("sizes_by_type", groups%sizes_by_type)
    call from%fetch("masses_by_type", groups%masses_by_type)
    call from%fetch("centres", groups%centres)
    call from%fetch("inertia_radii", groups%inertia_radii)
    call from%fetch("extents", groups%extents)
    call from%fetch("percolating", groups%percolating)
    call from%fetch("velocities", groups%velocities)
    call from%fetch("velocity_dispersions", groups%velocity_dispersions)
    call from%fetch("radial_velocities", groups%radial_velocities)
    call from%fetch("means", groups%means)
    call from%fetch("densest_positions", groups%densest_positions)
    call from%fetch("overdensity_centres", groups%overdensity_centres)
    call from%fetch("overdensity_radii", groups%overdensity_radii)
    call from%fetch("overdensity_masses", groups%overdensity_masses)
    call from%fetch("member_ids", groups%member_ids, member_shift)
    call from%fetch("group_indices", groups%group_indices, 1)
    call from%fetch("attached_group_indices", groups%attached_group_indices, 1)
  contains
    integer(int64) function number(name)
      character(*), intent(in) :: name
      integer(int64) :: values(1)
      values = 0
      call from%copy(name, values, 1_int64, 64)
      number = values(1)
    end function
  end subroutine
end module
