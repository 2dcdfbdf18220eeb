// Runs GoogleTest on every rank of MPI_COMM_WORLD. Rank 0 reports in full; the others report their failures.
#include <gtest/gtest.h>

#include <iostream>

#include "tests/support/world.hpp"

#if KITH_HAS_MPI
#include <mpi.h>
#endif

namespace {

class FailurePrinter : public testing::EmptyTestEventListener {
 public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed()) std::cerr << "rank " << rank_ << ": " << result << '\n';
  }

 private:
  int rank_;
};

}  // namespace

kith::Comm kith::test::world() {
#if KITH_HAS_MPI
  return MPI_COMM_WORLD;
#else
  return {};
#endif
}

int main(int argc, char** argv) {
  int rank = 0;
#if KITH_HAS_MPI
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  testing::InitGoogleTest(&argc, argv);
  if (rank != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter(rank));
  }
  const int status = RUN_ALL_TESTS();
#if KITH_HAS_MPI
  MPI_Finalize();
#endif
  return status;
}
