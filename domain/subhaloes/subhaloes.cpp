#include "domain/subhaloes/subhaloes.hpp"

#include "domain/catalogue/particles.hpp"
#include "domain/exchange/keys.hpp"
#include "domain/properties/describe.hpp"
#include "domain/subhaloes/hierarchy.hpp"
#include "domain/subhaloes/waves.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr int kEnergyBits = 31;

/// The members in the order of the catalogue: by group, by subhalo from the largest, and by rising energy.
struct BoundOrder {
  ExchangePlan plan;     ///< From the members as they are.
  i64 firstRow;          ///< Of this rank's block in that order.
  Buffer<u32> bound;     ///< The members of that block that are in a subhalo...
  Buffer<u64> numbers;   ///< ...their subhaloes' numbers...
  Buffer<float> depths;  ///< ...and their depths.
};

/// Collective.
BoundOrder orderByBond(const Members& members, const Ranges& rows, Buffer<Bond> bonds, i64 waves) {
  const Runtime& runtime = members.runtime;
  Device& device = runtime.device;
  Records keys{{device, 3 * members.count()}, 3};
  Buffer<float> depths(device, members.count());
  forEach(device, members.count(),
          [bond = bonds.data(), groups = members.groups.data(), firstGroup = members.firstSeen, ranges = rows.view,
           out = keys.words.data(), depth = depths.data()] KITH_DEVICE(i64 i) {
            // A group has one more key than it has members, and so room for every size of subhalo, and for none.
            const i64 group = groups[i];
            out[3 * i] = ranges.first(group) + firstGroup + group + ranges.size(group) - bond[i].size;
            out[3 * i + 1] = bond[i].subhalo + 1;
            out[3 * i + 2] = ~bitCast<u32>(magnitude(bond[i].energy)) & lowBits(kEnergyBits);
            depth[i] = bond[i].depth;
          });
  bonds = {};
  const i64 total = rows.offsets.back();
  BoundOrder order{planSort(runtime, keys, {bitWidth(total + members.total), bitWidth(waves * total), kEnergyBits})};
  order.firstRow = runtime.comm.offsets(keys.count())[runtime.comm.rank()];
  const u64* const key = keys.words.data();
  order.bound = select(device, keys.count(), [=] KITH_DEVICE(i64 i) { return key[3 * i + 1] != 0; });
  order.numbers = tabulate<u64>(device, order.bound.size(), [=, at = order.bound.data()] KITH_DEVICE(i64 i) {
    return key[i64{at[i]} * 3 + 1] - 1;
  });
  order.depths = gather(device, order.plan.forward(depths.data()).data(), order.bound);
  return order;
}

/// One word of every member's record, in the new order. Collective.
Buffer<u64> movedWord(const Members& members, const BoundOrder& order, int word) {
  return order.plan.forward(members.records.column(members.runtime.device, word).data());
}

/// The bound members, with subhaloes for groups. They move a word at a time, which saves a third copy. Collective.
Members boundMembers(const Members& members, const BoundOrder& order) {
  Device& device = members.runtime.device;
  const int width = members.layout.width;
  Members bound{
      Grouping::byKey(members.runtime, order.numbers), {{device, order.bound.size() * width}, width}, members.layout};
  for (int word = 0; word < width; ++word) {
    const Buffer<u64> moved = movedWord(members, order, word);
    forEach(device, bound.count(),
            [=, from = moved.data(), at = order.bound.data(), out = bound.records.words.data(),
             subhaloes = bound.groups.data(), first = bound.firstSeen, typeBits = members.layout.typeBits]
            KITH_DEVICE(i64 i) {
              const u64 value = from[at[i]];
              out[i * width + word] =
                  word > 0 ? value : (first + subhaloes[i]) << typeBits | (value & lowBits(typeBits));
            });
  }
  return bound;
}

/// Collective.
void addMemberList(Catalogue& catalogue, Memory memory, const Members& members, const BoundOrder& order) {
  const auto listOf = [&](int word) {
    const Buffer<u64> moved = movedWord(members, order, word);
    return copyResult(members.runtime, memory, moved.size(), 1, asSigned(moved.data()));
  };
  catalogue.member_ids = listOf(1);
  if (members.layout.index > 0) catalogue.member_indices = listOf(members.layout.index);
}

/// The member of lowest potential, for each subhalo that this rank sees. Collective.
Buffer<double> deepestPositions(const Members& bound, const float* depths) {
  return foldGroups<Lowest>(bound, 3, [depths, view = bound.view()] KITH_DEVICE(i64 member, int axis) {
    return Lowest{-depths[member], view.id(member), view.position(member, axis)};
  });
}

/// Fills in what the order of the members says of each subhalo, and returns the heads. Collective.
Buffer<SubhaloHead> listSubhaloes(Subhaloes& table, Memory memory, const Members& members, const Ranges& rows,
                                  const BoundOrder& order, const Members& bound, const double* centres) {
  const Runtime& runtime = members.runtime;
  const Ranges ranges(bound);
  const RangesView places = ranges.view;
  const i64 count = bound.owned();
  const i64 skipped = bound.continued;
  const u32* const slots = order.bound.data();
  table.total = bound.total;
  table.first = runtime.comm.offsets(count)[runtime.comm.rank()];
  table.sizes =
      tabulateResult<i64>(runtime, memory, count, 1, [=] KITH_DEVICE(i64 i, int) { return places.size(skipped + i); });
  table.offsets = tabulateResult<i64>(runtime, memory, count, 1,
                                      [=, firstRow = order.firstRow]
                                      KITH_DEVICE(i64 i, int) { return firstRow + slots[places.begins[skipped + i]]; });
  table.most_bound_ids = tabulateResult<i64>(runtime, memory, count, 1,
                                             [=, view = bound.view()]
                                             KITH_DEVICE(i64 i, int) { return view.id(places.begins[skipped + i]); });
  table.positions = tabulateResult<double>(
      runtime, memory, count, 3, [=] KITH_DEVICE(i64 i, int axis) { return centres[(skipped + i) * 3 + axis]; });

  const Buffer<u64> groups = movedWord(members, order, 0);
  const Buffer<i64> oldRows = order.plan.globalIndices(rows.offsets);
  return tabulate<SubhaloHead>(runtime.device, count,
                               [=, first = table.first, group = groups.data(), typeBits = members.layout.typeBits,
                                oldRow = oldRows.data(), numbers = order.numbers.data(), total = rows.offsets.back()]
                               KITH_DEVICE(i64 i) -> SubhaloHead {
                                 const i64 head = places.begins[skipped + i];
                                 const double* const centre = centres + (skipped + i) * 3;
                                 return {first + i,
                                         static_cast<i64>(group[slots[head]] >> typeBits),
                                         static_cast<i64>(numbers[head]) / total,
                                         oldRow[slots[head]],
                                         {centre[0], centre[1], centre[2]}};
                               });
}

}  // namespace

template <class Real>
Buffer<double> addSubhaloes(Catalogue& catalogue, const DistributedTree<Real>& tree, const Members& members,
                            const CatalogueOptions& options) {
  const Runtime& runtime = tree.runtime;
  const Space<double> space = convert<double>(tree.space);
  const Ranges rows(members);
  const SubhaloCandidates candidates =
      members.layout.candidates > 0
          ? SubhaloCandidates(members)
          : SubhaloCandidates(members, rows, findEdges(tree, members, rows, options), options.link_neighbours);
  std::optional<BoundOrder> order = orderByBond(
      members, rows, bindMembers(members, candidates, space, tree.curve.hilbert, options), candidates.waves());

  const Members bound = boundMembers(members, *order);
  const Buffer<double> centres = deepestPositions(bound, order->depths.data());
  const Buffer<SubhaloHead> heads =
      listSubhaloes(catalogue.subhaloes, tree.memory, members, rows, *order, bound, centres.data());
  catalogue.first_member = order->firstRow;
  if (options.members) addMemberList(catalogue, tree.memory, members, *order);
  order.reset();

  Buffer<double> positions =
      copyOf(runtime.device, static_cast<const double*>(catalogue.centres.data()), 3 * members.owned());
  addHierarchy(catalogue, tree.memory, members, rows, candidates, heads, positions.data());
  describeSubhaloes(catalogue.subhaloes, tree.memory, bound, centres.data(), space, options);
  return positions;
}

KITH_INSTANTIATE(addSubhaloes);

}  // namespace kith::KITH_BACKEND
