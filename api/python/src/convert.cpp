#include "convert.hpp"

#include <nanobind/stl/vector.h>

#include <array>

namespace kith::python {
namespace {

using View = nb::ndarray<nb::ro>;

/// In the order of `Scalar`.
constexpr std::array kTypes{nb::dtype<float>(),        nb::dtype<double>(),       nb::dtype<std::int32_t>(),
                            nb::dtype<std::int64_t>(), nb::dtype<std::int8_t>(),  nb::dtype<std::uint8_t>(),
                            nb::dtype<std::int16_t>(), nb::dtype<std::uint16_t>()};

Scalar scalarOf(const View& view) {
  for (std::size_t i = 0; i < kTypes.size(); ++i) {
    if (view.dtype() == kTypes[i]) return static_cast<Scalar>(i);
  }
  throw nb::type_error("an array holds values of a type that Kith cannot read");
}

Memory memoryOf(const View& view) {
  switch (view.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return Memory::host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return Memory::device;
    default:
      throw nb::type_error("an array lies neither in host memory nor on a CUDA device");
  }
}

/// CuPy divides negative strides as unsigned numbers. Multiplying as such undoes that.
std::ptrdiff_t strideBytes(const View& view, std::size_t axis) {
  return static_cast<std::ptrdiff_t>(static_cast<std::size_t>(view.stride(axis)) * view.itemsize());
}

/// An object with `__dlpack__` that shares the array's data.
nb::ndarray<nb::array_api> share(const Array& array, const std::vector<std::size_t>& shape, Scalar type, int gpu) {
  const nb::capsule owner(new Array(array), [](void* held) noexcept { delete static_cast<Array*>(held); });
  const bool onDevice = array.memory() == Memory::device;
  return {array.data(),
          shape.size(),
          shape.data(),
          owner,
          nullptr,
          kTypes.at(static_cast<std::size_t>(type)),
          onDevice ? nb::device::cuda::value : nb::device::cpu::value,
          onDevice ? gpu : 0};
}

}  // namespace

const View& Views::hold(nb::handle array) {
  View view;
  if (!nb::try_cast(array, view, false)) throw nb::type_error("an array could not be read through DLPack");
  return held_.emplace_back(std::move(view));
}

Points Views::points(nb::handle array) {
  const View& view = hold(array);
  Points points{.count = static_cast<std::int64_t>(view.shape(0)),
                .dimensions = static_cast<int>(view.shape(1)),
                .type = scalarOf(view),
                .memory = memoryOf(view)};
  for (int axis = 0; axis < points.dimensions && axis < max_dimensions && points.count > 0; ++axis) {
    points.axes[axis] = static_cast<const std::byte*>(view.data()) + axis * strideBytes(view, 1);
    points.strides[axis] = strideBytes(view, 0);
  }
  return points;
}

Field Views::field(nb::handle array) {
  if (array.is_none()) return {};
  const View& view = hold(array);
  const auto width = view.ndim() == 1 ? 1 : static_cast<int>(view.shape(1));
  if (width > 1 && view.shape(0) > 0 && view.stride(1) != 1) throw nb::value_error("an array's columns lie apart");
  return {view.data(),   static_cast<std::int64_t>(view.shape(0)), width, strideBytes(view, 0), scalarOf(view),
          memoryOf(view)};
}

nb::dict toDict(const bindings::NamedArrays& arrays) {
  nb::dict result;
  for (const auto& [name, array] : arrays) result[name.c_str()] = array;
  return result;
}

nb::object decode(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::list decode(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(decode(text));
  return list;
}

nb::dict describe(const io::Simulation& run) {
  nb::dict cosmology;
  cosmology["omega_matter"] = run.cosmology.omega_matter;
  cosmology["omega_baryon"] = run.cosmology.omega_baryon;
  cosmology["omega_lambda"] = run.cosmology.omega_lambda;
  cosmology["hubble"] = run.cosmology.hubble;
  cosmology["omega_neutrino"] = run.cosmology.omega_neutrino;
  cosmology["omega_radiation"] = run.cosmology.omega_radiation;
  cosmology["w0"] = run.cosmology.w0;
  cosmology["wa"] = run.cosmology.wa;
  nb::dict units;
  units["length_cm"] = run.units.length_cm;
  units["mass_g"] = run.units.mass_g;
  units["velocity_cm_per_s"] = run.units.velocity_cm_per_s;
  units["per_h"] = run.units.per_h;
  units["stored"] = run.units.stored;

  nb::dict header;
  header["time"] = run.time;
  header["scale_factor"] = run.scale_factor;
  header["redshift"] = run.redshift;
  header["velocity_exponent"] = run.velocity_exponent;
  header["cosmology"] = cosmology;
  header["units"] = units;
  return header;
}

void bindArray(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_prop_ro("rows", &Array::rows)
      .def_prop_ro("columns", &Array::columns)
      .def_prop_ro("dtype", [](const Array& array) { return nameOf(array.type()); })
      .def("share", [](const Array& array, const std::vector<std::size_t>& shape,
                       int gpu) { return share(array, shape, array.type(), gpu); })
      .def("share_words", [](const Array& array, int gpu) {
        return share(array, {array.bytes() / sizeOf(Scalar::int32)}, Scalar::int32, gpu);
      });
}

}  // namespace kith::python
