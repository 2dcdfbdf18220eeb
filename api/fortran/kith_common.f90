! What the procedures of both precisions share. Not part of the interface: use the module kith.
module kith_common
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use kith_c
  implicit none

  integer, parameter :: kith_success = 0, kith_error_invalid_argument = 1, kith_error_out_of_memory = 2, &
                        kith_error_io = 3, kith_error_device = 4, kith_error_communication = 5, &
                        kith_error_unavailable = 6, kith_error_internal = 7
  integer, parameter :: kith_memory_host = 0, kith_memory_device = 1
  integer, parameter :: kith_backend_auto = 0, kith_backend_cpu = 1, kith_backend_gpu = 2
  integer, parameter :: kith_cubic_spline = 0, kith_wendland_c2 = 1, kith_wendland_c4 = 2, kith_wendland_c6 = 3
  integer, parameter :: kith_top_hat = 4, kith_linear = 5, kith_quadratic = 6, kith_gaussian = 7
  integer, parameter :: kith_project_x = 1, kith_project_y = 2, kith_project_z = 3
  integer, parameter :: kith_sight_x = 0, kith_sight_y = 1, kith_sight_z = 2, kith_sight_midpoint = 3
  integer, parameter :: kith_gather = 0, kith_scatter = 1
  integer, parameter :: kith_attach_gadget = 0, kith_attach_swift = 1
  integer, parameter :: particle_fields = 9

  type :: kith_thread_ranks
    type(c_ptr) :: handle = c_null_ptr
  end type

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
    type(argument_t) :: view(1 + particle_fields)
  end type

  !> This rank's block of the subhaloes, with one to each column. Indices and ranks count from 1.
  type :: kith_subhaloes
    integer(int64) :: total = 0, first = 1
    integer(int64), allocatable :: sizes(:), offsets(:), groups(:), ranks(:), parent_ranks(:), most_bound_ids(:)
    integer(int64), allocatable :: sizes_by_type(:, :)
    real(real64), allocatable :: positions(:, :), masses(:), masses_by_type(:, :), centres(:, :), velocities(:, :)
    real(real64), allocatable :: velocity_dispersions(:), spins(:, :), vmax(:), vmax_radii(:), half_mass_radii(:)
    real(real64), allocatable :: half_mass_radii_by_type(:, :), overdensity_radii(:, :), overdensity_masses(:, :)
    real(real64), allocatable :: spin_parameters(:, :), axis_ratios(:, :), axes(:, :, :), concentrations(:, :)
    real(real64), allocatable :: profiles(:, :), aperture_masses(:, :), aperture_masses_by_type(:, :, :)
  end type

  !> This rank's block of a catalogue, with a group to each column. Indices count from 1, and 0 means no group.
  !> What was not given or asked for is not allocated.
  type :: kith_groups
    integer(int64) :: total_groups = 0, total_members = 0, first_group = 1, first_member = 1
    integer(int64), allocatable :: sizes(:), offsets(:), labels(:), sizes_by_type(:, :), percolating(:)
    real(real64), allocatable :: masses(:), masses_by_type(:, :), centres(:, :), inertia_radii(:), extents(:)
    real(real64), allocatable :: velocities(:, :), velocity_dispersions(:), radial_velocities(:), means(:, :)
    real(real64), allocatable :: densest_positions(:, :), overdensity_centres(:, :)
    real(real64), allocatable :: overdensity_radii(:, :), overdensity_masses(:, :)
    integer(int64), allocatable :: member_ids(:), group_indices(:), attached_group_indices(:)
    integer(int64), allocatable :: member_indices(:), subhalo_counts(:), first_subhaloes(:)
    real(real64), allocatable :: positions(:, :), spins(:, :), vmax(:), vmax_radii(:)
    real(real64), allocatable :: spin_parameters(:, :), axis_ratios(:, :), axes(:, :, :), concentrations(:, :)
    real(real64), allocatable :: profiles(:, :), aperture_masses(:, :), aperture_masses_by_type(:, :, :)
    type(kith_subhaloes) :: subhaloes
  end type

  !> This rank's planes of a grid, which are the values of the last index. Axes that the grid lacks come first, and have
  !> one cell.
  type :: kith_cells
    integer(int64), allocatable :: shape(:)
    real(real64), allocatable :: low(:), high(:)
    integer(int64) :: first_plane = 1, planes = 0
    real(real64) :: mass = 0
    real(real64), allocatable :: densities(:, :, :), means(:, :, :, :)
  end type

  !> A kith_result, and the first failure in getting it or in copying from it.
  type :: result_t
    type(c_ptr) :: handle = c_null_ptr
    integer :: status = kith_success
    type(array_t) :: found
  contains
    procedure :: has, copy, number, finish
    procedure, private :: fetch_integers, fetch_integer_table, fetch_reals, fetch_real_table, fetch_real_tables
    generic :: fetch => fetch_integers, fetch_integer_table, fetch_reals, fetch_real_table, fetch_real_tables
  end type

contains

  integer(int64) function bytes_between(first, second)
    type(c_ptr), intent(in) :: first, second
    bytes_between = transfer(second, 0_c_intptr_t) - transfer(first, 0_c_intptr_t)
  end function

  ! Each function that ends in _argument gives one argument of a query, or a blank one if the value is absent.

  type(argument_t) function named(name) result(argument)
    character(*), intent(in) :: name
    argument%name(:len(name)) = transfer(name, argument%name)
  end function

  type(argument_t) function integer_argument(name, value) result(argument)
    character(*), intent(in) :: name
    integer, intent(in), optional :: value
    if (.not. present(value)) return
    argument = named(name)
    argument%number = value
  end function

  type(argument_t) function flag_argument(name, value) result(argument)
    character(*), intent(in) :: name
    logical, intent(in), optional :: value
    if (present(value)) argument = integer_argument(name, merge(1, 0, value))
  end function

  type(argument_t) function ids_argument(name, ids, memory) result(argument)
    character(*), intent(in) :: name
    integer(int64), intent(in), target, optional :: ids(:)
    integer, intent(in) :: memory
    if (.not. present(ids)) return
    argument = named(name)
    argument%field = field_t(c_null_ptr, size(ids, kind=int64), 8, 1, int64_type, memory)
    if (size(ids) > 0) argument%field%data = c_loc(ids(1))
    if (size(ids) > 1) argument%field%stride = bytes_between(c_loc(ids(1)), c_loc(ids(2)))
  end function

  type(argument_t) function types_argument(name, types, memory) result(argument)
    character(*), intent(in) :: name
    integer(int32), intent(in), target, optional :: types(:)
    integer, intent(in) :: memory
    if (.not. present(types)) return
    argument = named(name)
    argument%field = field_t(c_null_ptr, size(types, kind=int64), 4, 1, int32_type, memory)
    if (size(types) > 0) argument%field%data = c_loc(types(1))
    if (size(types) > 1) argument%field%stride = bytes_between(c_loc(types(1)), c_loc(types(2)))
  end function

  !> `labels` must be contiguous.
  type(argument_t) function labels_argument(name, labels, memory) result(argument)
    character(*), intent(in) :: name
    integer(int32), intent(in), target, optional :: labels(:, :)
    integer, intent(in) :: memory
    if (.not. present(labels)) return
    argument = named(name)
    argument%field = field_t(c_null_ptr, size(labels, 2, int64), 4*size(labels, 1), size(labels, 1), int32_type, memory)
    if (size(labels, kind=int64) > 0) argument%field%data = c_loc(labels(1, 1))
  end function

  !> Lends contiguous host memory for a result. `extents` is the shape of `values`.
  type(argument_t) function lent_argument(name, values, extents, type) result(argument)
    character(*), intent(in) :: name
    type(*), target :: values(*)
    integer(int64), intent(in) :: extents(:)
    integer, intent(in) :: type
    argument = named(name)
    argument%array = array_t(c_loc(values), 0, 1, type, kith_memory_host)
    if (size(extents) == 2) argument%array%columns = max(extents(1), 1_int64)
    argument%array%rows = product(extents)/argument%array%columns
  end function

  !> The arguments for other particles, with names such as "attached.masses".
  function particles_arguments(name, particles) result(arguments)
    character(*), intent(in) :: name
    type(kith_particles), intent(in), optional :: particles
    type(argument_t) :: arguments(1 + particle_fields)
    integer :: i
    if (.not. present(particles)) return
    arguments = particles%view
    do i = 1, size(arguments)
      if (arguments(i)%name(1) == c_null_char) cycle
      arguments(i)%name = eoshift(arguments(i)%name, -len(name) - 1)
      arguments(i)%name(:len(name) + 1) = transfer(name//".", arguments(i)%name)
    end do
  end function

  !> Runs a query. Call `finish` on what it gives.
  type(result_t) function query(tree, name, arguments) result(answer)
    type(kith_tree), intent(in) :: tree
    character(*), intent(in) :: name
    type(argument_t), intent(in) :: arguments(:)
    answer%status = c_query(tree%handle, name//c_null_char, arguments, size(arguments, kind=int64), answer%handle)
  end function

  !> Runs a query whose results all go into lent arrays or to a callback, and gives its status.
  integer function run(tree, name, arguments) result(status)
    type(kith_tree), intent(in) :: tree
    character(*), intent(in) :: name
    type(argument_t), intent(in) :: arguments(:)
    status = c_query(tree%handle, name//c_null_char, arguments, size(arguments, kind=int64))
  end function

  !> Runs a move between two contiguous arrays, whose last dimension counts the particles. `to` is in host memory.
  integer function move(tree, name, from, to, type, bits) result(status)
    type(kith_tree), intent(in) :: tree
    character(*), intent(in) :: name
    type(*), target :: from(..), to(..)
    integer, intent(in) :: type, bits
    type(argument_t) :: source, lent
    integer(int64) :: extents(rank(from)), room(rank(to)), width

    extents = max(shape(from, int64), 0_int64)  ! gfortran gives -1 for some empty arrays.
    width = product(extents(:rank(from) - 1))
    source = named("fields")
    source%field = field_t(c_null_ptr, product(extents(max(rank(from), 1):)), width*(bits/8), width, type, tree%memory)
    if (product(extents) > 0) source%field%data = c_loc(from)

    room = max(shape(to, int64), 0_int64)
    width = max(product(room(:rank(to) - 1)), 1_int64)
    lent = named("field0")
    lent%array = array_t(c_null_ptr, product(room)/width, width, type, kith_memory_host)
    if (product(room) > 0) lent%array%data = c_loc(to)
    status = run(tree, name, [source, lent])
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

  !> A result that is one integer, or 0 after a failure.
  integer(int64) function number(self, name)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    integer(int64) :: values(1)
    values = 0
    call self%copy(name, values, 1_int64, 64)
    number = values(1)
  end function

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

  !> For a result whose rows are each `count` lists of equal length.
  subroutine fetch_real_tables(self, name, values, count)
    class(result_t), intent(inout) :: self
    character(*), intent(in) :: name
    real(real64), allocatable, intent(out) :: values(:, :, :)
    integer, intent(in) :: count
    if (.not. self%has(name)) return
    allocate (values(self%found%columns/count, count, self%found%rows))
    call self%copy(name, values, size(values, kind=int64), 64)
  end subroutine

  subroutine fetch_cells(from, cells)
    type(result_t), intent(inout) :: from
    type(kith_cells), intent(inout) :: cells
    real(real64), allocatable :: mass(:)
    integer(int64) :: extents(3), last
    if (from%status /= kith_success) return
    call from%fetch("shape", cells%shape)
    call from%fetch("low", cells%low)
    call from%fetch("high", cells%high)
    call from%fetch("mass", mass)
    cells%mass = mass(1)
    cells%first_plane = from%number("first_plane") + 1
    cells%planes = from%number("planes")
    last = cells%first_plane + cells%planes - 1
    extents = 1
    extents(3:4 - size(cells%shape):-1) = cells%shape
    allocate (cells%densities(extents(1), extents(2), cells%first_plane:last))
    call from%copy("densities", cells%densities, size(cells%densities, kind=int64), 64)
    if (.not. from%has("means")) return
    allocate (cells%means(from%found%columns, extents(1), extents(2), cells%first_plane:last))
    call from%copy("means", cells%means, size(cells%means, kind=int64), 64)
  end subroutine

  subroutine fetch_subhaloes(from, subhaloes, member_shift)
    type(result_t), intent(inout) :: from
    type(kith_subhaloes), intent(out) :: subhaloes
    integer, intent(in) :: member_shift
    subhaloes%total = from%number("subhaloes.total")
    subhaloes%first = from%number("subhaloes.first") + 1
    call from%fetch("subhaloes.sizes", subhaloes%sizes)
    call from%fetch("subhaloes.offsets", subhaloes%offsets, 1)
    call from%fetch("subhaloes.groups", subhaloes%groups, 1)
    call from%fetch("subhaloes.ranks", subhaloes%ranks, 1)
    call from%fetch("subhaloes.parent_ranks", subhaloes%parent_ranks, 1)
    call from%fetch("subhaloes.most_bound_ids", subhaloes%most_bound_ids, member_shift)
    call from%fetch("subhaloes.positions", subhaloes%positions)
    call from%fetch("subhaloes.masses", subhaloes%masses)
    call from%fetch("subhaloes.sizes_by_type", subhaloes%sizes_by_type)
    call from%fetch("subhaloes.masses_by_type", subhaloes%masses_by_type)
    call from%fetch("subhaloes.centres", subhaloes%centres)
    call from%fetch("subhaloes.velocities", subhaloes%velocities)
    call from%fetch("subhaloes.velocity_dispersions", subhaloes%velocity_dispersions)
    call from%fetch("subhaloes.spins", subhaloes%spins)
    call from%fetch("subhaloes.vmax", subhaloes%vmax)
    call from%fetch("subhaloes.vmax_radii", subhaloes%vmax_radii)
    call from%fetch("subhaloes.half_mass_radii", subhaloes%half_mass_radii)
    call from%fetch("subhaloes.half_mass_radii_by_type", subhaloes%half_mass_radii_by_type)
    call from%fetch("subhaloes.overdensity_radii", subhaloes%overdensity_radii)
    call from%fetch("subhaloes.overdensity_masses", subhaloes%overdensity_masses)
    call from%fetch("subhaloes.spin_parameters", subhaloes%spin_parameters)
    call from%fetch("subhaloes.axis_ratios", subhaloes%axis_ratios)
    call from%fetch("subhaloes.axes", subhaloes%axes, 3)
    call from%fetch("subhaloes.concentrations", subhaloes%concentrations)
    call from%fetch("subhaloes.profiles", subhaloes%profiles)
    call from%fetch("subhaloes.aperture_masses", subhaloes%aperture_masses)
    if (.not. allocated(subhaloes%aperture_masses)) return
    call from%fetch("subhaloes.aperture_masses_by_type", subhaloes%aperture_masses_by_type, &
                    size(subhaloes%aperture_masses, 1))
  end subroutine

  subroutine fetch_groups(from, groups, label_shift, member_shift)
    type(result_t), intent(inout) :: from
    type(kith_groups), intent(out) :: groups
    integer, intent(in) :: label_shift, member_shift
    groups%total_groups = from%number("total_groups")
    groups%total_members = from%number("total_members")
    groups%first_group = from%number("first_group") + 1
    groups%first_member = from%number("first_member") + 1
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
    call from%fetch("member_indices", groups%member_indices, 1)
    call from%fetch("subhalo_counts", groups%subhalo_counts)
    call from%fetch("first_subhaloes", groups%first_subhaloes, 1)
    call from%fetch("positions", groups%positions)
    call from%fetch("spins", groups%spins)
    call from%fetch("spin_parameters", groups%spin_parameters)
    call from%fetch("axis_ratios", groups%axis_ratios)
    call from%fetch("axes", groups%axes, 3)
    call from%fetch("vmax", groups%vmax)
    call from%fetch("vmax_radii", groups%vmax_radii)
    call from%fetch("concentrations", groups%concentrations)
    call from%fetch("profiles", groups%profiles)
    call from%fetch("aperture_masses", groups%aperture_masses)
    if (allocated(groups%aperture_masses)) then
      call from%fetch("aperture_masses_by_type", groups%aperture_masses_by_type, size(groups%aperture_masses, 1))
    end if
    call fetch_subhaloes(from, groups%subhaloes, member_shift)
  end subroutine
end module
