#pragma once

#include <cmath>
#include <map>

#include "api/c/structs.hpp"

namespace kith::c {

/// The arguments of `kith_query`.
class NamedArguments final : public bindings::Arguments {
 public:
  NamedArguments(const kith_tree* tree, const kith_argument* arguments, std::int64_t count) : tree_(tree) {
    require(count == 0 || (count > 0 && arguments != nullptr), "the arguments are null, or their count is negative");
    for (const kith_argument& argument : std::span(arguments, count)) {
      const std::string name(argument.name, strnlen(argument.name, sizeof argument.name));
      if (name.empty()) continue;
      unread.insert(name);
      byName_[name].push_back(&argument);
    }
  }

  bool flag(const std::string& name) override { return real(name) != 0; }
  double real(const std::string& name) override { return only(name).number; }
  std::optional<Points> points(const std::string& name) override { return optionalPoints(only(name).points); }
  Field field(const std::string& name) override { return toCpp(only(name).field); }
  Array lent(const std::string& name) override { return toCpp(only(name).array); }

  bindings::BatchReceiver callback(const std::string& name) override {
    return receiverOf(tree_, only(name).callback, only(name).user);
  }

  std::int64_t integer(const std::string& name) override {
    const double number = real(name);
    require(std::abs(number) <= 0x1p53 && number == std::trunc(number), "{} must be an integer, not {}", name, number);
    return static_cast<std::int64_t>(number);
  }

  int choice(const std::string& name, std::span<const char* const> /*choices*/) override {
    return bindings::toInt(integer(name), name);
  }

  std::vector<double> reals(const std::string& name) override {
    const Field list = field(name);
    require(list.count == 0 ||
                (list.data != nullptr && list.width == 1 && isReal(list.type) && list.memory == Memory::host),
            "{} must be a list of real numbers in host memory", name);
    std::vector<double> numbers;
    for (std::int64_t i = 0; i < list.count; ++i) {
      const void* const at = static_cast<const char*>(list.data) + i * list.stride;
      numbers.push_back(list.type == Scalar::float32 ? *static_cast<const float*>(at)
                                                     : *static_cast<const double*>(at));
    }
    return numbers;
  }

  std::vector<Field> fields(const std::string& name) override {
    std::vector<Field> all;
    for (const kith_argument* argument : byName_.at(name)) all.push_back(toCpp(argument->field));
    return all;
  }

 private:
  const kith_argument& only(const std::string& name) const {
    require(byName_.at(name).size() == 1, "{} is given twice", name);
    return *byName_.at(name).front();
  }

  const kith_tree* tree_;
  std::map<std::string, std::vector<const kith_argument*>> byName_;
};

}  // namespace kith::c
