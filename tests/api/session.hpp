// The ranks, back end and context that the tests share, and checks that span ranks.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kith/kith.hpp"

namespace kith::test {

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

/// KITH_TEST_DEVICE=gpu
bool onGpu();

/// KITH_TEST_LARGE=1
bool runsLarge();

/// Where the back end works.
inline Memory nativeMemory() { return onGpu() ? Memory::device : Memory::host; }

/// All ranks, and the back end under test.
ContextOptions contextOptions();

/// Tests share one context, since NCCL takes seconds to start.
Context& sharedContext();

/// Collective.
Integers sumOverRanks(Integers values);

/// The values of all ranks, end to end. Collective.
Reals joined(const Reals& mine);

/// Runs `work` on every rank, and checks that all throw the same error or none does. Collective.
std::optional<Error> agreedOutcome(const std::function<void()>& work);

/// Checks that `work` throws, on every rank, the same one-line error that contains `words`. Collective.
void expectError(const std::string& words, const std::function<void()>& work,
                 ErrorCode code = ErrorCode::invalid_argument);

/// Names the first place where the two differ.
testing::AssertionResult same(const Reals& actual, const Reals& expected, double relativeTolerance = 0);
testing::AssertionResult same(const Integers& actual, const Integers& expected);

}  // namespace kith::test
