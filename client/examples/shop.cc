// A C++ simulator trains a hosted agent, and then asks it what to do.
//
//   rlserve serve &
//   build/bin/example_shop 127.0.0.1:50051
#include <algorithm>
#include <iostream>
#include <random>

#include "client/cpp/remote_agent.h"

namespace rlserve {
namespace {

// Each day a shop orders up to 3 items, and then up to 3 customers come.
struct Shop {
  static constexpr int kShelf = 5;

  double Step(int64_t order) {
    stock = std::min<int64_t>(stock + order, kShelf);
    const int64_t sold = std::min<int64_t>(stock, customers() % 4);
    stock -= sold;
    return 5.0 * sold - 2.0 * order - 0.5 * stock;
  }

  int64_t stock = 0;
  std::mt19937 customers;
};

absl::Status TrainAndAsk(const std::string& address) {
  const Spaces spaces = {.observation = Space::Discrete(Shop::kShelf + 1),
                         .action = Space::Discrete(4)};
  ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  // With no name, the server picks one.
  ASSIGN_OR_RETURN(const RemoteAgent agent,
                   RemoteAgent::Create(client, "", "q-learning", spaces, R"({"discount": 0.9})"));

  Shop shop;
  RemoteInteraction::Rows day = {.observations = Batch(spaces.observation, 1), .rewards = {0}};
  int64_t& stock = day.observations.leaf<int64_t>()[0];
  ASSIGN_OR_RETURN(RemoteInteraction stream, agent.Interact());
  RETURN_IF_ERROR(stream.Start(day.observations));
  for (int i = 0; i < 20'000; ++i) {
    day.rewards[0] = shop.Step(stream.actions().leaf<int64_t>()[0]);
    stock = shop.stock;
    RETURN_IF_ERROR(stream.Send(day));
  }
  RETURN_IF_ERROR(stream.Close());

  for (stock = 0; stock <= 3; ++stock) {
    ASSIGN_OR_RETURN(const auto choice, agent.Act(day.observations, {.greedy = true}));
    std::cout << "With " << stock << " in stock, order " << choice.actions.leaf<int64_t>()[0]
              << ".\n";
  }
  return agent.Delete();
}

}  // namespace
}  // namespace rlserve

int main(int argc, char** argv) {
  const absl::Status status = rlserve::TrainAndAsk(argc > 1 ? argv[1] : "127.0.0.1:50051");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
