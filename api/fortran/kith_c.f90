! The part of kith.h that Fortran uses. Not part of the interface: use the module kith.
module kith_c
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: float32_type = 0, float64_type = 1, int32_type = 2, int64_type = 3, int8_type = 4, &
                        int16_type = 6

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
    integer(c_int64_t) :: comm = -1, device = 0, gpu = -1
    type(c_ptr) :: stream = c_null_ptr
    integer(c_int64_t) :: threads = 0, memory_limit = 0
    real(c_double) :: timeout = 0
    type(c_ptr) :: user = c_null_ptr
    type(c_funptr) :: callbacks(4) = c_null_funptr
    type(c_ptr) :: thread_ranks = c_null_ptr
    integer(c_int64_t) :: rank = -1
  end type

  !> What this rank has done since its context was made or reset.
  type, bind(c) :: kith_statistics
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: peak_bytes = 0, bytes_sent = 0, exchanges = 0, owned_points = 0, halo_points = 0
    integer(c_int64_t) :: collectives = 0, messages = 0, control_bytes = 0
    real(c_double) :: seconds_waiting = 0
  end type

  type, bind(c) :: tree_options_t
    integer(c_size_t) :: size
    type(c_ptr) :: box = c_null_ptr
    integer(c_int64_t) :: box_count = 0
    type(field_t) :: ids
  end type

  type, bind(c) :: argument_t
    character(kind=c_char) :: name(32) = c_null_char
    real(c_double) :: number = 0
    type(points_t) :: points
    type(field_t) :: field
    type(array_t) :: array
    type(c_funptr) :: callback = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
  end type

  abstract interface
    subroutine destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
  end interface
  procedure(destroy), bind(c, name="kith_context_destroy") :: c_context_destroy
  procedure(destroy), bind(c, name="kith_thread_ranks_destroy") :: c_thread_ranks_destroy
  procedure(destroy), bind(c, name="kith_tree_destroy") :: c_tree_destroy
  procedure(destroy), bind(c, name="kith_result_destroy") :: c_result_destroy

  interface
    integer(c_int) function c_query(tree, name, arguments, count, result) bind(c, name="kith_query")
      import
      type(c_ptr), value :: tree
      character(kind=c_char), intent(in) :: name(*)
      type(argument_t), intent(in) :: arguments(*)
      integer(c_int64_t), value :: count
      type(c_ptr), intent(out), optional :: result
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

    integer(c_int) function c_context_statistics(context, statistics, size) bind(c, name="kith_context_statistics")
      import
      type(c_ptr), value :: context
      type(kith_statistics), intent(out) :: statistics
      integer(c_size_t), value :: size
    end function

    integer(c_int) function c_context_phase_seconds(context, phase, seconds) bind(c, name="kith_context_phase_seconds")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: phase(*)
      real(c_double), intent(out) :: seconds
    end function

    integer(c_int) function c_context_reset_statistics(context) bind(c, name="kith_context_reset_statistics")
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function c_thread_ranks_create(count, ranks) bind(c, name="kith_thread_ranks_create")
      import
      integer(c_int64_t), value :: count
      type(c_ptr), intent(out) :: ranks
    end function

    integer(c_int) function c_tree_create(context, points, options, tree) bind(c, name="kith_tree_create")
      import
      type(c_ptr), value :: context
      type(points_t), intent(in) :: points
      type(tree_options_t), intent(in) :: options
      type(c_ptr), intent(out) :: tree
    end function

    integer(c_int) function c_tree_update(tree, points) bind(c, name="kith_tree_update")
      import
      type(c_ptr), value :: tree
      type(points_t), intent(in) :: points
    end function

    pure integer(c_int64_t) function c_tree_owned_size(tree) bind(c, name="kith_tree_owned_size")
      import
      type(c_ptr), value :: tree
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
