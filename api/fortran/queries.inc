! The body of a module of the procedures that take reals of kind wp. docs/c-and-fortran.md describes them.
  private
  public :: kith_tree_create, kith_tree_update, kith_knn, kith_knn_batches, kith_fof, kith_radius_counts, &
            kith_radius_search, kith_density, kith_density_gradient, kith_pairs, kith_catalogue, kith_particles_view
  public :: kith_dbscan, kith_spanning_tree, kith_grid

  interface kith_tree_create; module procedure tree_create; end interface
  interface kith_tree_update; module procedure tree_update; end interface
  interface kith_knn; module procedure knn; end interface
  interface kith_knn_batches; module procedure knn_batches; end interface
  interface kith_fof; module procedure fof; end interface
  interface kith_dbscan; module procedure dbscan; end interface
  interface kith_spanning_tree; module procedure spanning_tree; end interface
  interface kith_radius_counts; module procedure radius_counts; end interface
  interface kith_radius_search; module procedure radius_search; end interface
  interface kith_density; module procedure density; end interface
  interface kith_density_gradient; module procedure density_gradient; end interface
  interface kith_grid; module procedure grid; end interface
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
    integer :: shift, query_shift  !< From C's indices to the caller's, for neighbours and for queries.
  end type

contains

  type(argument_t) function real_argument(name, value) result(argument)
    character(*), intent(in) :: name
    real(wp), intent(in), optional :: value
    if (.not. present(value)) return
    argument = named(name)
    argument%number = value
  end function

  type(argument_t) function points_argument(name, pos, memory) result(argument)
    character(*), intent(in) :: name
    real(wp), intent(in), target, optional :: pos(:, :)
    integer, intent(in) :: memory
    integer :: axis
    if (.not. present(pos)) return
    argument = named(name)
    argument%points = points_t(c_null_ptr, bits/8, size(pos, 2, int64), size(pos, 1), real_type, memory)
    do axis = 1, min(size(pos, 1), size(argument%points%axes))
      if (size(pos, 2) > 0) argument%points%axes(axis) = c_loc(pos(axis, 1))
      if (size(pos, 2) > 1) argument%points%strides(axis) = bytes_between(c_loc(pos(axis, 1)), c_loc(pos(axis, 2)))
    end do
  end function

  type(argument_t) function column_argument(name, values, memory) result(argument)
    character(*), intent(in) :: name
    real(wp), intent(in), target, optional :: values(:)
    integer, intent(in) :: memory
    if (.not. present(values)) return
    argument = named(name)
    argument%field = field_t(c_null_ptr, size(values, kind=int64), bits/8, 1, real_type, memory)
    if (size(values) > 0) argument%field%data = c_loc(values(1))
    if (size(values) > 1) argument%field%stride = bytes_between(c_loc(values(1)), c_loc(values(2)))
  end function

  !> `values` must be contiguous.
  type(argument_t) function table_argument(name, values, memory) result(argument)
    character(*), intent(in) :: name
    real(wp), intent(in), target, optional :: values(:, :)
    integer, intent(in) :: memory
    if (.not. present(values)) return
    argument = named(name)
    argument%field = field_t(c_null_ptr, size(values, 2, int64), size(values, 1)*(bits/8), size(values, 1), &
                             real_type, memory)
    if (size(values, kind=int64) > 0) argument%field%data = c_loc(values(1, 1))
  end function

  !> The three options that choose the query points. `ids` must outlive the call: it holds the query ids as C counts them.
  function query_arguments(tree, queries, exclude_self, query_ids, ids) result(arguments)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in), target, optional :: queries(:, :)
    logical, intent(in), optional :: exclude_self
    integer(int64), intent(in), optional :: query_ids(:)
    integer(int64), allocatable, intent(out), target :: ids(:)
    type(argument_t) :: arguments(3)
    arguments(1) = points_argument("queries", queries, tree%memory)
    arguments(2) = flag_argument("exclude_self", exclude_self)
    if (.not. present(query_ids)) return
    ids = query_ids - tree%shift
    arguments(3) = ids_argument("query_ids", ids, kith_memory_host)
  end function

  subroutine tree_create(tree, context, pos, status, box, ids, memory)
    type(kith_tree), intent(out) :: tree
    type(kith_context), intent(in) :: context
    real(wp), intent(in), target :: pos(:, :)
    integer, intent(out) :: status
    real(wp), intent(in), optional :: box(:)
    integer(int64), intent(in), target, optional :: ids(:)
    integer, intent(in), optional :: memory
    type(tree_options_t) :: options
    type(argument_t) :: given(2)
    real(real64), allocatable, target :: lengths(:)

    options%size = c_sizeof(options)
    if (present(memory)) tree%memory = memory
    if (present(box)) then
      lengths = box
      options%box_count = size(box)
      if (size(box) > 0) options%box = c_loc(lengths)
    end if
    given = [points_argument("points", pos, tree%memory), ids_argument("ids", ids, tree%memory)]
    options%ids = given(2)%field
    tree%shift = merge(0, 1, present(ids))
    status = c_tree_create(context%handle, given(1)%points, options, tree%handle)
  end subroutine

  subroutine tree_update(tree, pos, status)
    type(kith_tree), intent(inout) :: tree
    real(wp), intent(in), target :: pos(:, :)
    integer, intent(out) :: status
    type(argument_t) :: given

    given = points_argument("points", pos, tree%memory)
    status = c_tree_update(tree%handle, given%points)
  end subroutine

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
    type(result_t) :: result
    integer(int64), allocatable, target :: ids(:)

    result = query(tree, "knn", [integer_argument("k", k), &
                                 query_arguments(tree, queries, exclude_self, query_ids, ids), &
                                 real_argument("max_distance", max_distance), flag_argument("kth_only", kth_only), &
                                 table_argument("attributes", attributes, tree%memory), &
                                 lent_argument("distances", distances, shape(distances, int64), real_type), &
                                 lent_argument("indices", indices, shape(indices, int64), int64_type)])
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
    type(argument_t) :: attribute, callee
    type(batch_receiver), target :: receiver
    integer(int64), allocatable, target :: ids(:)

    if (size(attributes, 1) > 0) attribute = table_argument("attributes", attributes, tree%memory)
    receiver = batch_receiver(callback, tree%shift, tree%shift)
    if (present(queries) .and. .not. present(query_ids)) receiver%query_shift = 1
    callee = named("callback")
    callee%callback = c_funloc(receive_batch)
    callee%user = c_loc(receiver)
    status = run(tree, "knn_batches", [integer_argument("k", k), real_argument("max_distance", max_distance), &
                                       query_arguments(tree, queries, exclude_self, query_ids, ids), attribute, callee])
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
    call batch%fetch("query_indices", query_indices, receiver%query_shift)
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

    status = run(tree, "fof", [real_argument("link_length", link_length), &
                               lent_argument("labels", labels, shape(labels, int64), int64_type)])
    if (status == kith_success) labels = labels + tree%shift
  end subroutine

  subroutine dbscan(tree, eps, min_samples, labels, status, core)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: eps
    integer, intent(in) :: min_samples
    integer(int64), intent(out), contiguous, target :: labels(:)
    integer, intent(out) :: status
    logical, allocatable, intent(out), optional :: core(:)
    type(result_t) :: result
    integer(int64), allocatable :: flags(:)

    result = query(tree, "dbscan", [real_argument("eps", eps), integer_argument("min_samples", min_samples), &
                                    flag_argument("return_core", present(core)), &
                                    lent_argument("labels", labels, shape(labels, int64), int64_type)])
    call result%fetch("core", flags)
    call result%finish(status)
    if (status /= kith_success) return
    labels = labels + tree%shift
    if (present(core)) core = flags /= 0
  end subroutine

  subroutine spanning_tree(tree, i, j, length, status, min_samples)
    type(kith_tree), intent(in) :: tree
    integer(int64), allocatable, intent(out) :: i(:), j(:)
    real(wp), allocatable, intent(out) :: length(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: min_samples
    type(result_t) :: result

    result = query(tree, "spanning_tree", [integer_argument("min_samples", min_samples)])
    call result%fetch("i", i, tree%shift)
    call result%fetch("j", j, tree%shift)
    if (result%has("length")) then
      allocate (length(result%found%rows))
      call result%copy("length", length, size(length, kind=int64), bits)
    end if
    call result%finish(status)
  end subroutine

  subroutine radius_counts(tree, radius, counts, status, radii, queries, exclude_self, query_ids)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: radius
    integer(int64), intent(out), contiguous, target :: counts(:)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: radii(:), queries(:, :)
    logical, intent(in), optional :: exclude_self
    integer(int64), intent(in), optional :: query_ids(:)
    integer(int64), allocatable, target :: ids(:)

    status = run(tree, "radius_counts", [real_argument("radius", merge(-1.0_wp, radius, present(radii))), &
                                         column_argument("radii", radii, tree%memory), &
                                         query_arguments(tree, queries, exclude_self, query_ids, ids), &
                                         lent_argument("counts", counts, shape(counts, int64), int64_type)])
  end subroutine

  subroutine radius_search(tree, radius, offsets, distances, indices, status, radii, queries, exclude_self, query_ids, &
                           sort)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: radius
    integer(int64), allocatable, intent(out) :: offsets(:), indices(:)
    real(wp), allocatable, intent(out), optional :: distances(:)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: radii(:), queries(:, :)
    logical, intent(in), optional :: exclude_self, sort
    integer(int64), intent(in), optional :: query_ids(:)
    type(result_t) :: result
    integer(int64), allocatable, target :: ids(:)

    result = query(tree, "radius_search", [real_argument("radius", merge(-1.0_wp, radius, present(radii))), &
                                           column_argument("radii", radii, tree%memory), &
                                           query_arguments(tree, queries, exclude_self, query_ids, ids), &
                                           flag_argument("sort", sort), flag_argument("distances", present(distances))])
    call result%fetch("offsets", offsets, 1)
    call result%fetch("indices", indices, tree%shift)
    if (result%has("distances")) then
      allocate (distances(result%found%rows))
      call result%copy("distances", distances, size(distances, kind=int64), bits)
    end if
    call result%finish(status)
  end subroutine

  !> The options that a density and its gradient share.
  function density_arguments(memory, k, kernel, masses, field, queries, weighted, length, lengths, mode, exclude_self, &
                             gaussian_cutoff) result(arguments)
    integer, intent(in) :: memory, k
    integer, intent(in), optional :: kernel, mode
    real(wp), intent(in), target, optional :: masses(:), field(:, :), queries(:, :), lengths(:)
    logical, intent(in), optional :: weighted, exclude_self
    real(wp), intent(in), optional :: length, gaussian_cutoff
    type(argument_t) :: arguments(11)

    arguments = [integer_argument("k", k), integer_argument("kernel", kernel), column_argument("masses", masses, memory), &
                 table_argument("field", field, memory), points_argument("queries", queries, memory), &
                 flag_argument("weighted", weighted), real_argument("length", length), &
                 column_argument("lengths", lengths, memory), integer_argument("mode", mode), &
                 flag_argument("exclude_self", exclude_self), real_argument("gaussian_cutoff", gaussian_cutoff)]
  end function

  subroutine density(tree, k, smoothing_lengths, densities, status, kernel, masses, field, means, queries, weighted, &
                     length, lengths, mode, exclude_self, gaussian_cutoff)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: k
    real(wp), intent(out), contiguous, target :: smoothing_lengths(:), densities(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: kernel, mode
    real(wp), intent(in), target, optional :: masses(:), queries(:, :), lengths(:)
    real(wp), intent(in), contiguous, target, optional :: field(:, :)
    real(wp), intent(out), contiguous, target, optional :: means(:, :)
    logical, intent(in), optional :: weighted, exclude_self
    real(wp), intent(in), optional :: length, gaussian_cutoff
    type(argument_t) :: lent_means

    if (present(means)) lent_means = lent_argument("means", means, shape(means, int64), real_type)
    status = run(tree, "density", &
                 [density_arguments(tree%memory, k, kernel, masses, field, queries, weighted, length, lengths, mode, &
                                    exclude_self, gaussian_cutoff), &
                  lent_argument("smoothing_lengths", smoothing_lengths, shape(smoothing_lengths, int64), real_type), &
                  lent_argument("densities", densities, shape(densities, int64), real_type), lent_means])
  end subroutine

  subroutine density_gradient(tree, k, d_points, status, d_densities, d_means, d_smoothing_lengths, found_lengths, &
                              d_queries, d_masses, d_field, d_lengths, kernel, masses, field, queries, weighted, length, &
                              lengths, mode, exclude_self, gaussian_cutoff)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: k
    real(wp), intent(out), contiguous, target :: d_points(:, :)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: d_densities(:), d_smoothing_lengths(:), found_lengths(:)
    real(wp), intent(in), contiguous, target, optional :: d_means(:, :), field(:, :)
    real(wp), intent(out), contiguous, target, optional :: d_queries(:, :), d_masses(:), d_field(:, :), d_lengths(:)
    integer, intent(in), optional :: kernel, mode
    real(wp), intent(in), target, optional :: masses(:), queries(:, :), lengths(:)
    logical, intent(in), optional :: weighted, exclude_self
    real(wp), intent(in), optional :: length, gaussian_cutoff
    type(argument_t) :: lent(5)

    lent(1) = lent_argument("d_points", d_points, shape(d_points, int64), real_type)
    if (present(d_queries)) lent(2) = lent_argument("d_queries", d_queries, shape(d_queries, int64), real_type)
    if (present(d_masses)) lent(3) = lent_argument("d_masses", d_masses, shape(d_masses, int64), real_type)
    if (present(d_field)) lent(4) = lent_argument("d_field", d_field, shape(d_field, int64), real_type)
    if (present(d_lengths)) lent(5) = lent_argument("d_lengths", d_lengths, shape(d_lengths, int64), real_type)
    status = run(tree, "density_gradient", &
                 [density_arguments(tree%memory, k, kernel, masses, field, queries, weighted, length, lengths, mode, &
                                    exclude_self, gaussian_cutoff), &
                  column_argument("d_densities", d_densities, tree%memory), &
                  table_argument("d_means", d_means, tree%memory), &
                  column_argument("d_smoothing_lengths", d_smoothing_lengths, tree%memory), &
                  column_argument("found_lengths", found_lengths, tree%memory), lent])
  end subroutine

  !> A plane of the result is a value of its last index, so its indices name the axes in reverse: (z, y, x).
  subroutine grid(tree, cells, masses, result, status, project, low, high, k, weighted, length, lengths, kernel, &
                  gaussian_cutoff, field)
    type(kith_tree), intent(in) :: tree
    integer, intent(in) :: cells(:)
    real(wp), intent(in), target :: masses(:)
    type(kith_cells), intent(out) :: result
    integer, intent(out) :: status
    integer, intent(in), optional :: project, k, kernel
    real(wp), intent(in), target, optional :: low(:), high(:), lengths(:)
    real(wp), intent(in), contiguous, target, optional :: field(:, :)
    logical, intent(in), optional :: weighted
    real(wp), intent(in), optional :: length, gaussian_cutoff
    real(wp), target :: counts(size(cells))
    type(result_t) :: found

    counts = real(cells, wp)
    found = query(tree, "grid", &
                  [column_argument("cells", counts, kith_memory_host), integer_argument("project", project), &
                   column_argument("low", low, kith_memory_host), column_argument("high", high, kith_memory_host), &
                   integer_argument("k", k), flag_argument("weighted", weighted), real_argument("length", length), &
                   column_argument("lengths", lengths, tree%memory), integer_argument("kernel", kernel), &
                   real_argument("gaussian_cutoff", gaussian_cutoff), column_argument("masses", masses, tree%memory), &
                   table_argument("field", field, tree%memory)])
    call fetch_cells(found, result)
    call found%finish(status)
  end subroutine

  subroutine pairs(tree, edges, counts, status, others, weights, other_weights, weighted, correlation, pi_edges, &
                   mu_edges, line_of_sight, include_zero, projected_correlation, multipoles)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in), target :: edges(:)
    integer(int64), allocatable, intent(out) :: counts(:)
    integer, intent(out) :: status
    real(wp), intent(in), target, optional :: others(:, :), weights(:), other_weights(:)
    real(real64), allocatable, intent(out), optional :: weighted(:), correlation(:)
    real(wp), intent(in), target, optional :: pi_edges(:), mu_edges(:)
    integer, intent(in), optional :: line_of_sight
    logical, intent(in), optional :: include_zero
    real(real64), allocatable, intent(out), optional :: projected_correlation(:), multipoles(:)
    type(result_t) :: result

    result = query(tree, "pairs", [column_argument("edges", edges, kith_memory_host), &
                                   points_argument("others", others, tree%memory), &
                                   column_argument("weights", weights, tree%memory), &
                                   column_argument("other_weights", other_weights, tree%memory), &
                                   column_argument("pi_edges", pi_edges, kith_memory_host), &
                                   column_argument("mu_edges", mu_edges, kith_memory_host), &
                                   integer_argument("line_of_sight", line_of_sight), &
                                   flag_argument("include_zero", include_zero)])
    call result%fetch("counts", counts)
    if (present(weighted)) call result%fetch("weighted", weighted)
    if (present(correlation)) call result%fetch("correlation", correlation)
    if (present(projected_correlation)) call result%fetch("projected_correlation", projected_correlation)
    if (present(multipoles)) call result%fetch("multipoles", multipoles)
    call result%finish(status)
  end subroutine

  function field_arguments(memory, masses, velocities, ids, types, potentials, values, softenings, internal_energies, &
                           candidates) result(arguments)
    integer, intent(in) :: memory
    real(wp), intent(in), target, optional :: masses(:), velocities(:, :), potentials(:), values(:, :)
    integer(int64), intent(in), target, optional :: ids(:)
    integer(int32), intent(in), target, optional :: types(:)
    real(wp), intent(in), target, optional :: softenings(:), internal_energies(:)
    integer(int32), intent(in), target, optional :: candidates(:, :)
    type(argument_t) :: arguments(particle_fields)
    arguments = [column_argument("masses", masses, memory), table_argument("velocities", velocities, memory), &
                 ids_argument("ids", ids, memory), types_argument("types", types, memory), &
                 column_argument("potentials", potentials, memory), table_argument("values", values, memory), &
                 column_argument("softenings", softenings, memory), &
                 column_argument("internal_energies", internal_energies, memory), &
                 labels_argument("candidates", candidates, memory)]
  end function

  !> The view outlives this call. Pointer arguments make the compiler insist on targets, and pass no temporaries.
  type(kith_particles) function particles(pos, masses, velocities, ids, types, potentials, values, memory, softenings, &
                                          internal_energies, candidates)
    real(wp), pointer, contiguous, intent(in) :: pos(:, :)
    real(wp), pointer, contiguous, intent(in), optional :: masses(:), velocities(:, :), potentials(:), values(:, :)
    integer(int64), pointer, contiguous, intent(in), optional :: ids(:)
    integer(int32), pointer, contiguous, intent(in), optional :: types(:)
    integer, intent(in), optional :: memory
    real(wp), pointer, contiguous, intent(in), optional :: softenings(:), internal_energies(:)
    integer(int32), pointer, contiguous, intent(in), optional :: candidates(:, :)
    integer :: held_in

    held_in = kith_memory_host
    if (present(memory)) held_in = memory
    particles%view = [points_argument("points", pos, held_in), &
                      field_arguments(held_in, masses, velocities, ids, types, potentials, values, softenings, &
                                      internal_energies, candidates)]
  end function

  subroutine catalogue(tree, link_length, groups, status, min_members, masses, velocities, ids, types, potentials, &
                       values, type_count, attached, attach_rule, overdensities, background, observer, densest, &
                       members, member_indices, subhaloes, gravitational_constant, scale_factor, hubble_rate, &
                       velocity_factor, softening, softenings, internal_energies, candidates, density_neighbours, &
                       link_neighbours, spin, shape, vmax, concentration, profile_radii, apertures, min_samples)
    type(kith_tree), intent(in) :: tree
    real(wp), intent(in) :: link_length
    type(kith_groups), intent(out) :: groups
    integer, intent(out) :: status
    integer, intent(in), optional :: min_members, type_count, attach_rule, min_samples
    real(wp), intent(in), target, optional :: masses(:), potentials(:), overdensities(:), observer(:)
    real(wp), intent(in), contiguous, target, optional :: velocities(:, :), values(:, :)
    integer(int64), intent(in), target, optional :: ids(:)
    integer(int32), intent(in), target, optional :: types(:)
    type(kith_particles), intent(in), optional :: attached, background
    logical, intent(in), optional :: densest, members, member_indices, subhaloes, spin, shape, vmax, concentration
    real(wp), intent(in), optional :: gravitational_constant, scale_factor, hubble_rate, velocity_factor
    real(wp), intent(in), target, optional :: softening(:), softenings(:), internal_energies(:)
    integer(int32), intent(in), contiguous, target, optional :: candidates(:, :)
    integer, intent(in), optional :: density_neighbours, link_neighbours
    real(wp), intent(in), target, optional :: profile_radii(:), apertures(:)
    type(result_t) :: result

    result = query(tree, "catalogue", &
                   [real_argument("link_length", link_length), integer_argument("min_members", min_members), &
                    field_arguments(tree%memory, masses, velocities, ids, types, potentials, values, softenings, &
                                    internal_energies, candidates), &
                    integer_argument("type_count", type_count), particles_arguments("attached", attached), &
                    integer_argument("attach_rule", attach_rule), particles_arguments("background", background), &
                    column_argument("overdensities", overdensities, kith_memory_host), &
                    column_argument("observer", observer, kith_memory_host), &
                    flag_argument("densest", densest), flag_argument("members", members), &
                    flag_argument("member_indices", member_indices), flag_argument("subhaloes", subhaloes), &
                    real_argument("gravitational_constant", gravitational_constant), &
                    real_argument("scale_factor", scale_factor), real_argument("hubble_rate", hubble_rate), &
                    real_argument("velocity_factor", velocity_factor), &
                    column_argument("softening", softening, kith_memory_host), &
                    integer_argument("density_neighbours", density_neighbours), &
                    integer_argument("link_neighbours", link_neighbours), flag_argument("spin", spin), &
                    flag_argument("shape", shape), flag_argument("vmax", vmax), &
                    flag_argument("concentration", concentration), &
                    column_argument("profile_radii", profile_radii, kith_memory_host), &
                    column_argument("apertures", apertures, kith_memory_host), &
                    integer_argument("min_samples", min_samples)])
    call fetch_groups(result, groups, tree%shift, merge(0, tree%shift, present(ids)))
    call result%finish(status)
  end subroutine
