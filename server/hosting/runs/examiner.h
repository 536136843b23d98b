// Comparing an agent with the exact answer, where its environment has one.
#pragma once

#include <memory>
#include <optional>

#include "agents/games/game_tree.h"
#include "agents/planning/grader.h"
#include "envs/env.h"
#include "server/hosting/agent/agent.h"

namespace rlserve {

// Not thread-safe. Hold no turn at the agent, which must outlive it.
class Examiner {
 public:
  // Null unless the environment is finite and the agent has no memory, or it is a small game with
  // hidden information.
  static std::unique_ptr<Examiner> For(Agent& agent, const Env& env);

  // What a grade may cost, for as long as none has been timed.
  double expected_seconds() const { return expected_seconds_; }

  // `policy` came from the agent's Freeze(greedy). A finite environment gets Grader's figures for
  // it, and a game gets:
  //
  //   exploitability         Of the agent as it plays in a seat: by its mixed policy if it has one,
  //                          and otherwise greedily.
  //   greedy_exploitability  Of its greedy policy, if that is another.
  Measurements Grade(const Policy& policy, bool greedy);

 private:
  explicit Examiner(Agent& agent) : agent_(agent) {}

  Agent& agent_;
  double expected_seconds_ = 0;
  // One of these is set.
  std::optional<Grader> grader_;
  std::optional<GameTree> tree_;
};

}  // namespace rlserve
