// What Kith leaves behind in CUDA, and what it takes for granted there.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <numeric>
#include <thread>

#include "src/device/buffer.hpp"
#include "src/device/gpu_device.hpp"
#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

class GpuDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (!onGpu() || sharedContext().ranks() > 1) GTEST_SKIP() << "needs one rank on a GPU";
  }
};

bool threadHasContext() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* context = nullptr;
  EXPECT_EQ(reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"))(&context), 0);
  dlclose(driver);
  return context != nullptr;
}

/// Holds up a stream until it is opened, or destroyed.
class Gate {
 public:
  explicit Gate(void* stream) {
    const auto wait = [](void* isOpen) { static_cast<std::atomic<bool>*>(isOpen)->wait(false); };
    EXPECT_EQ(cudaLaunchHostFunc(static_cast<cudaStream_t>(stream), wait, &isOpen_), cudaSuccess);
  }

  ~Gate() {
    isOpen_ = true;
    isOpen_.notify_all();
    cudaDeviceSynchronize();
  }

  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

 private:
  std::atomic<bool> isOpen_ = false;
};

// In a thread that has chosen no GPU, any call of CUDA's runtime that needs a context makes one on GPU 0, and leaves it
// current. That shows even where GPU 0 is the only one.
TEST_F(GpuDevice, MakesNoContextOnTheDefaultGpu) {
  std::jthread([] {
    {
      Context context({.device = Backend::gpu});
      context.describeRanks();
      EXPECT_FALSE(threadHasContext()) << "after starting";
      for (const Memory memory : {Memory::host, Memory::device}) {
        Trial trial(generate(Shape::uniform, 1000, {.type = Scalar::float32}), {.memory = memory, .context = context});
        EXPECT_FALSE(threadHasContext()) << "after building";
        trial.checkKnn({.k = 4});
        trial.checkFof(0.05);
        EXPECT_FALSE(threadHasContext()) << "after searching";
      }
      EXPECT_GT(context.statistics().seconds.at("search"), 0);
      context.releaseMemory();
      EXPECT_FALSE(threadHasContext()) << "after freeing";
    }
    EXPECT_FALSE(threadHasContext()) << "after ending";
  }).join();
}

TEST_F(GpuDevice, EndsWhileOtherThreadsWaitForTheSameStream) {
  std::vector<std::jthread> threads(16);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int round = 0; round < 20; ++round) {
        const std::shared_ptr<Device> device = makeGpuDevice({.gpu = 0});
        const auto active = device->activate();
        for (int i = 0; i < 10; ++i) EXPECT_EQ(Buffer<int>(*device, std::vector{round, i}).read(1), i);
      }
    });
  }
}

TEST_F(GpuDevice, SmallUploadsNeitherWaitNorNeedTheirSource) {
  const std::shared_ptr<Device> device = makeGpuDevice({.gpu = 0});
  const auto active = device->activate();
  Buffer<int> numbers(*device, 100 * 1000);
  {
    const Gate gate(device->stream());
    std::vector<int> piece(1000);
    for (int first = 0; first < numbers.size(); first += 1000) {
      std::iota(piece.begin(), piece.end(), first);
      device->copy(numbers.data() + first, piece.data(), piece.size() * sizeof(int));
    }
  }
  std::vector<int> expected(numbers.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(numbers.download(), expected);
}

TEST_F(GpuDevice, MoreUploadsThanTheStageHolds) {
  const std::shared_ptr<Device> device = makeGpuDevice({.gpu = 0});
  const auto active = device->activate();
  std::vector<Buffer<int>> buffers;
  buffers.reserve(100);
  for (int i = 0; i < 100; ++i) buffers.emplace_back(*device, std::vector<int>(1 + 1000 * i, i));
  for (int i = 0; i < 100; ++i) EXPECT_EQ(buffers[i].download(), std::vector<int>(1 + 1000 * i, i));
}

// The threads that copy know nothing of the caller's own default stream, and must still follow its work.
TEST_F(GpuDevice, LargeCopiesArriveWholeAndInTheOrderOfTheStream) {
  for (const int threads : {1, 3, 20}) {
    const std::shared_ptr<Device> device = makeGpuDevice({.threads = threads, .gpu = 0, .stream = cudaStreamPerThread});
    const auto active = device->activate();
    for (const i64 count : {(1 << 16) + 1, 1 << 18, 10'000'019}) {
      std::vector<int> expected(count);
      std::iota(expected.begin(), expected.end(), threads);
      auto numbers = Buffer<int>::filled(*device, count, 0xff);
      device->copy(numbers.data(), expected.data(), numbers.bytes());
      device->fill(numbers.data() + count - 1, 0, sizeof(int));
      expected.back() = 0;
      EXPECT_TRUE(numbers.download() == expected) << count << " values on " << threads << " threads";
    }
  }
}

TEST_F(GpuDevice, ACopyThatFailsOnOneThreadThrowsAndLeavesTheRingUsable) {
  const std::shared_ptr<Device> device = makeGpuDevice({.threads = 4, .gpu = 0});
  const auto active = device->activate();
  const auto bytes = Buffer<u8>::filled(*device, 20 << 20, 7);
  const auto failOnce = [](std::span<u8> /*piece*/, i64 offset) {
    if (offset == 5 << 20) throw Error(ErrorCode::internal, "a piece failed");
  };
  EXPECT_THROW(device->download(bytes.data(), bytes.size(), failOnce), Error);
  EXPECT_TRUE(bytes.download() == std::vector<u8>(bytes.size(), 7));
}

TEST_F(GpuDevice, HostResultsOfManyPiecesWithAndWithoutRoomToOrderThem) {
  for (const std::size_t limit : {0, 16 << 20}) {
    const Context context({.device = Backend::gpu, .memory_limit = limit});
    Trial trial(generate(Shape::clustered, 100'000, {.type = Scalar::float32}),
                {.memory = Memory::host, .context = context});
    trial.checkKnn({.k = 19, .max_distance = 0.03});
    trial.checkFof(0.004);
  }
}

TEST_F(GpuDevice, OverlapsAndKeepsTimeWithoutWaiting) {
  const std::shared_ptr<Device> device = makeGpuDevice({.gpu = 0});
  const auto active = device->activate();
  auto values = Buffer<int>::filled(*device, 3, 0);
  const auto write = [&](int at, int value) { device->copy(values.data() + at, &value, sizeof value); };
  Interval both;
  {
    const Gate gate(device->stream());
    both = device->overlap([&] { write(0, 1); }, [&] { write(1, 2), write(2, 3); });
    write(2, 4);
    EXPECT_FALSE(both.isOver());
  }
  EXPECT_TRUE(both.isOver());
  EXPECT_GT(both.seconds(), 0);
  EXPECT_EQ(values.download(), (std::vector{1, 2, 4}));
}

}  // namespace
}  // namespace kith::test
