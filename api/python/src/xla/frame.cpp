#include "frame.hpp"

#include <algorithm>

#include "support/require.hpp"

namespace kith::python::xla {
namespace {

constexpr std::size_t kFirstInput = 2;
constexpr std::string_view kOption = "option.";  ///< Starts the names of the attributes that are the query's options.
constexpr std::string_view kOfTree = "tree.";    ///< Starts the names of the inputs that the tree is built from.

std::string_view viewOf(const Text& text) { return {text.data, text.length}; }

std::vector<std::string_view> wordsOf(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

/// The items of a list "attributes" are the inputs "attributes[0]", "attributes[1]", ...
std::string_view optionOf(std::string_view input) { return input.substr(0, input.find('[')); }

Scalar scalarOf(DataType type) {
  switch (type) {
    case DataType::s32:
      return Scalar::int32;
    case DataType::s64:
      return Scalar::int64;
    case DataType::f32:
      return Scalar::float32;
    case DataType::f64:
      return Scalar::float64;
  }
  fail(ErrorCode::internal, "XLA passed a buffer of its type {}", static_cast<int>(type));
}

Array arrayOf(const Buffers& buffers, std::size_t index, Memory memory) {
  if (std::cmp_greater_equal(index, buffers.count) || buffers.items[index]->rank != 2) {
    fail(ErrorCode::internal, "XLA passed no table as buffer {}", index);
  }
  const Buffer& buffer = *buffers.items[index];
  const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), buffer.data);
  return {borrowed, buffer.shape[0], buffer.shape[1], scalarOf(buffer.type), memory};
}

template <class T>
std::span<const T> numbersOf(const void* attribute, std::string_view name) {
  const auto& array = *static_cast<const ArrayAttribute*>(attribute);
  if (scalarOf(array.type) != scalar_of<T> || array.count == 0) {
    fail(ErrorCode::internal, "the attribute '{}' holds no {}", name, nameOf(scalar_of<T>));
  }
  return {static_cast<const T*>(array.data), array.count};
}

}  // namespace

Frame::Frame(const CallFrame& frame, Memory memory) : frame_(frame), memory_(memory) {
  for (const std::string_view name : wordsOf(text("inputs"))) {
    inputs_.push_back({name, argument(kFirstInput + inputs_.size())});
  }
  for (const std::string_view name : wordsOf(text("results"))) {
    const std::size_t index = results_.size();
    results_.push_back(
        {name, arrayOf(frame.results, index, memory), static_cast<std::uint8_t>(integers("fills")[index])});
  }
}

const void* Frame::attribute(std::string_view name, AttributeKind kind) const {
  const Attributes& all = frame_.attributes;
  for (std::int64_t i = 0; i < all.count; ++i) {
    if (viewOf(*all.names[i]) == name && all.kinds[i] == kind) return all.items[i];
  }
  fail(ErrorCode::internal, "XLA passed no attribute '{}'", name);
}

std::string_view Frame::text(std::string_view name) const {
  return viewOf(*static_cast<const Text*>(attribute(name, AttributeKind::text)));
}

std::span<const double> Frame::reals(std::string_view name) const {
  return numbersOf<double>(attribute(name, AttributeKind::array), name);
}

std::span<const std::int64_t> Frame::integers(std::string_view name) const {
  return numbersOf<std::int64_t>(attribute(name, AttributeKind::array), name);
}

std::vector<std::string_view> Frame::attributeNames() const {
  std::vector<std::string_view> names(frame_.attributes.count);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = viewOf(*frame_.attributes.names[i]);
  return names;
}

Array Frame::argument(std::size_t index) const { return arrayOf(frame_.arguments, index, memory_); }

void Frame::keepLiveRows(const Array& counts) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Array& values = inputs_[i].values;
    const int live = counts.as<const int>()[i];
    require(live >= 0 && live <= values.rows(),
            "the count of a padded array is {}, but it must be from 0 to its {} rows", live, values.rows());
    values = {values.owner(), live, values.columns(), values.type(), values.memory()};
  }
}

Array Frame::input(std::string_view name) const {
  const auto found = std::ranges::find(inputs_, name, &Input::name);
  return found == inputs_.end() ? Array{} : found->values;
}

FrameArguments::FrameArguments(const Frame& frame) : frame_(frame) {
  for (const std::string_view name : frame.attributeNames()) {
    if (name.starts_with(kOption)) unread.emplace(name.substr(kOption.size()));
  }
  for (const Frame::Input& input : frame.inputs()) {
    if (!input.name.starts_with(kOfTree)) unread.emplace(optionOf(input.name));
  }
}

std::int64_t FrameArguments::integer(const std::string& name) { return frame_.integer(std::string(kOption) + name); }

std::string FrameArguments::text(const std::string& name) {
  return std::string(frame_.text(std::string(kOption) + name));
}

int FrameArguments::choice(const std::string& name, std::span<const char* const> choices) {
  const std::string chosen = text(name);
  const auto found = std::ranges::find(choices, chosen);
  require(found != choices.end(), "'{}' is not a valid {}", chosen, name);
  return static_cast<int>(found - choices.begin());
}

std::vector<double> FrameArguments::reals(const std::string& name) {
  const std::span<const double> values = frame_.reals(std::string(kOption) + name);
  return {values.begin(), values.end()};
}

std::vector<Field> FrameArguments::fields(const std::string& name) {
  std::vector<Field> all;
  while (const Array item = frame_.input(fmt::format("{}[{}]", name, all.size()))) all.push_back(item.field());
  return all;
}

bindings::BatchReceiver FrameArguments::callback(const std::string& name) {
  fail(ErrorCode::invalid_argument, "a compiled call cannot take a {}", name);
}

Array FrameArguments::lent(const std::string& name) {
  const auto found = std::ranges::find(frame_.results(), name, &Frame::Result::name);
  return found == frame_.results().end() ? Array{} : found->room;
}

}  // namespace kith::python::xla
