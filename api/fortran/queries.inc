! The body of a module of the procedures that take reals of kind wp. docs/c-and-fortran.md describes them.
  private
  public :: kith_tree_create, kith_knn, kith_knn_batches, kith_fof, kith_radius_counts, kith_radius_search, &
            kith_density, kith_pairs, kith_catalogue, kith_particles_view

  interface kith_tree_create; module procedure tree_create; end interface
  interface kith_knn; module procedure knn; end interface
  interface kith_knn_batches; module procedure knn_batches; end interface
  interface kith_fof; module procedure fof; end interface
  interface kith_radius_counts; module procedure radius_counts; end interface
  interface kith_radius_search; module procedure radius_search; end interface
  interface kith_density; module procedure density; end interface
  interface kith_pairs; module procedure pairs; end interface
  interface kith_catalogue; module procedure catalogue; end interface
  interface kith_particles_view; module procedure particles; end interface

  integer, parameter :: bits = storage_size(1.0_wp), real_type = merge(float32_type, float64_type, bits == 32)

  abstract interface
    !> Some rows of kith_knn, in host memory.
    subroutine batch_callback(query_indices, distances, indices, values)
      import
      integer(int64), intent(in) :: query_indices(:), indices(:, :)
      real(wp), intent(in) :: distances(:, :), values(:, :, :)
    end subroutine
  end interface

  type :: batch_receiver
    procedure(batch_callback), pointer, nopass :: callback
    integer :: shift
  end type

contains

  type(points_t) function points_of(pos, memory) result(points)
    real(wp), intent(in), target :: pos(:, :)
    integer, intent(in) :: memory
    integer :: axis
    points = points_t(c_null_ptr, bits/8, size(pos, 2, int64), size(pos, 1), real_type, memory)
    do axis = 1, min(size(pos, 1), size(points%axes))
      if (points%count > 0) points%axes(axis) = c_loc(pos(axis, 1))
      if (points%count > 1) points%strides(axis) = bytes_between(c_loc(pos(axis, 1)), c_loc(pos(axis, 2)))
    end do
  end function

  type(field_t) function field_of(values, memory) result(field)
    real(wp), intent(in), target :: values(:)
    integer, intent(in) :: memory
    field = field_t(c_null_ptr, size(values, kind=int64), bits/8, 1, real_type, memory)
    if (field%count > 0) field%data = c_loc(values(1))
    if (field%count > 1) field%stride = bytes_between(c_loc(values(1)), c_loc(values(2)))
  end function

  !> `values` must be contiguous.
  type(field_t) function table_of(values, memory) result(field)
    real(wp), intent(in), target :: values(:, :)
    integer, intent(in) :: memory
    field = field_t(c_null_ptr, size(values, 2, int64), size(values, 1)*(bits/8), size(values, 1), real_type, memory)
    if (size(values, kind=int64) > 0) field%data = c_loc(values(1, 1))
  end function

  !> Widens `values` into `copy`, and gives its address and size.
  subroutine list_of(values, copy, address, count)
    real(wp), intent(in) :: values(:)
    real(real64), allocatable, intent(out), target :: copy(:)
    type(c_ptr), intent(out) :: address
    integer(int64), intent(out) :: count
    copy = values
    count = size(copy)
    address = c_null_ptr
    if (count > 0) address = c_loc(copy)
  end subroutine

  subroutine tree_create(tree, context, pos, status, box, ids, memory)
    type(kith_tree), intent(out) :: tree
    type(kith_context), intent(in) :: context
    real(wp), intent(in), target :: pos(:, :)
    integer, intent(out) :: status
    real(wp), intent(in), optional :: box(:)
    integer(int64), intent(in), target, optional :: ids(:)
    integer, intent(in), optional :: memory
    type(tree_options_t) :: options
    real(real64), allocatable, target :: lengths(:)

    call c_tree_defaults(options, c_sizeof(options))
    if (present(memory)) tree%memory = memory
    if (present(box)) call list_of(box, lengths, options%box, options%box_count)
    if (present(ids)) options%ids = ids_field(ids, tree%memory)
    tree%shift = merge(0, 1, present(ids))
    status = c_tree_create(context%handle, points_of(pos, tree%memory), options, tree%handle)
  end subroutine

  type(knn_options_t) function knn_options(tree, k, queries, exclude_self, max_distance, kth_only) result(options)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: k
    real(wp), intent(in), target, optional :: queries(:, :)
    logical, intent(in), optional :: exclude_self, kth_only
    real(wp), intent(in), optional :: max_distance

    call c_knn_defaults(options, c_sizeof(options))
    options%k = k
    options%exclude_self = flag(exclude_self)
    options%kth_only = flag(kth_only)
    if (present(queries)) options%queries = points_of(queries, tree%memory)
    if (present(max_distance)) options%max_distance = max_distance
  end function

  subroutine knn(tree, k, distances, indices, status, queries, exclude_self, query_ids, max_distance, kth_only, &
                 attributes, values)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: k
    real(wp), intent(out), contiguous, target :: distances(:, :)
    integer(int64), intent(out), contiguous, target :: indices(:, :)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: queries(:, :), max_distance
    logical, intent(in), optional :: exclude_self, kth_only
    integer(int64), intent(in), optional :: query_ids(:)
    real(wp), intent(in), contiguous, target, optional :: attributes(:, :)
    real(wp), intent(out), contiguous, optional :: values(:, :, :)
    type(knn_options_t) :: options
    type(field_t), target :: attribute
    type(result_t) :: result
    integer(int64), allocatable, target :: ids(:)

    options = knn_options(tree, k, queries, exclude_self, max_distance, kth_only)
    options%distances = lend(distances, size(distances, 1, int64), size(distances, 2, int64), real_type)
    options%indices = lend(indices, size(indices, 1, int64), size(indices, 2, int64), int64_type)
    if (present(query_ids)) options%query_ids = query_ids_field(tree, query_ids, ids)
    if (present(attributes)) then
      attribute = table_of(attributes, tree%memory)
      options%attributes = c_loc(attribute)
      options%attribute_count = 1
    end if
    result%status = c_knn(tree%handle, options, result%handle)
    if (present(values)) call result%copy("attribute0", values, size(values, kind=int64), bits)
    call result%finish(status)
    if (status == kith_success) indices = indices + tree%shift
  end subroutine

  subroutine knn_batches(tree, k, attributes, callback, status, queries, exclude_self, query_ids, max_distance)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: k
    real(wp), intent(in), contiguous, target :: attributes(:, :)
    procedure(batch_callback) :: callback
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: queries(:, :), max_distance
    logical, intent(in), optional :: exclude_self
    integer(int64), intent(in), optional :: query_ids(:)
    type(knn_options_t) :: options
    type(field_t), target :: attribute
    type(batch_receiver), target :: receiver
    integer(int64), allocatable, target :: ids(:)

    options = knn_options(tree, k, queries, exclude_self, max_distance)
    if (present(query_ids)) options%query_ids = query_ids_field(tree, query_ids, ids)
    attribute = table_of(attributes, tree%memory)
    options%attributes = c_loc(attribute)
    options%attribute_count = min(attribute%width, 1_int64)
    receiver%callback => callback
    receiver%shift = tree%shift
    status = c_knn_batches(tree%handle, options, c_funloc(receive_batch), c_loc(receiver))
  end subroutine

  integer(c_int) function receive_batch(user, handle) bind(c, name="") result(status)
    type(c_ptr), value :: user, handle
    type(batch_receiver), pointer :: receiver
    type(result_t) :: batch
    integer(int64), allocatable :: query_indices(:), indices(:, :)
    real(wp), allocatable :: distances(:, :), values(:, :, :)
    integer(int64) :: width

    call c_f_pointer(user, receiver)
    batch%handle = handle
    call batch%fetch("query_indices", query_indices, 1)
    call batch%fetch("indices", indices)
    status = batch%status
    if (status /= kith_success) return
    width = 0
    if (batch%has("attribute0")) width = batch%found%columns/size(indices, 1)
    allocate (distances(size(indices, 1), size(indices, 2)), values(width, size(indices, 1), size(indices, 2)))
    call batch%copy("distances", distances, size(distances, kind=int64), bits)
    if (width > 0) call batch%copy("attribute0", values, size(values, kind=int64), bits)
    status = batch%status
    if (status == kith_success) call receiver%callback(query_indices, distances, indices + receiver%shift, values)
  end function

  subroutine fof(tree, link_length, labels, status)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: link_length
    integer(int64), intent(out), contiguous, target :: labels(:)
    integer, intent(out) :: status
    type(fof_options_t) :: options

    call c_fof_defaults(options, c_sizeof(options))
    options%link_length = link_length
    options%labels = lend(labels, 1_int64, size(labels, kind=int64), int64_type)
    status = c_fof(tree%handle, options)
    if (status == kith_success) labels = labels + tree%shift
  end subroutine

  type(radius_options_t) function radius_options(tree, radius, radii, queries, exclude_self) result(options)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: radius
    real(wp), intent(in), target, optional :: radii(:), queries(:, :)
    logical, intent(in), optional :: exclude_self

    call c_radius_defaults(options, c_sizeof(options))
    options%exclude_self = flag(exclude_self)
    if (present(queries)) options%queries = points_of(queries, tree%memory)
    if (present(radii)) then
      options%radii = field_of(radii, tree%memory)
    else
      options%radius = radius
    end if
  end function

  subroutine radius_counts(tree, radius, counts, status, radii, queries, exclude_self, query_ids)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: radius
    integer(int64), intent(out), contiguous, target :: counts(:)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: radii(:), queries(:, :)
    logical, intent(in), optional :: exclude_self
    integer(int64), intent(in), optional :: query_ids(:)
    type(radius_options_t) :: options
    integer(int64), allocatable, target :: ids(:)

    options = radius_options(tree, radius, radii, queries, exclude_self)
    options%counts = lend(counts, 1_int64, size(counts, kind=int64), int64_type)
    if (present(query_ids)) options%query_ids = query_ids_field(tree, query_ids, ids)
    status = c_radius_counts(tree%handle, options)
  end subroutine

  subroutine radius_search(tree, radius, offsets, distances, indices, status, radii, queries, exclude_self, query_ids)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: radius
    integer(int64), allocatable, intent(out) :: offsets(:), indices(:)
    real(wp), allocatable, intent(out) :: distances(:)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: radii(:), queries(:, :)
    logical, intent(in), optional :: exclude_self
    integer(int64), intent(in), optional :: query_ids(:)
    type(radius_options_t) :: options
    type(result_t) :: result
    integer(int64), allocatable, target :: ids(:)

    options = radius_options(tree, radius, radii, queries, exclude_self)
    if (present(query_ids)) options%query_ids = query_ids_field(tree, query_ids, ids)
    result%status = c_radius_search(tree%handle, options, result%handle)
    call result%fetch("offsets", offsets, 1)
    call result%fetch("indices", indices, tree%shift)
    if (result%has("distances")) then
      allocate (distances(result%found%rows))
      call result%copy("distances", distances, size(distances, kind=int64), bits)
    end if
    call result%finish(status)
  end subroutine

  subroutine density(tree, k, smoothing_lengths, densities, status, kernel, masses, field, means, queries)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: k
    real(wp), intent(out), contiguous, target :: smoothing_lengths(:), densities(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: kernel
    real(wp), intent(in), target, optional :: masses(:), queries(:, :)
    real(wp), intent(in), contiguous, target, optional :: field(:, :)
    real(wp), intent(out), contiguous, target, optional :: means(:, :)
    type(density_options_t) :: options

    call c_density_defaults(options, c_sizeof(options))
    options%k = k
    options%smoothing_lengths = lend(smoothing_lengths, 1_int64, size(smoothing_lengths, kind=int64), real_type)
    options%densities = lend(densities, 1_int64, size(densities, kind=int64), real_type)
    if (present(kernel)) options%kernel = kernel
    if (present(masses)) options%masses = field_of(masses, tree%memory)
    if (present(field)) options%field = table_of(field, tree%memory)
    if (present(means)) options%means = lend(means, size(means, 1, int64), size(means, 2, int64), real_type)
    if (present(queries)) options%queries = points_of(queries, tree%memory)
    status = c_density(tree%handle, options)
  end subroutine

  subroutine pairs(tree, edges, counts, status, others, weights, other_weights, weighted, correlation)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: edges(:)
    integer(int64), allocatable, intent(out) :: counts(:)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: others(:, :), weights(:), other_weights(:)
    real(real64), allocatable, intent(out), optional :: weighted(:), correlation(:)
    type(pairs_options_t) :: options
    type(result_t) :: result
    real(real64), allocatable, target :: wide_edges(:)

    call c_pairs_defaults(options, c_sizeof(options))
    call list_of(edges, wide_edges, options%edges, options%edge_count)
    if (present(others)) options%others = points_of(others, tree%memory)
    if (present(weights)) options%weights = field_of(weights, tree%memory)
    if (present(other_weights)) options%other_weights = field_of(other_weights, tree%memory)
    result%status = c_pairs(tree%handle, options, result%handle)
    call result%fetch("counts", counts)
    if (present(weighted)) call result%fetch("weighted", weighted)
    if (present(correlation)) call result%fetch("correlation", correlation)
    call result%finish(status)
  end subroutine

  type(particles_t) function fields_of(memory, masses, velocities, ids, types, potentials, values) result(view)
    integer, intent(in) :: memory
    real(wp), intent(in), target, optional :: masses(:), velocities(:, :), potentials(:), values(:, :)
    integer(int64), intent(in), target, optional :: ids(:)
    integer(int32), intent(in), target, optional :: types(:)

    call c_particles_defaults(view, c_sizeof(view))
    if (present(masses)) view%masses = field_of(masses, memory)
    if (present(velocities)) view%velocities = table_of(velocities, memory)
    if (present(ids)) view%ids = ids_field(ids, memory)
    if (present(types)) view%types = types_field(types, memory)
    if (present(potentials)) view%potentials = field_of(potentials, memory)
    if (present(values)) view%values = table_of(values, memory)
  end function

  !> The view outlives this call. Pointer arguments make the compiler insist on targets, and pass no temporaries.
  type(kith_particles) function particles(pos, masses, velocities, ids, types, potentials, values, memory)
    real(wp), pointer, contiguous, intent(in) :: pos(:, :)
    real(wp), pointer, contiguous, intent(in), optional :: masses(:), velocities(:, :), potentials(:), values(:, :)
    integer(int64), pointer, contiguous, intent(in), optional :: ids(:)
    integer(int32), pointer, contiguous, intent(in), optional :: types(:)
    integer, intent(in), optional :: memory
    integer :: place

    place = kith_memory_host
    if (present(memory)) place = memory
    particles%view = fields_of(place, masses, velocities, ids, types, potentials, values)
    particles%view%points = points_of(pos, place)
  end function

  subroutine catalogue(tree, link_length, groups, status, min_members, masses, velocities, ids, types, potentials, &
                       values, type_count, attached, attach_rule, overdensities, background, observer, densest, members)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: link_length
    type(kith_groups), intent(out) :: groups
    integer, intent(out) :: status
    integer, intent(in), optional :: min_members, type_count, attach_rule
    real(wp), intent(in), target, optional :: masses(:), potentials(:), overdensities(:), observer(:)
    real(wp), intent(in), contiguous, target, optional :: velocities(:, :), values(:, :)
    integer(int64), intent(in), target, optional :: ids(:)
    integer(int32), intent(in), target, optional :: types(:)
    type(kith_particles), intent(in), target, optional :: attached, background
    logical, intent(in), optional :: densest, members
    type(catalogue_options_t) :: options
    type(particles_t), target :: fields
    type(result_t) :: result
    real(real64), allocatable, target :: levels(:), place(:)

    call c_catalogue_defaults(options, c_sizeof(options))
    fields = fields_of(tree%memory, masses, velocities, ids, types, potentials, values)
    options%fields = c_loc(fields)
    options%link_length = link_length
    options%densest = flag(densest)
    if (present(members)) options%members = flag(members)
    if (present(min_members)) options%min_members = min_members
    if (present(type_count)) options%type_count = type_count
    if (present(attach_rule)) options%attach_rule = attach_rule
    if (present(attached)) options%attached = c_loc(attached%view)
    if (present(background)) options%background = c_loc(background%view)
    if (present(overdensities)) call list_of(overdensities, levels, options%overdensities, options%overdensity_count)
    if (present(observer)) call list_of(observer, place, options%observer, options%observer_count)
    result%status = c_catalogue(tree%handle, options, result%handle)
    call fetch_groups(result, groups, tree%shift, merge(0, tree%shift, present(ids)))
    call result%finish(status)
  end subroutine
