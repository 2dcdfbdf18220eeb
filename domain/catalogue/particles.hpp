// The caller's fields, where and as a catalogue's kernels read them.
#pragma once

#include "domain/distributed_tree.hpp"
#include "domain/input/results.hpp"
#include "kith/catalogue.hpp"

namespace kith::KITH_BACKEND {

/// A `Field` in executor memory. Its width is 0 if it was not given.
struct FieldView {
  const u8* data = nullptr;
  i64 stride = 0;
  int width = 0;
  bool wide = false;  ///< Of 64 bits rather than 32.

  KITH_DEVICE double real(i64 item, int component = 0) const {
    const u8* const row = data + item * stride;
    return wide ? reinterpret_cast<const double*>(row)[component] : reinterpret_cast<const float*>(row)[component];
  }

  KITH_DEVICE i64 integer(i64 item, int component) const {
    const u8* const row = data + item * stride;
    return wide ? reinterpret_cast<const i64*>(row)[component] : reinterpret_cast<const int*>(row)[component];
  }

  KITH_DEVICE u64 natural(i64 item) const {
    const u8* const row = data + item * stride;
    return wide ? *reinterpret_cast<const u64*>(row) : *reinterpret_cast<const u32*>(row);
  }
};

struct ParticlesView {
  FieldView masses;
  FieldView velocities;
  FieldView ids;
  FieldView types;
  FieldView potentials;
  FieldView values;
  FieldView softenings;
  FieldView internalEnergies;
  FieldView candidates;
  IndexMap defaultIds{};
  i64 firstDefaultId = 0;

  KITH_DEVICE double mass(i64 item) const { return masses.width > 0 ? masses.real(item) : 1; }
  KITH_DEVICE u64 type(i64 item) const { return types.width > 0 ? types.natural(item) : 0; }
  KITH_DEVICE u64 id(i64 item) const {
    return ids.width > 0 ? ids.natural(item) : firstDefaultId + defaultIds(LocalIndex(item));
  }
};

struct StagedParticles {
  /// Refuses bad values, and sends the fields by `plan`. Fields that need not move, and that kernels can read
  /// where they are, are not copied. Collective.
  StagedParticles(const Runtime& runtime, const ParticleFields& fields, const CatalogueOptions& options,
                  const ExchangePlan& plan);

  ParticlesView view;
  int idBits = 0;  ///< Of the ids that were given, on any rank.

 private:
  std::vector<Buffer<u8>> storage_;
};

}  // namespace kith::KITH_BACKEND
