! Subhaloes and their properties through the Fortran module, on one rank. A block of 9 x 5 x 3 particles is at rest, a
! cube of 27 passes beside it, and two gas particles lie inside it, of which the second is too hot to be bound.
program subhaloes
  use, intrinsic :: iso_fortran_env, only: int32, real64
  use kith
  implicit none
  integer, parameter :: host = 135, satellite = 27, n = host + satellite
  real :: pos(3, n), velocities(3, n)
  real, target :: at_rest(3, 2) = 0, energies(2) = [1., 1e4], softenings(2) = 0.2
  integer(int32) :: labels(2, n), types(n) = 1
  integer(int32), target :: no_labels(2, 2) = -1
  type(kith_context) :: context
  type(kith_tree) :: tree
  type(kith_particles) :: gas
  type(kith_groups) :: groups
  integer :: i, status

  pos(:, :host) = reshape([([mod(i, 9) - 4, mod(i/9, 5) - 2, i/45 - 1], i=0, host - 1)], [3, host])
  pos(:, host + 1:) = reshape([([5 + mod(i, 3), mod(i/3, 3) - 1, i/9 - 1], i=0, satellite - 1)], [3, satellite])
  velocities = 0
  velocities(2, host + 1:) = 100
  labels = -1
  labels(2, host + 1:) = 0
  gas = kith_particles_view(at_rest, velocities=at_rest, softenings=softenings, internal_energies=energies, &
                            candidates=no_labels)

  call kith_context_create(context, status)
  call kith_tree_create(tree, context, pos, status)
  call kith_catalogue(tree, 1., groups, status)
  call check(status == kith_success .and. .not. allocated(groups%subhaloes%sizes), 'none unless asked for')

  call kith_catalogue(tree, 1., groups, status, velocities=velocities, types=types, candidates=labels, attached=gas, &
                      subhaloes=.true., gravitational_constant=2., scale_factor=0.5, velocity_factor=0.5, &
                      hubble_rate=0.125, softening=[0.1], density_neighbours=32, link_neighbours=10, &
                      member_indices=.true., overdensities=[0.01], spin=.true., shape=.true., vmax=.true., &
                      concentration=.true., profile_radii=[1.], apertures=[0.6, 9.])
  call check(status == kith_success, 'catalogue')
  call check(all(groups%subhalo_counts == [2]) .and. all(groups%first_subhaloes == [1]), 'groups')
  call check(groups%member_ids(host + 2) == host + 14 .and. groups%member_indices(n + 2) == n + 2, 'members')
  call check(groups%profiles(1, 1) == n + 2 .and. groups%concentrations(1, 1) > 1, 'spheres')
  call check(groups%spins(3, 1) > 0 .and. groups%spin_parameters(1, 1) > 0 .and. groups%vmax(1) > 0, 'motions')
  call check(all(groups%aperture_masses_by_type(:, 2, 1) == [2, n, 0, 0, 0, 0]), 'apertures of groups')

  associate (found => groups%subhaloes)
    call check(found%total == 2 .and. found%first == 1 .and. all(found%sizes == [host + 1, satellite]), 'sizes')
    call check(all(found%offsets == [1, host + 2]) .and. all(found%groups == 1), 'offsets')
    call check(all(found%ranks == [1, 2]) .and. all(found%parent_ranks == 1), 'ranks')
    call check(found%most_bound_ids(2) == host + 14 .and. all(found%positions(:, 2) == [6, 0, 0]), 'centres')
    call check(all(found%sizes_by_type(:2, 1) == [1, host]), 'types')
    call check(near(found%velocities(:, 2), [0., 50., 0.]), 'velocities')
    call check(near(found%velocity_dispersions(2:), [0.125*0.5*sqrt(2./3)]), 'dispersions')
    call check(near(found%vmax(2:), [sqrt(2*27/(0.5*sqrt(3.)))]), 'vmax')
    call check(near(found%axis_ratios(:, 1), sqrt([0.3, 0.1])) .and. near(found%axes(:, 2, 1), [0., 1., 0.]), 'shape')
    call check(near(found%aperture_masses_by_type(2, :, 2), [7., 27.]), 'apertures')
  end associate

  call kith_tree_destroy(tree)
  call kith_context_destroy(context)
  print *, 'passed'

contains

  logical function near(actual, expected)
    real(real64), intent(in) :: actual(:)
    real, intent(in) :: expected(:)
    near = all(abs(actual - expected) < 1e-5)
  end function

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, what, ': ', kith_last_error()
    error stop
  end subroutine
end program
