#include "io/plot/group_plot.hpp"

#include <fmt/format.h>

#include <optional>

#include "io/arrays/redistribute.hpp"
#include "io/plot/density_map.hpp"
#include "io/plot/mass_function.hpp"
#include "support/words.hpp"

namespace kith::io {
namespace {

constexpr int kSide = 768;
constexpr Rectangle kMapPanel{130, 80, kSide, kSide};
constexpr Rectangle kMassPanel{1050, 80, 600, kSide};
constexpr Rectangle kGroupPanel{1802, 80, kSide, kSide};
constexpr std::int64_t kCircledGroups = 30;
constexpr std::int64_t kCircledSubhaloes = 200;

struct CloseUp {
  DensityMap map;
  Array circles;
  std::string title;
};

/// The largest group, with its subhaloes circled at their half-mass radii. Collective.
std::optional<CloseUp> closeUpOf(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                                 const Catalogue& catalogue) {
  if (!catalogue.subhalo_counts || catalogue.total_groups == 0) return std::nullopt;
  const Array row = firstRows(world, 1, {catalogue.subhalo_counts, catalogue.extents, catalogue.centres});
  const auto group = row.as<const double>();
  const auto count = static_cast<std::int64_t>(group[0]);
  const Subhaloes& subhaloes = catalogue.subhaloes;
  const Array radii = scaled(subhaloes.half_mass_radii, 1 / simulation.scale_factor);
  return CloseUp{
      DensityMap::around(world, positions, simulation, kGroupPanel, {group[2], group[3], group[4]}, 1.05 * group[1]),
      firstRows(world, std::min(count, kCircledSubhaloes), {radii, subhaloes.positions}),
      count > kCircledSubhaloes ? fmt::format("The largest group and {} of its {} subhaloes", kCircledSubhaloes, count)
                                : fmt::format("The largest group and its {}", counted(count, "subhalo"))};
}

}  // namespace

std::string plotGroups(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                       const Catalogue& catalogue, const std::string& title) {
  const DensityMap map = DensityMap::ofAll(world, positions, simulation, kMapPanel);
  const Array circles = firstRows(world, kCircledGroups, {catalogue.extents, catalogue.centres});
  const MassFunction massFunction(world, catalogue, positions, simulation, kMassPanel);
  const std::optional<CloseUp> closeUp = closeUpOf(world, positions, simulation, catalogue);
  if (world.rank() != 0) return {};

  const int width = (closeUp ? kGroupPanel : kMassPanel).right() + 50;
  Canvas canvas(width, kMassPanel.bottom() + 84, {255, 255, 255});
  canvas.text(width / 2, 24, title, Canvas::Anchor::centre, kInk);
  map.draw(canvas, circles,
           circles.rows() > 1 ? fmt::format("Projected density and the {} largest groups", circles.rows())
                              : "Projected density");
  massFunction.draw(canvas);
  if (closeUp) closeUp->map.draw(canvas, closeUp->circles, closeUp->title);
  return canvas.png();
}

}  // namespace kith::io
