// Arrays and options on their way from Python, and results on their way back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <string>
#include <vector>

#include "bindings/named_arrays.hpp"
#include "bindings/ranks.hpp"
#include "kith/kith.hpp"

namespace kith::python {

namespace nb = nanobind;

/// The keyword arguments of one call, which the package has already brought into shape. Holds their arrays, so that
/// the views it gives out stay valid while it lives. Arrays are never cast or copied here.
class Arguments {
 public:
  explicit Arguments(nb::kwargs values) : values_(std::move(values)) {}

  nb::object operator[](const char* name) const { return values_[name]; }

  template <class T>
  T get(const char* name) const {
    T value{};
    if (!nb::try_cast(values_[name], value)) throw nb::value_error((std::string(name) + " is out of range").c_str());
    return value;
  }

  Points points(nb::handle array);
  Field field(nb::handle array);  ///< None is "not given".
  std::optional<Points> optionalPoints(nb::handle array);

 private:
  const nb::ndarray<nb::ro>& hold(nb::handle array);

  nb::kwargs values_;
  std::vector<nb::ndarray<nb::ro>> held_;
};

/// Runs `work` without the GIL. If it throws on any rank, throws the same `Error` on all.
template <class Work>
auto collective(const Context& context, Work work) {
  const nb::gil_scoped_release released;
  return bindings::communicatorOf(context).guard(work);
}

nb::dict toDict(const bindings::NamedArrays& arrays);

void bindArray(nb::module_& module);
void bindTree(nb::module_& module);
void bindRead(nb::module_& module);

}  // namespace kith::python
