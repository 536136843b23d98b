// The C++ client's side of the width sweep, which times this process from outside.
//
//   width_client ADDRESS
//
// It obeys each line of its input, and answers "done":
//
//   step ENV ROWS       chooses the call to make, and prepares its data
//   act AGENT ROWS
//   update AGENT ROWS
//   repeat - COUNT      makes that call
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/cpp/remote_agent.h"
#include "client/cpp/remote_env.h"
#include "core/random.h"

namespace rlserve {
namespace {

// Calls take turns with this many batches, whose rows make whole episodes of this length.
constexpr int kBatches = 20;
constexpr int kDrawnRows = 997;
// Of each action, for the learners that ask.
constexpr double kProbability = 1.0 / 17;

// Takes the number of the batch.
using Call = std::function<absl::Status(int)>;

// At most kDrawnRows differ, since drawing an image takes longer than acting on it.
std::vector<Batch> RandomBatches(const Space& space, int rows, Random& random) {
  Batch drawn(space, std::min(kBatches * rows, kDrawnRows));
  std::vector<double> numbers(space.size());
  for (int row = 0; row < drawn.rows(); ++row) {
    for (const Space::Leaf& leaf : space.leaves()) {
      for (int i = leaf.offset; i < leaf.offset + leaf.size; ++i) {
        const double low = space.low()[i], high = space.high()[i];
        numbers[i] = IsReal(leaf.dtype) ? random.Uniform(low, high)
                                        : std::floor(random.Uniform(low, high + 1));
      }
    }
    drawn.Write(row, numbers);
  }
  std::vector<Batch> batches(kBatches, Batch(space));
  for (int i = 0; i < kBatches * rows; ++i) batches[i / rows].Append(drawn, i % drawn.rows());
  return batches;
}

// Moves each action on to the next that is legal. Only Discrete actions come with masks.
void MakeLegal(const Masks& masks, Batch& actions) {
  const auto first = static_cast<int64_t>(actions.space().low()[0]);
  for (int row = 0; row < actions.rows(); ++row) {
    const auto legal = masks.row(row);
    int64_t& action = actions.leaf<int64_t>()[row];
    auto found = std::find(legal.begin() + (action - first), legal.end(), 1);
    if (found == legal.end()) found = std::find(legal.begin(), legal.end(), 1);
    if (found != legal.end()) action = first + (found - legal.begin());
  }
}

absl::StatusOr<Call> Step(const Client& client, const std::string& id, int rows, Random& random) {
  ASSIGN_OR_RETURN(RemoteEnv created, RemoteEnv::Create(client, id, rows));
  RETURN_IF_ERROR(created.Reset(0));
  const auto env = std::make_shared<RemoteEnv>(std::move(created));
  return [env, drawn = RandomBatches(env->spaces().action, rows, random),
          actions = Batch()](int batch) mutable {
    actions = drawn[batch];
    if (!env->masks().empty()) MakeLegal(env->masks(), actions);
    return env->Step(actions);
  };
}

Call Act(const std::shared_ptr<RemoteAgent>& agent, int rows, Random& random) {
  return [agent, observations = RandomBatches(agent->spaces().observation, rows, random)](
             int batch) { return agent->Act(observations[batch]).status(); };
}

Call Update(const std::shared_ptr<RemoteAgent>& agent, int rows, Random& random) {
  const std::vector<Batch> observations = RandomBatches(agent->spaces().observation, rows, random);
  const std::vector<Batch> actions = RandomBatches(agent->spaces().action, rows, random);
  std::vector<RemoteAgent::Experience> batches(kBatches);
  for (int step = 0; step < kBatches * rows; ++step) {
    RemoteAgent::Experience& batch = batches[step / rows];
    if (step % rows == 0) {
      batch.observations = batch.next_observations = observations[step / rows];
      batch.actions = actions[step / rows];
      batch.lanes.assign(rows, 0);
      batch.behavior_probabilities.assign(rows, kProbability);
    }
    const int next = step + 1;
    batch.next_observations.CopyRow(step % rows, observations[next / rows % kBatches], next % rows);
    batch.rewards.push_back(random.Uniform());
    batch.terminated.push_back(next % kBatches == 0);
  }
  return [agent, batches = std::move(batches)](int batch) {
    return agent->Update(batches[batch]).status();
  };
}

absl::Status Obey(const std::string& address) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  Random random(0);
  Call call;
  int calls = 0;
  std::string verb, name;
  for (int count = 0; std::cin >> verb >> name >> count; std::cout << "done" << std::endl) {
    if (verb == "repeat" && call) {
      for (int i = 0; i < count; ++i) RETURN_IF_ERROR(call(calls++ % kBatches));
      continue;
    }
    calls = 0;
    if (verb == "step") {
      ASSIGN_OR_RETURN(call, Step(client, name, count, random));
    } else if (verb == "act" || verb == "update") {
      ASSIGN_OR_RETURN(RemoteAgent opened, RemoteAgent::Open(client, name));
      const auto agent = std::make_shared<RemoteAgent>(std::move(opened));
      call = verb == "act" ? Act(agent, count, random) : Update(agent, count, random);
    } else {
      return Invalid("cannot ", verb);
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace rlserve

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? rlserve::Obey(argv[1]) : rlserve::Invalid("usage: width_client ADDRESS");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
