#include "client/cpp/upload.h"

#include "client/cli/command.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

class Upload : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "upload",
        .summary = "Give an off-policy agent logged transitions to train on",
        .parameters =
            {
                AgentName(name_),
                {"FILE.csv", "A row for each transition", Text(path_), Parameter::kRequired},
                {"--id ID", "Names the upload, so that sending it again adds nothing", Text(id_)},
            },
        .notes =
            "The columns are episode, observation.*, action, reward, next_observation.*, "
            "terminated and truncated. If any row is bad, it is named and nothing is kept. "
            "Afterwards, `rlserve train ALGORITHM --name NAME` trains with no simulator.",
        .examples = {"upload depot march.csv", "upload depot april.csv --id april"},
    };
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    const absl::StatusOr<v1::UploadResponse> response = UploadCsvFile(client, name_, path_, id_);
    if (!response.ok()) return Annotate(response.status(), path_);
    const v1::AgentInfo& agent = response->agent();
    session.Print(Json::Object({{"agent", name_},
                                {"rows", response->rows()},
                                {"episodes", response->episodes()},
                                {"repeated", response->repeated()},
                                {"exceeds_replay", response->exceeds_replay()},
                                {"logged_transitions", agent.logged_transitions()},
                                {"transitions", agent.transitions()}}),
                  Report(*response, session));
    return absl::OkStatus();
  }

 private:
  std::string Report(const v1::UploadResponse& response, const Session& session) const {
    std::string text = response.repeated()
                           ? absl::StrCat(Quote(name_), " has the upload ", Quote(id_), " already.")
                           : absl::StrCat("Uploaded ", Counted(response.rows(), "transition"),
                                          " to ", Quote(name_), ", which now has ",
                                          Grouped(response.agent().logged_transitions()), ".");
    if (response.exceeds_replay()) {
      text += " Its replay memory holds only the newest; training passes them all through it.";
    }
    std::vector<std::string> words = {session.program(), "train", response.agent().algorithm(),
                                      "--name", name_};
    for (const std::string& word : session.LocationFlags()) words.push_back(word);
    return absl::StrCat(Paragraph(text + " To train on them:"), "  ", ShellLine(words), "\n");
  }

  std::string name_;
  std::string path_;
  std::string id_;
};

}  // namespace

void AddUpload(Commands& commands) { commands.push_back(std::make_unique<Upload>()); }

}  // namespace rlserve::cli
