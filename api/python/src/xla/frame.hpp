// What XLA passes to a custom call, in Kith's terms. kith/_jax/primitive.py lays it out.
#pragma once

#include "abi.hpp"
#include "api/bindings/arguments.hpp"
#include "io/arrays/host_arrays.hpp"

namespace kith::python::xla {

/// The attributes and buffers of one call. The first two buffers are the counts and the place. Then come the inputs,
/// which the attribute "inputs" names, as "results" names the results. All have two axes.
class Frame {
 public:
  struct Input {
    std::string_view name;
    Array values;
  };

  struct Result {
    std::string_view name;
    Array room;
    std::uint8_t fill;  ///< For each byte after the rows that the query gives.
  };

  Frame(const CallFrame& frame, Memory memory);

  std::string_view text(std::string_view name) const;
  std::span<const double> reals(std::string_view name) const;
  std::span<const std::int64_t> integers(std::string_view name) const;
  std::int64_t integer(std::string_view name) const { return integers(name).front(); }
  std::vector<std::string_view> attributeNames() const;

  Array counts() const { return argument(0); }  ///< int32: the live rows of each input.
  Array place() const { return argument(1); }   ///< int32: which group of shards this one is in, and its rank there.

  /// Cuts the padding off each input. `counts` is on the host.
  void keepLiveRows(const Array& counts);

  /// Unset if there is none of that name.
  Array input(std::string_view name) const;
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Result>& results() const { return results_; }

 private:
  const void* attribute(std::string_view name, AttributeKind kind) const;
  Array argument(std::size_t index) const;

  const CallFrame& frame_;
  Memory memory_;
  std::vector<Input> inputs_;
  std::vector<Result> results_;
};

/// A frame's options, inputs and results, for the query to ask for by name.
class FrameArguments final : public bindings::Arguments {
 public:
  explicit FrameArguments(const Frame& frame);

  bool flag(const std::string& name) override { return integer(name) != 0; }
  std::int64_t integer(const std::string& name) override;
  double real(const std::string& name) override { return reals(name).front(); }
  std::string text(const std::string& name) override;
  int choice(const std::string& name, std::span<const char* const> choices) override;
  std::vector<double> reals(const std::string& name) override;
  std::optional<Points> points(const std::string& name) override { return io::pointsOf(frame_.input(name)); }
  Field field(const std::string& name) override { return frame_.input(name).field(); }
  std::vector<Field> fields(const std::string& name) override;
  bindings::BatchReceiver callback(const std::string& name) override;
  bool lends(const std::string& name) override { return static_cast<bool>(lent(name)); }
  Array lent(const std::string& name) override;

 private:
  const Frame& frame_;
};

}  // namespace kith::python::xla
