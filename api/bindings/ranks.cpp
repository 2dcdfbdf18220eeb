#include "bindings/ranks.hpp"

#include "api/src/context_state.hpp"

namespace kith::bindings {

comm::Communicator& communicatorOf(const Context& context) { return stateOf(context).comm; }

}  // namespace kith::bindings
