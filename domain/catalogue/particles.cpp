#include "domain/catalogue/particles.hpp"

#include "domain/input/fields.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Throws at the first bad mass or type, and returns the largest id.
u64 checkParticles(const Runtime& runtime, const ParticlesView& view, i64 count, int typeCount) {
  const auto isMass = [=] KITH_DEVICE(i64 i) -> bool { return view.mass(i) >= 0 && isFinite(view.mass(i)); };
  const auto isType = [=] KITH_DEVICE(i64 i) -> bool { return view.type(i) < static_cast<u64>(typeCount); };
  if (view.masses.width > 0) requireEach(runtime, count, 1, isMass, "masses", "negative, NaN or infinite");
  if (view.types.width > 0) requireEach(runtime, count, 1, isType, "types", "negative, or not below type_count");
  const auto id = [ids = view.ids] KITH_DEVICE(i64 i) -> u64 { return ids.natural(i); };
  return view.ids.width > 0 ? reduce(runtime.device, count, u64{0}, id, Most{}) : 0;
}

/// Throws at the first value that unbinding cannot use.
void checkDynamics(const Runtime& runtime, const ParticlesView& view, i64 count) {
  const auto check = [&](const FieldView& field, auto isValid, const char* name, const char* problem) {
    if (field.width > 0) requireEach(runtime, count * field.width, field.width, isValid, name, problem);
  };
  const auto isVelocity = [at = view.velocities] KITH_DEVICE(i64 i) -> bool { return isFinite(at.real(i / 3, i % 3)); };
  const auto isLength = [at = view.softenings]
      KITH_DEVICE(i64 i) -> bool { return at.real(i) > 0 && isFinite(at.real(i)); };
  const auto isEnergy = [at = view.internalEnergies]
      KITH_DEVICE(i64 i) -> bool { return at.real(i) >= 0 && isFinite(at.real(i)); };
  const auto isLabel = [at = view.candidates]
      KITH_DEVICE(i64 i) -> bool { return at.integer(i / at.width, i % at.width) < i64{1} << 31; };
  check(view.velocities, isVelocity, "velocities", "NaN or infinite");
  check(view.softenings, isLength, "softenings", "not positive, or not finite");
  check(view.internalEnergies, isEnergy, "internal energies", "negative, NaN or infinite");
  check(view.candidates, isLabel, "candidates", "2^31 or more");
}

}  // namespace

StagedParticles::StagedParticles(const Runtime& runtime, const ParticleFields& fields, const CatalogueOptions& options,
                                 const ExchangePlan& plan) {
  const std::pair<const Field&, FieldView&> all[]{
      {fields.masses, view.masses},         {fields.ids, view.ids},
      {fields.velocities, view.velocities}, {fields.types, view.types},
      {fields.potentials, view.potentials}, {fields.values, view.values},
      {fields.softenings, view.softenings}, {fields.internal_energies, view.internalEnergies},
      {fields.candidates, view.candidates}};
  for (const auto& [field, staged] : all) {
    const auto size = static_cast<i64>(sizeOf(packedType(field)));
    const bool readable = plan.isIdentity() && field.type == packedType(field) &&
                          field.memory == runtime.device.memory() &&
                          (reinterpret_cast<std::intptr_t>(field.data) | field.stride) % size == 0;
    const Buffer<u8>& packed = storage_.emplace_back(field && !readable ? pack(runtime, field) : Buffer<u8>());
    staged = {readable ? static_cast<const u8*>(field.data) : packed.data(), readable ? field.stride : rowBytes(field),
              field.width, size == 8};
  }
  if (options.subhaloes) checkDynamics(runtime, view, plan.sent());
  idBits = runtime.comm.max(bitWidth(checkParticles(runtime, view, plan.sent(), options.type_count)));
  for (std::size_t i = 0; i < storage_.size() && !plan.isIdentity(); ++i) {
    FieldView& staged = all[i].second;
    if (staged.width == 0) continue;
    storage_[i] = plan.forward(staged.data, staged.stride);
    staged.data = storage_[i].data();
  }
}

}  // namespace kith::KITH_BACKEND
