#include "options.hpp"

#include <utility>

#include "bindings/box.hpp"

namespace kith::c {
namespace {

static_assert(KITH_MAX_DIMENSIONS == max_dimensions && KITH_INT64 == static_cast<int>(Scalar::int64) &&
              KITH_ERROR_INTERNAL == static_cast<int>(ErrorCode::internal));

/// Writes no more than the `size` bytes that the caller's release of the struct has, and zeros those we do not know.
template <class Options>
void writeSized(Options* to, std::size_t size, Options defaults) {
  if (to == nullptr) return;
  defaults.size = size;
  std::memset(to, 0, size);
  std::memcpy(to, &defaults, std::min(size, sizeof defaults));
}

template <class Enum>
Enum choice(std::int64_t value, Enum last, const char* name) {
  require(value >= 0 && value <= static_cast<int>(last), "{} is not a valid {}", value, name);
  return static_cast<Enum>(value);
}

Scalar toScalar(std::int64_t type) { return choice(type, Scalar::int64, "type"); }
Memory toMemory(std::int64_t memory) { return choice(memory, Memory::device, "kind of memory"); }

int toInt(std::int64_t value, const char* name) {
  require(std::in_range<int>(value), "{} is {}, which is out of range", name, value);
  return static_cast<int>(value);
}

template <class T>
std::vector<T> toVector(const T* values, std::int64_t count, const char* name) {
  require(count == 0 || (count > 0 && values != nullptr), "{} is null, or its count is negative", name);
  return {values, values + count};
}

Field toField(const kith_field& field) {
  require(field.width != 0 || field.data == nullptr, "a field has data but a width of 0");
  return {.data = field.data,
          .count = field.count,
          .width = toInt(field.width, "a field's width"),
          .stride = field.stride,
          .type = toScalar(field.type),
          .memory = toMemory(field.memory)};
}

std::optional<Points> optionalPoints(const kith_points& points) {
  if (points.dimensions == 0 && points.count == 0) return std::nullopt;
  return toCpp(points);
}

ParticleFields fieldsOf(const kith_particles& particles) {
  return {.masses = toField(particles.masses),
          .velocities = toField(particles.velocities),
          .ids = toField(particles.ids),
          .types = toField(particles.types),
          .potentials = toField(particles.potentials),
          .values = toField(particles.values)};
}

std::optional<Particles> optionalParticles(const kith_particles* given) {
  if (given == nullptr) return std::nullopt;
  const kith_particles particles = readSized(given, kith_particles_defaults);
  return Particles{toCpp(particles.points), fieldsOf(particles)};
}

}  // namespace

Comm toComm(std::int64_t handle) {
  if (handle == KITH_NO_COMM) return {};
  require(std::in_range<int>(handle), "comm is not a communicator's integer handle; pass MPI_Comm_c2f(comm)");
  return Comm::fromFortran(static_cast<int>(handle));
}

Points toCpp(const kith_points& points) {
  Points result{.count = points.count,
                .dimensions = toInt(points.dimensions, "the number of dimensions"),
                .type = toScalar(points.type),
                .memory = toMemory(points.memory)};
  std::ranges::copy(points.axes, result.axes.begin());
  std::ranges::copy(points.strides, result.strides.begin());
  return result;
}

Array toCpp(const kith_array& array) {
  require(array.rows >= 0 && array.columns >= 0, "an array for a result has a negative size");
  require(array.columns != 0 || array.data == nullptr, "an array for a result has data but no columns");
  const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), array.data);
  return {borrowed, array.rows, array.columns, toScalar(array.type), toMemory(array.memory)};
}

ContextOptions toCpp(const kith_context_options& options) {
  ContextOptions result{.comm = toComm(options.comm),
                        .device = choice(options.device, Backend::gpu, "back end"),
                        .gpu = toInt(options.gpu, "gpu"),
                        .stream = options.stream,
                        .threads = toInt(options.threads, "threads"),
                        .memory_limit = options.memory_limit,
                        .timeout = options.timeout};
  require((options.allocate == nullptr) == (options.deallocate == nullptr), "allocate and deallocate go together");
  if (options.allocate != nullptr) {
    result.allocator.allocate = [options](std::size_t bytes, Memory memory, void* stream) {
      return options.allocate(options.user, bytes, static_cast<std::int64_t>(memory), stream);
    };
    result.allocator.deallocate = [options](void* block, std::size_t bytes, Memory memory, void* stream) {
      options.deallocate(options.user, block, bytes, static_cast<std::int64_t>(memory), stream);
    };
  }
  if (options.on_notice != nullptr) {
    result.on_notice = [options](std::string_view text) { options.on_notice(options.user, std::string(text).c_str()); };
  }
  if (options.on_progress != nullptr) {
    result.on_progress = [options](std::string_view phase, double done) {
      options.on_progress(options.user, std::string(phase).c_str(), done);
    };
  }
  return result;
}

TreeOptions toCpp(const kith_tree_options& options, int dimensions) {
  return {.box = bindings::boxOf(toVector(options.box, options.box_count, "box"), dimensions),
          .ids = toField(options.ids)};
}

KnnOptions toCpp(const kith_knn_options& options) {
  KnnOptions result{.k = options.k,
                    .queries = optionalPoints(options.queries),
                    .exclude_self = options.exclude_self != 0,
                    .query_ids = toField(options.query_ids),
                    .max_distance = options.max_distance,
                    .kth_only = options.kth_only != 0,
                    .index_type = toScalar(options.index_type),
                    .tree_order = options.tree_order != 0};
  for (const kith_field& attribute : toVector(options.attributes, options.attribute_count, "attributes")) {
    result.attributes.push_back(toField(attribute));
  }
  // An array with the right size but the wrong shape is a transposed one.
  const std::int64_t columns = result.kth_only ? 1 : result.k;
  for (const kith_array& array : {options.distances, options.indices}) {
    require(array.columns <= 1 || array.columns == columns || columns < 1,
            "an array for a result has room for {} neighbours of each query, not {}", array.columns, columns);
  }
  return result;
}

RadiusOptions toCpp(const kith_radius_options& options) {
  return {.radius = options.radius,
          .radii = toField(options.radii),
          .queries = optionalPoints(options.queries),
          .exclude_self = options.exclude_self != 0,
          .query_ids = toField(options.query_ids)};
}

DensityOptions toCpp(const kith_density_options& options) {
  return {.k = options.k,
          .kernel = choice(options.kernel, SphKernel::wendland_c2, "kernel"),
          .masses = toField(options.masses),
          .field = toField(options.field),
          .queries = optionalPoints(options.queries)};
}

PairOptions toCpp(const kith_pairs_options& options) {
  return {.edges = toVector(options.edges, options.edge_count, "edges"),
          .others = optionalPoints(options.others),
          .weights = toField(options.weights),
          .other_weights = toField(options.other_weights)};
}

CatalogueOptions toCpp(const kith_catalogue_options& options) {
  return {.link_length = options.link_length,
          .min_members = options.min_members,
          .fields = fieldsOf(readSized(options.fields, kith_particles_defaults)),
          .type_count = toInt(options.type_count, "type_count"),
          .attached = optionalParticles(options.attached),
          .attach_rule = choice(options.attach_rule, AttachRule::swift, "attach rule"),
          .overdensities = toVector(options.overdensities, options.overdensity_count, "overdensities"),
          .background = optionalParticles(options.background),
          .observer = toVector(options.observer, options.observer_count, "observer"),
          .densest = options.densest != 0,
          .members = options.members != 0};
}

}  // namespace kith::c

using kith::c::writeSized;

void kith_context_defaults(kith_context_options* options, size_t size) {
  writeSized(options, size, {.comm = KITH_NO_COMM, .gpu = kith::ContextOptions{}.gpu});
}

void kith_tree_defaults(kith_tree_options* options, size_t size) { writeSized(options, size, {}); }

void kith_knn_defaults(kith_knn_options* options, size_t size) {
  writeSized(options, size, {.max_distance = kith::KnnOptions{}.max_distance, .index_type = KITH_INT64});
}

void kith_fof_defaults(kith_fof_options* options, size_t size) {
  writeSized(options, size, {.link_length = kith::FofOptions{}.link_length});
}

void kith_radius_defaults(kith_radius_options* options, size_t size) {
  writeSized(options, size, {.radius = kith::RadiusOptions{}.radius});
}

void kith_density_defaults(kith_density_options* options, size_t size) {
  writeSized(options, size, {.k = kith::DensityOptions{}.k});
}

void kith_pairs_defaults(kith_pairs_options* options, size_t size) { writeSized(options, size, {}); }

void kith_particles_defaults(kith_particles* particles, size_t size) { writeSized(particles, size, {}); }

void kith_catalogue_defaults(kith_catalogue_options* options, size_t size) {
  const kith::CatalogueOptions defaults;
  writeSized(options, size,
             {.link_length = defaults.link_length,
              .min_members = defaults.min_members,
              .type_count = defaults.type_count,
              .members = defaults.members ? 1 : 0});
}

kith_points kith_points_strided(const void* first, int64_t count, int64_t stride, int64_t dimensions, int64_t type,
                                int64_t memory) {
  kith_points points{.count = count, .dimensions = dimensions, .type = type, .memory = memory};
  const auto step = kith::sizeOf(type == KITH_FLOAT32 ? kith::Scalar::float32 : kith::Scalar::float64);
  for (int axis = 0; axis < dimensions && axis < KITH_MAX_DIMENSIONS; ++axis) {
    points.axes[axis] = first != nullptr ? static_cast<const char*>(first) + axis * step : nullptr;
    points.strides[axis] = stride;
  }
  return points;
}
