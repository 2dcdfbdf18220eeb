// The members of all listed groups, sorted by group and spread evenly over the ranks.
#pragma once

#include "domain/catalogue/fold.hpp"
#include "domain/exchange/sample_sort.hpp"

namespace kith::KITH_BACKEND {

/// Where each field lies in a member's record; 0 if it is absent. Word 0 holds the group and the type, and word 1 the
/// id. The *reals* follow, numbered from 2, and then the other words.
struct MemberLayout {
  static constexpr int kPosition = 2;

  int dimensions = 0;
  int typeBits = 0;
  bool narrow = false;  ///< The reals were all given in single precision, so each takes half a word.

  // Reals.
  int velocity = 0;  ///< Never absent, but may have no components. The values follow it.
  int velocities = 0;
  int values = 0;
  int potential = 0;
  int softening = 0;
  int internalEnergy = 0;

  // Words.
  int mass = 0;
  int links = 0;  ///< 1 for a linking point and 0 for an attached particle.
  int index = 0;
  int candidate = 0;   ///< The first of...
  int candidates = 0;  ///< ...so many labels.
  int width = 0;
};

struct MembersView {
  const u64* words;
  const u32* groups;  ///< From 0 on this rank.
  MemberLayout layout;

  KITH_DEVICE u64 word(i64 member, int at) const { return words[member * layout.width + at]; }
  KITH_DEVICE int type(i64 member) const { return word(member, 0) & ((1U << layout.typeBits) - 1); }
  KITH_DEVICE u64 id(i64 member) const { return word(member, 1); }
  KITH_DEVICE double position(i64 member, int axis) const { return real(member, MemberLayout::kPosition + axis); }
  KITH_DEVICE double mass(i64 member) const { return layout.mass > 0 ? bitCast<double>(word(member, layout.mass)) : 1; }

  KITH_DEVICE double real(i64 member, int at) const {
    if (!layout.narrow) return bitCast<double>(word(member, at));
    return bitCast<float>(static_cast<u32>(word(member, at / 2 + 1) >> at % 2 * 32));
  }
};

/// This rank's block of the member list.
struct Members : Grouping {
  MembersView view() const { return {records.words.data(), groups.data(), layout}; }

  Records records;
  MemberLayout layout;
};

/// From sorted records, whose groups are numbered without gaps. Collective.
Members indexMembers(const Runtime& runtime, Records records, const MemberLayout& layout);

}  // namespace kith::KITH_BACKEND
