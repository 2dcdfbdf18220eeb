#include "tests/api/session.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "comm/communicator.hpp"
#include "support/environment.hpp"
#include "tests/support/world.hpp"

namespace kith::test {
namespace {

/// Lives between MPI_Init and MPI_Finalize.
struct Session : testing::Environment {
  void SetUp() override {
    ranks.emplace(world());
    context.emplace(contextOptions());
  }

  void TearDown() override {
    context.reset();
    ranks.reset();
  }

  std::optional<comm::Communicator> ranks;
  std::optional<Context> context;
};

Session& session = *static_cast<Session*>(testing::AddGlobalTestEnvironment(new Session));

template <class T, class Equal>
testing::AssertionResult sameBy(const std::vector<T>& actual, const std::vector<T>& expected, Equal equal) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << "there are " << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (equal(actual[i], expected[i])) continue;
    return testing::AssertionFailure() << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace

bool onGpu() { return environmentText("KITH_TEST_DEVICE") == "gpu"; }

bool runsLarge() { return environmentText("KITH_TEST_LARGE") == "1"; }

ContextOptions contextOptions() { return {.comm = world(), .device = onGpu() ? Backend::gpu : Backend::cpu}; }

Context& sharedContext() { return *session.context; }

Integers sumOverRanks(Integers values) {
  session.ranks->allReduce(values, comm::Reduction::sum);
  return values;
}

Reals joined(const Reals& mine) {
  Integers counts(sharedContext().ranks());
  counts[sharedContext().rank()] = std::ssize(mine);
  counts = sumOverRanks(counts);
  Integers bits(std::reduce(counts.begin(), counts.end()));
  std::ranges::transform(mine, bits.begin() + std::reduce(counts.begin(), counts.begin() + sharedContext().rank()),
                         [](double value) { return std::bit_cast<std::int64_t>(value); });
  Reals all;
  for (const std::int64_t value : sumOverRanks(bits)) all.push_back(std::bit_cast<double>(value));
  return all;
}

std::optional<Error> agreedOutcome(const std::function<void()>& work) {
  std::optional<Error> error;
  try {
    work();
  } catch (const Error& thrown) {
    error = thrown;
  }
  const std::string mine = error ? std::to_string(static_cast<int>(error->code())) + ": " + error->what() : "success";
  EXPECT_EQ(mine, session.ranks->broadcast(mine, 0));
  return error;
}

void expectError(const std::string& words, const std::function<void()>& work, ErrorCode code) {
  const std::optional<Error> error = agreedOutcome(work);
  ASSERT_TRUE(error) << "expected an error about \"" << words << '"';
  const std::string message = error->what();
  EXPECT_EQ(error->code(), code) << message;
  EXPECT_NE(message.find(words), std::string::npos) << '"' << message << "\" lacks \"" << words << '"';
  EXPECT_EQ(message.find('\n'), std::string::npos) << message;
}

testing::AssertionResult same(const Reals& actual, const Reals& expected, double relativeTolerance) {
  return sameBy(actual, expected, [&](double a, double b) {
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= relativeTolerance * std::abs(b);
  });
}

testing::AssertionResult same(const Integers& actual, const Integers& expected) {
  return sameBy(actual, expected, std::equal_to<>());
}

}  // namespace kith::test
