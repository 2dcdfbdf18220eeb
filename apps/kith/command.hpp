#pragma once

namespace kith::cli {

/// The whole `kith` program. Returns its exit status: 0, 1 for a failed run, or 2 for wrong use.
/// It starts and ends MPI and takes over signals, so call it once in a process.
int runCommand(int argc, char** argv);

}  // namespace kith::cli
