// Arrays and options on their way from Python, and results on their way back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "gil.hpp"
#include "io/cosmology/simulation.hpp"

namespace kith::python {

/// Views of arrays that the package has already brought into shape. Holds the arrays, so that the views stay valid
/// while it lives. Arrays are never cast or copied here.
class Views {
 public:
  Points points(nb::handle array);
  Field field(nb::handle array);  ///< None is "not given".

 private:
  const nb::ndarray<nb::ro>& hold(nb::handle array);

  std::vector<nb::ndarray<nb::ro>> held_;
};

template <class T>
T keyword(const nb::kwargs& keywords, const char* name) {
  T value{};
  if (!nb::try_cast(keywords[name], value)) throw nb::value_error((std::string(name) + " is out of range").c_str());
  return value;
}

nb::dict toDict(const bindings::NamedArrays& arrays);

inline std::string pathOf(const nb::bytes& path) { return {path.c_str(), path.size()}; }

/// For text that quotes files and their names, which need not be UTF-8.
nb::object decode(const std::string& text);
nb::list decode(const std::vector<std::string>& texts);

/// The time, cosmology and units of a run.
nb::dict describe(const io::Simulation& run);

void bindArray(nb::module_& module);
void bindTree(nb::module_& module);
void bindContainers(nb::module_& module);
void bindLinkage(nb::module_& module);
void bindRead(nb::module_& module);
void bindHaloes(nb::module_& module);
void bindXla(nb::module_& module);

}  // namespace kith::python
