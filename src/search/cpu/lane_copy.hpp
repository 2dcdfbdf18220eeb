#pragma once

namespace kith::cpu {

/// A value for each lane, and where a team is to put some of them side by side.
template <class T>
struct LaneCopy {
  const T* from;
  T* to;
};

template <class T>
LaneCopy(const T*, T*) -> LaneCopy<T>;

}  // namespace kith::cpu
