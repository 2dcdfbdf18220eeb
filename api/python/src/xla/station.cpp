#include "station.hpp"

#include <algorithm>
#include <atomic>

#include "api/bindings/arguments.hpp"
#include "api/bindings/memory.hpp"
#include "io/arrays/host_arrays.hpp"

namespace kith::python::xla {
namespace {

std::atomic<std::int64_t> built = 0;

/// With no rows, an array may have no address from which to tell its device.
Array copyOf(Context& context, const Array& array) {
  if (array.size() > 0) return context.copy(array, array.memory());
  return {nullptr, 0, array.columns(), array.type(), array.memory()};
}

}  // namespace

void Station::run(const std::function<TreeSource(const Context&)>& read, Keeping keeping,
                  const std::function<void(const Context&, const Tree&)>& work) {
  const std::scoped_lock lock(mutex_);
  try {
    attempt(read, keeping, work);
  } catch (const kith::Error& error) {
    const bool keepsAny = std::ranges::any_of(slots_, [](const Slot& slot) { return slot.lastUse > 0; });
    if (error.code() != ErrorCode::out_of_memory || !keepsAny) throw;
    slots_ = {};
    attempt(read, keeping, work);
  }
}

void Station::attempt(const std::function<TreeSource(const Context&)>& read, Keeping keeping,
                      const std::function<void(const Context&, const Tree&)>& work) {
  Slot* slot = nullptr;
  std::optional<KeptTree> fresh;
  bindings::communicatorOf(context_).guard([&] {
    const TreeSource source = read(context_);
    if (keeping != Keeping::never) slot = find(source);
    if (slot != nullptr && slot->kept) return work(context_, slot->kept->tree);
    if (keeping == Keeping::for_more) {
      slot = &*std::ranges::min_element(slots_, {}, &Slot::lastUse);
      slot->kept.reset();
    }
    work(context_, fresh.emplace(build(source, slot != nullptr)).tree);
  });
  if (slot == nullptr) return;
  if (fresh) slot->kept = std::move(fresh);
  slot->lastUse = ++uses_;
  if (keeping == Keeping::last_use) *slot = {};
}

/// The slot whose tree was built from `source` on every rank, or null. Collective.
Station::Slot* Station::find(const TreeSource& source) {
  std::array<std::int64_t, kSlots> differs{};
  std::ranges::transform(slots_, differs.begin(), [&](const Slot& slot) {
    const bool same = slot.kept && slot.kept->source.box.lengths == source.box.lengths &&
                      bindings::areSame(context_, source.ids, slot.kept->source.ids) &&
                      bindings::areSame(context_, source.points, slot.kept->source.points);
    return same ? 0 : 1;
  });
  bindings::communicatorOf(context_).requireSame("a query of a kept tree", {.maxima = differs});
  const auto index = static_cast<std::size_t>(std::ranges::find(differs, 0) - differs.begin());
  return index < kSlots ? &slots_.at(index) : nullptr;
}

Station::KeptTree Station::build(const TreeSource& source, bool copying) {
  ++built;
  const Tree tree(context_, io::pointsOf(source.points), {source.box, source.ids.field()});
  if (!copying) return {{}, tree};
  return {{copyOf(context_, source.points), copyOf(context_, source.ids), source.box}, tree};
}

Array Station::download(const Array& array) {
  const std::scoped_lock lock(mutex_);
  return context_.copy(array, Memory::host);
}

void Station::releaseMemory() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  for (Slot& slot : slots_) slot.kept.reset();
  context_.releaseMemory();
}

std::int64_t Station::treesBuilt() { return built; }

}  // namespace kith::python::xla
