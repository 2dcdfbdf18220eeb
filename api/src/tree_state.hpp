#pragma once

#include <variant>

#include "api/src/context_state.hpp"
#include "api/src/signature.hpp"
#include "domain/any_tree.hpp"
#include "kith/tree.hpp"

namespace kith {

struct Tree::State {
  std::shared_ptr<Context::State> context;
  const Runtime* runtime = nullptr;
  i64 serial = 0;  ///< Counts the context's trees, so that ranks can tell that they mean the same one.
  TreeFacts facts;
  AnyTree tree;  ///< Last, so that it is destroyed while its context lives.

  /// Checks `options`, also against those of the other ranks, and then runs `work` on the tree's device, to its end.
  /// If anything throws on one rank, this throws on all, or else the guard that it is under does.
  template <class Options, class Work>
  auto call(const char* name, Options options, Work work) const {
    const auto active = runtime->device.activate();
    return context->comm.underGuard([&] {
      const std::string signature = fmt::format("{}{} of tree {}", name, signatureOf(name, options), serial);
      checkOptions(*runtime, options, facts);
      agreeOnCall(context->comm, signature, options);
      const auto reusing = runtime->host.keepFreedBlocks();
      auto result = work(options);
      runtime->device.synchronize();
      return result;
    });
  }

  /// As `call`, for an `algorithm` that takes the distributed tree, of any back end and precision, and the options.
  template <class Options, class Algorithm>
  auto query(const char* name, const Options& options, Algorithm algorithm) const {
    return call(name, options, [&](const Options& agreed) {
      return std::visit([&](const auto& built) { return algorithm(*built, agreed); }, tree);
    });
  }
};

}  // namespace kith
