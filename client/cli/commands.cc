#include "client/cli/command.h"
#include "core/registry.h"

namespace rlserve::cli {

Commands BuiltinCommands() {
  Commands commands;
  RLSERVE_REGISTER(commands, AddTrain);
  RLSERVE_REGISTER(commands, AddSolve);
  RLSERVE_REGISTER(commands, AddServe);
  RLSERVE_REGISTER(commands, AddWorker);
  RLSERVE_REGISTER(commands, AddList);
  RLSERVE_REGISTER(commands, AddAgentCommands);
  RLSERVE_REGISTER(commands, AddPlay);
  RLSERVE_REGISTER(commands, AddHistory);
  RLSERVE_REGISTER(commands, AddRatings);
  RLSERVE_REGISTER(commands, AddUpload);
  RLSERVE_REGISTER(commands, AddExport);
  return commands;
}

}  // namespace rlserve::cli
