#include "io/snapshot/formats/formats.hpp"

#include <cmath>

#include "io/snapshot/formats/foreign.hpp"
#include "io/snapshot/parsing/lines.hpp"

namespace kith::io {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kSniffedBytes = 4096;

bool isHdf5(const File& file) {
  // The signature may follow a user block, whose size is a power of two.
  for (std::int64_t offset = 0; offset < file.size(); offset = std::max<std::int64_t>(512, 2 * offset)) {
    if (file.peek(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace

#if !KITH_HAS_HDF5
void failWithoutHdf5(const std::string& path) {
  fail(ErrorCode::unavailable, "{} is an HDF5 file, but this Kith was built without HDF5; rebuild it with HDF5", path);
}

std::unique_ptr<Piece> openGadgetHdf5(const std::string& path, const Inspection&) { failWithoutHdf5(path); }

std::unique_ptr<Piece> openHdf5Table(const std::string& path, const std::string&, const OpenOptions&,
                                     const Inspection&) {
  failWithoutHdf5(path);
}

void checkSource(const std::string& path, const std::string& /*source*/) { failWithoutHdf5(path); }
#endif

std::optional<Format> recognise(const File& file) {
  const std::string head = file.peek(0, kSniffedBytes);
  if (head.starts_with("\x93NUMPY")) return Format::npy;
  if (startsWithAny(head, {"ply\n", "ply\r"})) return Format::ply;
  if (startsWithAny(head, {"\x08\0\0\0HEAD"sv, "\0\0\0\x08HEAD"sv})) return Format::gadget_2;

  // Tipsy has no signature, and the time that starts its header can look like a Gadget record's length.
  const bool opensRecord = startsWithAny(head, {"\0\1\0\0"sv, "\0\0\1\0"sv});
  if (opensRecord && file.peek(260, 4) == head.substr(0, 4)) return Format::gadget_1;
  if (isTipsy(file)) return Format::tipsy;
  if (opensRecord) return Format::gadget_1;

  if (isHdf5(file)) return Format::gadget_hdf5;
  const bool wide = encodingOf(file).line_feed.size() > 1;
  if (!head.empty() && (wide || head.find('\0') == std::string::npos)) return Format::text;
  return std::nullopt;
}

Format formatOf(const File& file) {
  const std::optional<Format> format = recognise(file);
  if (format && format != Format::text) return *format;
  if (const auto foreign = foreignFormatOf(file, format.has_value())) refuseAsForeign(file.path(), *foreign);
  if (format) return *format;
  if (file.size() == 0) refuse(file.path(), "the file is empty");
  refuse(file.path(),
         "unknown format or damaged header; Kith reads HDF5, Gadget binary, tipsy, .npy, PLY, and text, which has no "
         "zero bytes unless it is UTF-16 with a byte-order mark");
}

std::unique_ptr<Piece> openPiece(const std::string& path, const Inspection& inspection) {
  File file(path);
  const Format format = formatOf(file);
  if (isTable(format)) refuse(path, "not a piece of a snapshot, but {}", nameOf(format));
  if (format == Format::gadget_hdf5) return namingFile(path, [&] { return openGadgetHdf5(path, inspection); });
  return format == Format::tipsy ? openTipsy(std::move(file)) : openGadgetBinary(std::move(file));
}

std::unique_ptr<Piece> openTable(comm::Communicator& comm, Format format, const std::string& path,
                                 const std::string& dataset, const OpenOptions& options) {
  if (holdsHaloes(format)) return openCatalogue(comm, path, dataset);
  if (format == Format::hdf5_dataset) return openHdf5Table(path, dataset, options, {.full = comm.rank() == 0});
  if (format == Format::npy) return openNpy(File(path), options);
  return format == Format::ply ? openPly(comm, File(path), options) : openText(comm, File(path), options);
}

void setGadgetTime(Simulation& simulation, double time, double redshift, std::optional<bool> comoving) {
  constexpr double kTolerance = 1e-2;  // headers of initial conditions hold rounded values
  const bool consistent = std::abs(time * (1 + redshift) - 1) < kTolerance;
  const bool cosmological = redshift != 0 || simulation.cosmology.omega_matter > 0;
  simulation.time = time;
  simulation.redshift = redshift;
  simulation.comoving = comoving.value_or(consistent && cosmological) && time > 0 && std::isfinite(time);
  simulation.scale_factor = simulation.comoving ? time : 1;
  simulation.velocity_exponent = 0.5;
}

}  // namespace kith::io
