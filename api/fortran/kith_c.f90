! kith.h, as Fortran sees it. Not part of the interface: use the module kith.
module kith_c
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: float32_type = 0, float64_type = 1, int32_type = 2, int64_type = 3

  type, bind(c) :: points_t
    type(c_ptr) :: axes(8) = c_null_ptr
    integer(c_int64_t) :: strides(8) = 0, count = 0, dimensions = 0, type = 0, memory = 0
  end type

  type, bind(c) :: field_t
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: count = 0, stride = 0, width = 0, type = 0, memory = 0
  end type

  type, bind(c) :: array_t
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: rows = 0, columns = 0, type = 0, memory = 0
  end type

  type, bind(c) :: context_options_t
    integer(c_size_t) :: size
    integer(c_int64_t) :: comm, device, gpu
    type(c_ptr) :: stream
    integer(c_int64_t) :: threads
    integer(c_size_t) :: memory_limit
    real(c_double) :: timeout
  end type

  type, bind(c) :: tree_options_t
    integer(c_size_t) :: size
    type(c_ptr) :: box
    integer(c_int64_t) :: box_count
    type(field_t) :: ids
  end type

  type, bind(c) :: knn_options_t
    integer(c_size_t) :: size
    integer(c_int64_t) :: k
    type(points_t) :: queries
    integer(c_int64_t) :: exclude_self
    type(field_t) :: query_ids
    real(c_double) :: max_distance
    integer(c_int64_t) :: kth_only, index_type, tree_order
    type(c_ptr) :: attributes
    integer(c_int64_t) :: attribute_count
    type(array_t) :: distances, indices
  end type

  type, bind(c) :: fof_options_t
    integer(c_size_t) :: size
    real(c_double) :: link_length
    type(array_t) :: labels
  end type

  type, bind(c) :: radius_options_t
    integer(c_size_t) :: size
    real(c_double) :: radius
    type(field_t) :: radii
    type(points_t) :: queries
    integer(c_int64_t) :: exclude_self
    type(field_t) :: query_ids
    type(array_t) :: counts
  end type

  type, bind(c) :: density_options_t
    integer(c_size_t) :: size
    integer(c_int64_t) :: k, kernel
    type(field_t) :: masses, field
    type(points_t) :: queries
    type(array_t) :: smoothing_lengths, densities, means
  end type

  type, bind(c) :: pairs_options_t
    integer(c_size_t) :: size
    type(c_ptr) :: edges
    integer(c_int64_t) :: edge_count
    type(points_t) :: others
    type(field_t) :: weights, other_weights
  end type

  type, bind(c) :: particles_t
    integer(c_size_t) :: size
    type(points_t) :: points
    type(field_t) :: masses, velocities, ids, types, potentials, values
  end type

  type, bind(c) :: catalogue_options_t
    integer(c_size_t) :: size
    real(c_double) :: link_length
    integer(c_int64_t) :: min_members
    type(c_ptr) :: fields
    integer(c_int64_t) :: type_count
    type(c_ptr) :: attached
    integer(c_int64_t) :: attach_rule
    type(c_ptr) :: overdensities
    integer(c_int64_t) :: overdensity_count
    type(c_ptr) :: background, observer
    integer(c_int64_t) :: observer_count, densest, members
  end type

  interface
    subroutine c_context_defaults(options, size) bind(c, name="kith_context_defaults")
      import
      type(context_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_tree_defaults(options, size) bind(c, name="kith_tree_defaults")
      import
      type(tree_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_knn_defaults(options, size) bind(c, name="kith_knn_defaults")
      import
      type(knn_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_fof_defaults(options, size) bind(c, name="kith_fof_defaults")
      import
      type(fof_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_radius_defaults(options, size) bind(c, name="kith_radius_defaults")
      import
      type(radius_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_density_defaults(options, size) bind(c, name="kith_density_defaults")
      import
      type(density_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_pairs_defaults(options, size) bind(c, name="kith_pairs_defaults")
      import
      type(pairs_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_particles_defaults(options, size) bind(c, name="kith_particles_defaults")
      import
      type(particles_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    subroutine c_catalogue_defaults(options, size) bind(c, name="kith_catalogue_defaults")
      import
      type(catalogue_options_t), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine

    integer(c_int) function c_knn(tree, options, result) bind(c, name="kith_knn")
      import
      type(c_ptr), value :: tree
      type(knn_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_fof(tree, options, result) bind(c, name="kith_fof")
      import
      type(c_ptr), value :: tree
      type(fof_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_radius_counts(tree, options, result) bind(c, name="kith_radius_counts")
      import
      type(c_ptr), value :: tree
      type(radius_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_radius_search(tree, options, result) bind(c, name="kith_radius_search")
      import
      type(c_ptr), value :: tree
      type(radius_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_density(tree, options, result) bind(c, name="kith_density")
      import
      type(c_ptr), value :: tree
      type(density_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_pairs(tree, options, result) bind(c, name="kith_pairs")
      import
      type(c_ptr), value :: tree
      type(pairs_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_catalogue(tree, options, result) bind(c, name="kith_catalogue")
      import
      type(c_ptr), value :: tree
      type(catalogue_options_t), intent(in) :: options
      type(c_ptr), intent(out), optional :: result
    end function

    subroutine c_context_destroy(handle) bind(c, name="kith_context_destroy")
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine c_tree_destroy(handle) bind(c, name="kith_tree_destroy")
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine c_result_destroy(handle) bind(c, name="kith_result_destroy")
      import
      type(c_ptr), value :: handle
    end subroutine

    integer(c_int) function c_knn_batches(tree, options, callback, user) bind(c, name="kith_knn_batches")
      import
      type(c_ptr), value :: tree, user
      type(knn_options_t), intent(in) :: options
      type(c_funptr), value :: callback
    end function

    integer(c_int) function c_context_create(options, context) bind(c, name="kith_context_create")
      import
      type(context_options_t), intent(in) :: options
      type(c_ptr), intent(out) :: context
    end function

    integer(c_int) function c_context_release_memory(context) bind(c, name="kith_context_release_memory")
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function c_tree_create(context, points, options, tree) bind(c, name="kith_tree_create")
      import
      type(c_ptr), value :: context
      type(points_t), intent(in) :: points
      type(tree_options_t), intent(in) :: options
      type(c_ptr), intent(out) :: tree
    end function

    integer(c_int) function c_result_get(result, name, array) bind(c, name="kith_result_get")
      import
      type(c_ptr), value :: result
      character(kind=c_char), intent(in) :: name(*)
      type(array_t), intent(out) :: array
    end function

    integer(c_int) function c_result_copy(result, name, to, bytes) bind(c, name="kith_result_copy")
      import
      type(c_ptr), value :: result, to
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: bytes
    end function

    type(c_ptr) function c_last_error() bind(c, name="kith_last_error")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface
end module
