! Every call of the Fortran module against brute force, on three ranks, of which the second holds no points.
! Coordinates are whole, so arithmetic is exact.
module brute_force
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use kith
  implicit none
  integer, parameter :: total = 300, k = 4
  real(real32), target :: state(5, total)  ! x, y, z, mass, and a value to skip
  integer :: squares(total, total), rows_seen = 0

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, what, ': ', kith_last_error()
    error stop
  end subroutine

  !> The n nearest to point i.
  function nearest_to(i, n) result(indices)
    integer, intent(in) :: i, n
    integer :: indices(n), left(total), place
    left = squares(:, i)
    do place = 1, n
      indices(place) = minloc(left, 1)
      left(indices(place)) = huge(1)
    end do
  end function

  subroutine check_batch(query_indices, distances, indices, values)
    integer(int64), intent(in) :: query_indices(:), indices(:, :)
    real(real32), intent(in) :: distances(:, :), values(:, :, :)
    integer :: row
    do row = 1, size(query_indices)
      call check(all(indices(:, row) == nearest_to(int(query_indices(row)), k)), 'batch indices')
      call check(all(distances(:, row) == sqrt(real(squares(indices(:, row), query_indices(row))))), 'batch distances')
      call check(all(values(:, :, row) == state(4:5, indices(:, row))), 'batch values')
    end do
    rows_seen = rows_seen + size(query_indices)
  end subroutine

  !> For a tree whose ids are 10 times the indices.
  subroutine check_batch_of_ids(query_ids, distances, ids, values)
    integer(int64), intent(in) :: query_ids(:), ids(:, :)
    real(real64), intent(in) :: distances(:, :), values(:, :, :)
    call check(all(mod(query_ids, 10_int64) == 0), 'query ids come back as given')
    call check_batch(query_ids/10, real(distances), ids/10, real(values))
  end subroutine

  !> Moves arrays of several types and ranks, for the points whose indices are `own`.
  subroutine check_moves(tree, own)
    type(kith_tree), intent(in) :: tree
    integer(int64), intent(in) :: own(:)
    integer(int64) :: indices(kith_tree_owned_size(tree))
    real(real32) :: pos(3, size(indices)), back(5, size(own)), transposed(size(indices), 3)
    real(real64) :: tensors(2, 2, size(indices))
    integer(int8) :: bytes(size(indices))
    integer(int16) :: shorts(size(own))
    integer :: status

    call kith_to_owners(tree, own, indices, status)
    call check(status == kith_success .and. all(indices(2:) > indices(:size(indices) - 1)), 'owned indices ascend')
    call check(abs(size(indices) - total/3) < 30, 'each rank owns a share')
    call kith_to_owners(tree, state(:3, own), pos, status)
    call check(status == kith_success .and. all(pos == state(:3, indices)), 'owned positions')
    call kith_to_owners(tree, reshape(real(state(:4, own), real64), [2, 2, size(own)]), tensors, status)
    call check(status == kith_success .and. all(tensors(:, 2, :) == state(3:4, indices)), 'owned tensors')
    call kith_to_owners(tree, int(mod(own, 100_int64), int8), bytes, status)
    call check(status == kith_success .and. all(bytes == mod(indices, 100_int64)), 'owned bytes')

    back = -1
    call kith_to_callers(tree, pos(3:1:-1, :), back(2:4, :), status)
    call check(status == kith_success .and. all(back(4:2:-1, :) == state(:3, own)) .and. all(back(::4, :) == -1), &
               'positions come back into a section')
    call kith_to_callers(tree, int(-indices, int16), shorts, status)
    call check(status == kith_success .and. all(shorts == -own), 'shorts come back')

    call kith_to_owners(tree, state(:3, own), transposed, status)
    call check(status == kith_error_invalid_argument .and. index(kith_last_error(), 'room for') > 0, 'transposed')
    call kith_to_callers(tree, bytes(2:), bytes, status)
    call check(status == kith_error_invalid_argument .and. index(kith_last_error(), 'owns') > 0, 'too few rows')
  end subroutine
end module

program every_query
  use mpi
  use brute_force
  implicit none
  integer, parameter :: starts(0:3) = [1, 121, 121, total + 1]
  type(kith_context) :: context
  type(kith_tree) :: tree
  type(kith_groups) :: groups
  real(real32), allocatable :: distances(:, :), values(:, :, :), lists(:), h(:), rho(:), means(:, :)
  real(real32), allocatable, target :: gas(:, :)
  real(real64), allocatable :: weighted(:), wide(:, :)
  integer(int64), allocatable :: indices(:, :), labels(:), counts(:), offsets(:), members(:), own(:)
  integer :: expected(total), before(total), rank, status, first, last, n, i, j
  integer(int64) :: seed
  real(real32) :: q(total)

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  first = starts(rank)
  last = starts(rank + 1) - 1
  n = last - first + 1
  own = [(i, i=first, last)]
  seed = 1
  do i = 1, total
    do j = 1, 5
      seed = mod(seed*48271, 2147483647_int64)
      state(j, i) = mod(seed/16, 32_int64)
    end do
  end do
  state(4, :) = state(4, :) + 1
  do concurrent(i=1:total, j=1:total)
    squares(j, i) = nint(sum(min(abs(state(:3, i) - state(:3, j)), 32 - abs(state(:3, i) - state(:3, j)))**2))
  end do

  call kith_context_create(context, status, comm=MPI_COMM_WORLD, device=kith_backend_cpu)
  call check(status == kith_success, 'context')
  call kith_tree_create(tree, context, state(:3, first:last), status, box=[32., 32.])
  call check(status == kith_error_invalid_argument .and. index(kith_last_error(), '2 lengths') > 0, 'bad box')
  call kith_tree_create(tree, context, state(:3, first:last), status, box=[32.])
  call check(status == kith_success, 'tree')

  allocate (distances(k, n), indices(k, n), values(2, k, n), labels(n), counts(n), h(n), rho(n), means(1, n))
  call kith_knn(tree, k + 1, distances, indices, status)
  call check(status == kith_error_invalid_argument, 'arrays too small')
  call kith_knn(tree, k, distances, indices, status, attributes=state(4:5, first:last), values=values)
  call check(status == kith_success, 'knn')
  call check_batch(own, distances, indices, values)

  call kith_knn(tree, k, distances, indices, status, queries=state(:3, last:first:-1), exclude_self=.true., &
                query_ids=own(n:1:-1), max_distance=3.)
  call check(status == kith_success, 'queries')
  do i = 1, n
    call check(all(indices(:, i) /= last + 1 - i), 'self is excluded')
    call check(count(indices(:, i) /= 0) == min(k, count(squares(:, last + 1 - i) <= 9) - 1), 'empty places hold 0')
  end do

  rows_seen = 0
  call kith_knn_batches(tree, k, state(4:5, first:last), check_batch, status)
  call check(status == kith_success, 'batches')
  call MPI_Allreduce(MPI_IN_PLACE, rows_seen, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
  call check(rows_seen == total, 'each row once')

  expected = [(i, i=1, total)]
  do
    before = expected
    expected = [(minval(before, squares(:, i) <= 9), i=1, total)]
    if (all(expected == before)) exit
  end do
  call kith_fof(tree, 3., labels, status)
  call check(status == kith_success .and. all(labels == expected(first:last)), 'fof')

  block
    logical, allocatable :: core(:)
    integer(int64), allocatable :: starts(:), ends(:)
    real(real32), allocatable :: edge_lengths(:)
    call kith_dbscan(tree, 3., 2, labels, status, core)
    call check(status == kith_success .and. all(core .eqv. count(squares(:, first:last) <= 9, 1) >= 2), 'core points')
    call check(all(labels == merge(int(expected(first:last)), 0, core)), 'dbscan')
    call kith_spanning_tree(tree, starts, ends, edge_lengths, status)
    call check(status == kith_success .and. size(starts) == n - merge(1, 0, last == total .and. n > 0), 'edges')
    do i = 1, size(starts)
      call check(edge_lengths(i) == sqrt(real(squares(starts(i), ends(i)))), 'edge lengths')
      call check((edge_lengths(i) <= 3) .eqv. (expected(starts(i)) == expected(ends(i))), 'cutting the tree')
    end do
  end block

  call kith_catalogue(tree, 3., groups, status, min_members=3, masses=state(4, first:last), &
                      velocities=state(:3, first:last), types=[(int(mod(i, 2), int32), i=first, last)])
  call check(status == kith_success .and. .not. allocated(groups%overdensity_radii), 'catalogue')
  call check(groups%total_groups == count([(count(expected == i) >= 3, i=1, total)]), 'total groups')
  do i = 1, size(groups%labels)
    call check(groups%masses(i) == sum(state(4, :), expected == groups%labels(i)), 'masses')
    call check(groups%sizes_by_type(2, i) == count(expected(1::2) == groups%labels(i)), 'sizes by type')
  end do
  call check(all((groups%group_indices > 0) .eqv. [(count(expected == expected(i)) >= 3, i=first, last)]), 'listed')
  if (groups%first_group == 1 .and. size(groups%labels) > 0) call check(groups%offsets(1) == 1, 'offsets')
  call check(all([(count(expected == expected(groups%member_ids(i))) >= 3, i=1, size(groups%member_ids))]), 'members')
  gas = state(:3, first:last)
  call kith_catalogue(tree, 3., groups, status, min_members=1, attached=kith_particles_view(gas))
  call check(status == kith_success .and. all(groups%attached_group_indices == groups%group_indices), 'attached')

  call kith_radius_counts(tree, 5., counts, status)
  call check(status == kith_success .and. all(counts == count(squares(:, first:last) <= 25, 1)), 'radius counts')
  call kith_radius_search(tree, 0., offsets, lists, members, status, radii=state(5, first:last))
  call check(status == kith_success .and. size(lists) == size(members), 'radius search')
  do i = 1, n
    j = count(squares(:, own(i)) <= state(5, own(i))**2)
    call check(offsets(i + 1) - offsets(i) == j, 'list lengths')
    call check(all(members(offsets(i):offsets(i + 1) - 1) == nearest_to(int(own(i)), j)), 'lists')
  end do
  call kith_radius_search(tree, 5., offsets, indices=members, status=status, sort=.false.)
  call check(status == kith_success .and. all(offsets(2:) - offsets(:n) == counts), 'unsorted list lengths')
  do i = 1, n
    call check(all(squares(members(offsets(i):offsets(i + 1) - 1), own(i)) <= 25), 'unsorted lists')
  end do

  call kith_density(tree, k, h, rho, status, masses=state(4, first:last), field=spread([7.], 2, n), means=means)
  call check(status == kith_success .and. all(abs(means - 7) < 1e-5), 'means')
  call check(all(h == [(sqrt(real(maxval(squares(nearest_to(i, k), i)))), i=first, last)]), 'smoothing lengths')
  do i = 1, n
    q = min(sqrt(real(squares(:, own(i))))/h(i), 1.)
    q = state(4, :)*merge(1 - 6*q**2*(1 - q), 2*(1 - q)**3, q < 0.5)
    call check(abs(8/acos(-1.)*sum(q)/h(i)**3/rho(i) - 1) < 1e-5, 'densities')
  end do

  call kith_density(tree, k, h, rho, status, kith_linear, state(4, first:last), length=7., mode=kith_scatter, &
                    exclude_self=.true.)
  call check(status == kith_success .and. all(h == 7), 'one smoothing length')
  do i = 1, n
    q = state(4, :)*max(1 - sqrt(real(squares(:, own(i))))/7, 0.)
    q(own(i)) = 0
    call check(abs(3/acos(-1.)*sum(q)/7**3 - rho(i)) <= 1e-5*rho(i), 'scattered densities')
  end do
  block
    real :: d_points(3, n), d_masses(n)
    call kith_density_gradient(tree, k, d_points, status, d_densities=state(4, first:last), d_masses=d_masses, &
                               kernel=kith_linear, lengths=h, exclude_self=.true.)
    call check(status == kith_success .and. all(abs(d_masses - rho) <= 1e-5*rho), 'derivatives in the masses')
  end block

  block
    type(kith_cells) :: grid
    integer :: cell(3, total), x
    logical :: inside(total)
    call kith_grid(tree, [5, 2, 1], state(4, first:last), grid, status, low=[-0.5], high=[31.5], length=1e-3, &
                   field=spread(spread(2., 1, n), 1, 1))
    call check(status == kith_success .and. all(grid%shape == [5, 2, 1]), 'a grid')
    cell = 1 + int((state(:3, :) + 0.5)*spread([5, 2, 1], 2, total)/32)
    do x = lbound(grid%densities, 3), ubound(grid%densities, 3)
      inside = cell(1, :) == x .and. cell(2, :) == 2
      call check(abs(grid%densities(1, 2, x)*32**3/10/sum(state(4, :), inside) - 1) < 1e-5, 'the cells of a grid')
      call check(abs(grid%means(1, 1, 2, x) - 2) < 1e-12, 'means on a grid')
    end do
  end block

  call kith_pairs(tree, [2., 5.], counts, status, weights=spread(2., 1, n), weighted=weighted)
  call check(status == kith_success, 'pairs')
  call check(counts(1) == count(squares > 4 .and. squares <= 25)/2 .and. weighted(1) == 4*counts(1), 'pair counts')
  call kith_pairs(tree, [0., 5.], counts, status, mu_edges=[0., 0.5, 1.], line_of_sight=kith_sight_x, &
                  include_zero=.true., multipoles=weighted)
  call check(status == kith_success .and. size(counts) == 2 .and. size(weighted) == 3, 'pairs by angle')
  call check(sum(counts) == (count(squares <= 25) - size(squares, 1))/2, 'pair counts by angle')

  call check_moves(tree, own)
  call kith_tree_update(tree, state(:2, first:last), status)
  call check(status == kith_error_invalid_argument, 'an update in two dimensions')
  ! Each particle takes the place of its mirror image in the list.
  call kith_tree_update(tree, state(:3, total + 1 - first:total + 1 - last:-1), status)
  call check(status == kith_success, 'update')
  call kith_radius_counts(tree, 5., labels, status)
  call check(status == kith_success .and. all(labels == count(squares(:, total + 1 - own) <= 25, 1)), 'updated counts')
  call check_moves(tree, own)
  call kith_tree_destroy(tree)

  ! In double precision, from pos(n, 3), and with ids, which are not shifted.
  wide = transpose(state(:3, first:last))
  call kith_tree_create(tree, context, transpose(wide), status, box=[32d0, 32d0, 32d0], ids=10*own)
  call check(status == kith_success, 'tree with ids')
  call kith_fof(tree, 3d0, labels, status)
  call check(status == kith_success .and. all(labels == 10*expected(first:last)), 'labels are ids')
  call kith_knn_batches(tree, k, real(state(4:5, first:last), real64), check_batch_of_ids, status)
  call check(status == kith_success, 'batches with ids')

  call kith_tree_destroy(tree)
  call kith_context_release_memory(context, status)
  call kith_context_destroy(context)
  call MPI_Finalize(status)
  print *, 'passed'
end program
