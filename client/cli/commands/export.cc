// `rlserve export`: an agent's policy as a file.
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>

#include "client/cli/command.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "client/cpp/remote_agent.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

namespace fs = std::filesystem;

// Whoever reads the path finds all of the old file or all of the new. A link is followed.
absl::Status ReplaceFile(const std::string& name, const std::string& bytes) {
  const std::string failure = absl::StrCat("cannot write ", name);
  std::error_code error;
  if (fs::exists(name, error) && !fs::is_regular_file(name, error)) {
    return NotNow(failure, ": it is not a regular file");
  }
  const fs::path path = fs::weakly_canonical(name, error);
  if (error) return absl::ErrnoToStatus(error.value(), failure);
  const fs::path partial =
      path.parent_path() / absl::StrCat(".rlserve-", absl::Hex(std::random_device()()));
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(partial.c_str(), "wx"), std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, failure);
  if (std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1 && std::fflush(file.get()) == 0 &&
      fdatasync(fileno(file.get())) == 0 && std::rename(partial.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const absl::Status status = absl::ErrnoToStatus(errno, failure);
  unlink(partial.c_str());
  return status;
}

class Export : public Command {
 public:
  Usage Describe() override {
    return {.name = "export",
            .summary = "Write an agent's greedy policy as an ONNX model",
            .parameters = {AgentName(name_),
                           {"FILE.onnx", "The file to write, or to replace", Text(path_),
                            Parameter::kRequired}},
            .notes =
                "The model takes a batch of raw observations as `observation` and, if the actions "
                "have choices, their masks as `action_mask`. It gives `action`.",
            .examples = {"export taxi taxi.onnx"}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const RemoteAgent agent, RemoteAgent::Open(client, name_));
    ASSIGN_OR_RETURN(const std::string model, agent.ExportOnnx());
    RETURN_IF_ERROR(ReplaceFile(path_, model));
    const int64_t size = std::ssize(model);
    session.Print(Json::Object({{"agent", name_}, {"file", path_}, {"bytes", size}}),
                  absl::StrCat("Wrote the greedy policy of ", Quote(name_), " to ", path_, " (",
                               Grouped(size), " bytes).\n"));
    return absl::OkStatus();
  }

 private:
  std::string name_;
  std::string path_;
};

}  // namespace

void AddExport(Commands& commands) { commands.push_back(std::make_unique<Export>()); }

}  // namespace rlserve::cli
