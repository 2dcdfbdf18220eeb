#include "reports/stored_results.hpp"

#include "io/catalogue/locate_catalogues.hpp"

namespace kith::cli {
namespace {

void reportWriter(Session& session, const io::InputFile& file) {
  const io::AttributeMap root = file.attributes("/");
  const auto version = static_cast<std::int64_t>(root.number("format_version").value_or(0));
  session.summary().set("kith_version", root.text("kith_version"));
  session.summary().set("format_version", version);
  session.report("Written by  Kith {}, in format version {}", root.text("kith_version"), version);
}

void reportSettings(Session& session, const io::AttributeMap& parameters) {
  const char* heading = "Settings";
  for (const auto& [key, attribute] : parameters) {
    const auto show = [&, name = key]<class T>(const T& held) {
      if constexpr (std::is_same_v<T, std::string>) {
        session.summary().set("parameters/" + name, held);
        return joined(split(held, '\n'), "; ");
      } else if constexpr (std::is_arithmetic_v<T>) {
        session.summary().set("parameters/" + name, held);
        return fmt::format("{}", held);
      } else {
        using Wide = std::conditional_t<std::is_integral_v<typename T::value_type>, std::int64_t, double>;
        session.summary().set("parameters/" + name, std::vector<Wide>(held.begin(), held.end()));
        return joined(held);
      }
    };
    session.report("{:<12}{:<28} {}", std::exchange(heading, ""), key, std::visit(show, attribute));
  }
}

void reportDatasets(Session& session, const io::InputFile& file) {
  std::vector<std::string> groups = file.members("/");
  groups.insert(groups.begin(), "");
  std::size_t index = 0;
  for (const std::string& group : groups) {
    for (const io::DatasetInfo& dataset : file.datasets("/" + group)) {
      const std::string name = fmt::format("{}/{}", group.empty() ? "" : "/" + group, dataset.name);
      std::vector<std::int64_t> shape{dataset.rows};
      if (!dataset.flat) shape.push_back(dataset.width);
      const std::string units = file.attributes(name).text("units");
      const std::string key = fmt::format("datasets/{}/", index);
      session.summary().set(key + "name", name);
      session.summary().set(key + "shape", shape);
      session.summary().set(key + "type", nameOf(dataset.stored.scalar()));
      session.summary().set(key + "units", units);
      session.report("{:<12}{:<36} {} x {}{}", index++ == 0 ? "Datasets" : "", name, joined(shape, " x "),
                     nameOf(dataset.stored.scalar()), units.empty() || units == "1" ? "" : "  in " + units);
    }
  }
}

void reportTrees(Session& session, const io::AttributeMap& header) {
  const auto countOf = [&](const char* name) { return static_cast<std::int64_t>(header.number(name).value_or(0)); };
  session.summary().set("trees", countOf("Ntrees_Total"));
  session.summary().set("haloes", countOf("Nhalos_Total"));
  session.summary().set("snapshots", countOf("LastSnapShotNr") + 1);
  session.report("Trees       {}, with {} in {}", countOf("Ntrees_Total"), counted(countOf("Nhalos_Total"), "halo"),
                 counted(countOf("LastSnapShotNr") + 1, "snapshot"));
}

bool holdsResults(const std::string& path) {
  if (!io::isHdf5File(path) || io::isCatalogue(path)) return false;
  const io::InputFile file(path);
  const io::AttributeMap header = file.attributes("/Header");
  return header.contains("Ntrees_Total") ||
         (file.attributes("/").contains("kith_version") && !header.contains("NumPart_ThisFile"));
}

}  // namespace

void reportCatalogue(Session& session, const io::StoredCatalogue& catalogue) {
  using enum io::Listing;
  session.summary().set("groups", catalogue.count(groups));
  session.report("Groups      {}", catalogue.count(groups));
  if (catalogue.hasSubhaloes()) {
    session.summary().set("subhaloes", catalogue.count(subhaloes));
    session.report("Subhaloes   {}", catalogue.count(subhaloes));
  }
  if (catalogue.hasMembers()) session.summary().set("members", catalogue.count(members));
  session.report("Members     {}", catalogue.hasMembers() ? std::to_string(catalogue.count(members)) : "not listed");
  if (catalogue.formatVersion() == 0) return;
  reportWriter(session, io::InputFile(catalogue.path()));
  reportSettings(session, catalogue.parameters());
}

bool reportResults(Session& session, const std::string& path) {
  const bool first = session.world().rank() == 0;
  if (!session.world().any(first && holdsResults(path))) return false;
  if (!first) return true;
  const io::InputFile file(path);
  const io::AttributeMap header = file.attributes("/Header");
  const io::AttributeMap parameters = file.attributes("/Parameters");
  const bool trees = header.contains("Ntrees_Total");
  const std::string format = trees ? "merger trees" : fmt::format("results of kith {}", parameters.text("command"));
  session.summary().set("format", format);
  session.summary().set("files", std::vector{path});
  session.report("Format      {}", format);
  session.report("Files       {}", path);
  if (trees) reportTrees(session, header);
  if (file.attributes("/").contains("kith_version")) {
    reportWriter(session, file);
    reportSettings(session, parameters);
  }
  reportDatasets(session, file);
  return true;
}

}  // namespace kith::cli
