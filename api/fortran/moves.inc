! The body of a module of the moves for arrays of VALUE_TYPE, whose code in kith.h is TYPE_CODE.
  use kith_common
  implicit none
  private
  public :: kith_to_owners, kith_to_callers

  interface kith_to_owners; module procedure to_owners; end interface
  interface kith_to_callers; module procedure to_callers; end interface

contains

  subroutine to_owners(tree, given, owned, status)
    type(kith_tree), intent(in) :: tree
    VALUE_TYPE, intent(in), contiguous, target :: given(..)
    VALUE_TYPE, intent(out), contiguous, target :: owned(..)
    integer, intent(out) :: status
    status = move(tree, "to_owners", given, owned, TYPE_CODE, storage_size(given))
  end subroutine

  subroutine to_callers(tree, owned, given, status)
    type(kith_tree), intent(in) :: tree
    VALUE_TYPE, intent(in), contiguous, target :: owned(..)
    VALUE_TYPE, intent(out), contiguous, target :: given(..)
    integer, intent(out) :: status
    status = move(tree, "to_callers", owned, given, TYPE_CODE, storage_size(owned))
  end subroutine
#undef VALUE_TYPE
#undef TYPE_CODE
