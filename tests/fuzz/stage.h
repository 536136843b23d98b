// A server in this process, with small limits, on which scenes are played.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "client/cpp/connection.h"
#include "server/server.h"
#include "tests/fuzz/scenes.h"
#include "tests/fuzz/target.h"

namespace rlserve::fuzz {

class Stage {
 public:
  Stage();

  const std::vector<Scene>& scenes() const { return scenes_; }
  std::filesystem::path agent_folder() const { return scratch_.path() / "agents/a"; }

  // Calls a method in one of its valid ways, with some of the requests' fields spoiled. The call
  // must succeed or blame the caller. An error in a stream's response counts as the call's.
  absl::Status Play(const Method& method, const Scene& scene, Choices& choices, int spoils = 0);
  // Unspoiled, for the method with this name and the way with this number.
  absl::Status Play(const std::string& method, const Scene& scene, char way = 0);

  // Of the agent; -1 if there is none.
  int64_t Transitions();
  // Waits for the agent's run, if it has one.
  void AwaitRun();
  // Deletes every agent and the handles, which must work whatever went before.
  void Clear();

 private:
  template <class Response, class Request>
  absl::StatusOr<Response> Unary(const std::string& method, const Request& request);

  const Scratch scratch_;
  const std::vector<Scene> scenes_ = AllScenes();
  std::unique_ptr<Server> server_;
  Connection connection_;
  std::vector<std::string> handles_;
  int sequence_ = 0;
};

}  // namespace rlserve::fuzz
