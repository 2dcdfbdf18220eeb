#include "particles/output.hpp"

namespace kith::cli {

void Output::commit(Session& session, std::string_view linePrefix) const {
  if (!*this) return;
  if (file && !session.inputNotices().empty()) file->setParameter("notices", joined(session.inputNotices(), "\n"));
  session.phase("write", [&] { file ? file->commit() : table->commit(); });
  session.reportFile("output", session.options().output, linePrefix);
}

}  // namespace kith::cli
