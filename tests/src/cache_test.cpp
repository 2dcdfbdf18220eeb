#include "src/jit/cache.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "src/jit/gpu_kernel.hpp"
#include "src/search/sums/sum_source.hpp"
#include "support/environment.hpp"

namespace kith::jit {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  std::string get(const std::string& key) {
    return cached(folder_, key, [&] {
      ++made_;
      return valueOf(key);
    });
  }

  static std::string valueOf(const std::string& key) { return std::string(100000, '\0') + key; }
  fs::path onlyEntry() const { return fs::directory_iterator(folder_)->path(); }

  fs::path folder_ = fs::temp_directory_path() / ("kith-cache-test-" + std::to_string(getpid()));
  std::atomic<int> made_ = 0;
};

TEST_F(Cache, MakesEachValueOnce) {
  for (const char* key : {"a", "b", "a", "b"}) EXPECT_EQ(get(key), valueOf(key));
  EXPECT_EQ(made_, 2);
}

TEST_F(Cache, ReplacesADamagedEntry) {
  get("key");
  const auto size = fs::file_size(onlyEntry());
  for (const auto length : {size - 1, size + 1, std::uintmax_t{5}, std::uintmax_t{0}}) {
    fs::resize_file(onlyEntry(), length);
    EXPECT_EQ(get("key"), valueOf("key"));
  }
  std::fstream(onlyEntry()).seekp(5000).put('x');
  EXPECT_EQ(get("key"), valueOf("key"));
  EXPECT_EQ(get("key"), valueOf("key"));
  EXPECT_EQ(made_, 6);
}

TEST_F(Cache, WorksWhereNothingCanBeWritten) {
  std::ofstream(folder_) << "a file, where the folder should be";
  EXPECT_EQ(get("key"), valueOf("key"));
}

TEST_F(Cache, ManyMayFillItAtOnce) {
  std::vector<std::jthread> fillers(8);
  for (std::jthread& filler : fillers) filler = std::jthread([&] { EXPECT_EQ(get("key"), valueOf("key")); });
  fillers.clear();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

#if KITH_HAS_CUDA
TEST(Nvrtc, CompilesTheEmbeddedKernelsForOldAndNewGpus) {
  if (!Nvrtc::instance().library()) GTEST_SKIP() << "NVRTC was not found";
  const auto compile = [](const char* header, const char* type, int architecture) {
    return Nvrtc::instance().compile(kernelProgram({header, type}, architecture));
  };
  EXPECT_TRUE(compile("src/search/knn/nearest_groups.cuh", "NearestGroups<double, 2, 8>", 75).starts_with("\177ELF"));
  EXPECT_TRUE(compile("src/search/fof/link_kernels.cuh", "LinkAcrossLeaves<float, 8>", 75).starts_with("\177ELF"));
  EXPECT_TRUE(compile("src/search/fof/link_kernels.cuh", "LinkWithinLeaves<double, 1>", 90).starts_with("\177ELF"));
  EXPECT_TRUE(compile("src/search/range/radius_groups.cuh", "CountGroups<float, 1>", 75).starts_with("\177ELF"));
  EXPECT_TRUE(compile("src/search/range/radius_groups.cuh", "ListGroups<double, 4>", 90).starts_with("\177ELF"));
  EXPECT_TRUE(compile("src/search/range/pair_groups.cuh", "PairGroups<double, 2, true>", 75).starts_with("\177ELF"));
  EXPECT_TRUE(compile("src/search/range/sight_groups.cuh", "SightGroups<float, true>", 75).starts_with("\177ELF"));
  EXPECT_THROW(compile("src/search/fof/link_kernels.cuh", "NoSuchKernel", 90), Error);
}

std::string compileSum(const FunctorSource& functor, SumKernel kernel, int dimensions, int architecture) {
  return Nvrtc::instance().compile(kernelProgram(kernelSourceOf(functor, kernel, dimensions), architecture));
}

TEST(Nvrtc, CompilesSumsAndNamesTheLineOfAUsersMistake) {
  if (!Nvrtc::instance().library()) GTEST_SKIP() << "NVRTC was not found";
  const FunctorSource slopes =
      withSettings(libraryFunctor("PositionSlopes<{}>", Scalar::float64), std::vector{2, 1, 0, 1, 0});
  EXPECT_TRUE(compileSum(slopes, SumKernel::reachGroups, 2, 75).starts_with("\177ELF"));
  const std::string head =
      "void neighbour_terms(const kith::NeighbourPair<Real>& pair, const double* constants, Real* term) {\n";
  const FunctorSource right = wrapSource(head + "term[1] = constants[0] * pair.distance();\n}", Scalar::float32, 3, 2);
  EXPECT_TRUE(compileSum(right, SumKernel::gatherGroups, 3, 90).starts_with("\177ELF"));
  EXPECT_TRUE(compileSum(right, SumKernel::teams, 3, 90).starts_with("\177ELF"));
  try {
    compileSum(wrapSource(head + "\nterm[0] = mistake;\n}", Scalar::float64, 6, 1), SumKernel::teams, 6, 90);
    ADD_FAILURE() << "it compiled";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::invalid_argument);
    EXPECT_THAT(error.what(), testing::HasSubstr("source(3): error: identifier \"mistake\" is undefined"));
  }
}

TEST(Nvrtc, LargeSweepCompilesEveryVariant) {
  if (environmentText("KITH_TEST_LARGE") != "1") GTEST_SKIP() << "set KITH_TEST_LARGE=1";
  if (!Nvrtc::instance().library()) GTEST_SKIP() << "NVRTC was not found";
  const auto expectCompiles = [](const char* header, const std::string& type) {
    EXPECT_TRUE(Nvrtc::instance().compile(kernelProgram({header, type}, 80)).starts_with("\177ELF")) << type;
  };
  for (const char* real : {"float", "double"}) {
    for (int dimensions = 1; dimensions <= max_dimensions; ++dimensions) {
      for (const char* kernel : {"LinkWithinLeaves", "LinkAcrossLeaves"}) {
        expectCompiles("src/search/fof/link_kernels.cuh", fmt::format("{}<{}, {}>", kernel, real, dimensions));
      }
    }
    for (int dimensions = 1; dimensions <= 4; ++dimensions) {
      for (const char* kernel : {"CountGroups", "ListGroups"}) {
        expectCompiles("src/search/range/radius_groups.cuh", fmt::format("{}<{}, {}>", kernel, real, dimensions));
      }
      for (const char* functor : {"WeightedKernel<{}, 1>", "WeightedKernel<{}, 4>", "NeighbourNumber<{}>",
                                  "LengthSlopes<{}>", "PositionSlopes<{}>"}) {
        const FunctorSource source = libraryFunctor(functor, *real == 'f' ? Scalar::float32 : Scalar::float64);
        for (const SumKernel kernel : {SumKernel::gatherGroups, SumKernel::reachGroups}) {
          EXPECT_TRUE(compileSum(source, kernel, dimensions, 80).starts_with("\177ELF")) << source.type;
        }
      }
      for (const bool weighted : {false, true}) {
        expectCompiles("src/search/range/pair_groups.cuh",
                       fmt::format("PairGroups<{}, {}, {}>", real, dimensions, weighted));
      }
      for (int listSize = 8; listSize <= 128; listSize *= 2) {
        expectCompiles("src/search/knn/nearest_groups.cuh",
                       fmt::format("NearestGroups<{}, {}, {}>", real, dimensions, listSize));
      }
    }
  }
}
#endif

}  // namespace
}  // namespace kith::jit
