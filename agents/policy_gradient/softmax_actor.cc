#include <algorithm>
#include <utility>

#include "agents/enumeration.h"
#include "agents/export/choice.h"
#include "agents/greedy.h"
#include "agents/policy_gradient/actor.h"
#include "core/status.h"

namespace rlserve {
namespace {

using Preferences = ActorOptions::Preferences;

// A function of the observation, with an output for each action's preference.
class SoftmaxActor : public Actor {
 public:
  SoftmaxActor(std::unique_ptr<Approximator> function, Enumeration actions)
      : Actor(std::move(function)), actions_(std::move(actions)) {}

  int action_count() const final { return static_cast<int>(actions_.count()); }
  std::unique_ptr<Actor> Clone() const override { return std::make_unique<SoftmaxActor>(*this); }

  void Evaluate(const Situation& situation, bool greedy, Workspace& work) const final {
    const auto legal = actions_.Legal(situation.masks, situation.row, work.legal);
    const std::span<const double> preferences = Prefer(situation, legal, work);
    greedy ? work.softmax.SetGreedy(preferences, legal) : work.softmax.Set(preferences, legal);
  }

  void Draw(bool /*greedy*/, Random& random, Workspace& work, Decisions& decisions,
            int row) const final {
    const int action = SampleAction(work.softmax.probabilities(), random);
    actions_.Write(action, decisions.actions, row);
    decisions.probabilities[row] = work.softmax.probabilities()[action];
  }

  void Export(PolicyGraph& graph) const override {
    ChooseBest(function().Export(graph.observations()));
  }

  double Visit(const Situation& situation, Workspace& work) final {
    const auto legal = actions_.Legal(situation.masks, situation.row, work.legal);
    work.softmax.Set(PreferToLearn(situation, legal, work), legal);
    work.gradient.assign(action_count(), 0);
    return work.softmax.entropy();
  }

  void AddScore(const Batch& actions, int row, double weight, Workspace& work) const final {
    const auto action = static_cast<int>(actions_.Index(actions, row));
    work.softmax.AddLogProbabilityGradient(action, weight, work.gradient);
  }

  void AddEntropyGradient(double weight, Workspace& work) const final {
    work.softmax.AddEntropyGradient(weight, work.gradient);
  }

 private:
  virtual std::span<const double> Prefer(const Situation& situation,
                                         std::span<const uint8_t> /*legal*/,
                                         Workspace& work) const {
    function().Encode(situation.observations, situation.row, work.input);
    return function().Predict(work.input);
  }

  virtual std::span<const double> PreferToLearn(const Situation& situation,
                                                std::span<const uint8_t> /*legal*/,
                                                Workspace& work) {
    function().Visit(situation.observations, situation.row, work.input);
    return function().Predict(work.input);
  }

  Enumeration actions_;
};

// What the function of a PairActor sees for each action.
struct Pairs {
  Space space;
  // [actions, numbers]: each action's numbers, which follow the observation's. Empty if the
  // observation has a row for each action instead.
  std::vector<double> actions;
};

// One function of a state-action pair, evaluated for each legal action.
class PairActor final : public SoftmaxActor {
 public:
  PairActor(std::unique_ptr<Approximator> function, Enumeration actions, Pairs pairs)
      : SoftmaxActor(std::move(function), std::move(actions)),
        pairs_(std::make_shared<const Pairs>(std::move(pairs))) {}

  std::unique_ptr<Actor> Clone() const override { return std::make_unique<PairActor>(*this); }

  // Each row becomes a row for each action.
  void Export(PolicyGraph& graph) const override {
    const SymbolBatch& observations = graph.observations();
    const std::span<const Space::Leaf> leaves = pairs_->space.leaves();
    SymbolBatch pairs = {pairs_->space, observations.leaves};
    if (!pairs_->actions.empty()) {
      for (Symbol& leaf : pairs.leaves)
        leaf = leaf.Apply("Tile", {graph.Integers({1, action_count()})});
      pairs.leaves.push_back(observations.Zeros(1, DType::kInt64) + pairs_->actions);
    }
    for (size_t i = 0; i < leaves.size(); ++i) {
      pairs.leaves[i] = pairs.leaves[i].Reshape({-1, leaves[i].size});
    }
    ChooseBest(function().Export(pairs).Reshape({-1, action_count()}));
  }

  void Step(double rate, Workspace& work) override {
    work.sum.Clear();
    Accumulate(0, work, work.sum);
    function().Follow(work.sum, 1, rate);
  }

  void Accumulate(double decay, Workspace& work, Trace& trace) override {
    for (int action = 0; action < action_count(); ++action) {
      if (work.softmax.probabilities()[action] == 0 && work.gradient[action] == 0) continue;
      WritePair(action, work);
      function().Visit(work.pair, 0, work.input);
      function().Accumulate(work.input, {&work.gradient[action], 1}, std::exchange(decay, 1),
                            /*replace=*/false, trace);
    }
  }

 private:
  std::span<const double> Prefer(const Situation& situation, std::span<const uint8_t> legal,
                                 Workspace& work) const override {
    if (work.pair.space() != pairs_->space) work.pair = Batch(pairs_->space, 1);
    const int observed = situation.observations.space().size();
    work.numbers.resize(std::max(observed, pairs_->space.size()));
    situation.observations.Read(situation.row, std::span(work.numbers).first(observed));
    work.outputs.assign(action_count(), 0);
    for (int action = 0; action < action_count(); ++action) {
      if (!IsLegal(legal, action)) continue;
      WritePair(action, work);
      function().Encode(work.pair, 0, work.input);
      work.outputs[action] = function().Predict(work.input)[0];
    }
    return work.outputs;
  }

  std::span<const double> PreferToLearn(const Situation& situation, std::span<const uint8_t> legal,
                                        Workspace& work) override {
    return Prefer(situation, legal, work);
  }

  // `work.numbers` begins with the observation.
  void WritePair(int action, Workspace& work) const {
    const std::span<double> numbers = work.numbers;
    const size_t size = pairs_->space.size();
    if (pairs_->actions.empty()) return work.pair.Write(0, numbers.subspan(action * size, size));
    const size_t width = pairs_->actions.size() / action_count();
    std::copy_n(&pairs_->actions[action * width], width, numbers.last(width).begin());
    work.pair.Write(0, numbers);
  }

  std::shared_ptr<const Pairs> pairs_;
};

// The action joins the observation as quantities, so that features generalise between neighbours.
absl::StatusOr<Pairs> JoinActions(const Spaces& spaces, const Enumeration& actions,
                                  ApproximatorOptions& options) {
  if (options.kind == Approximator::Kind::kLinear) {
    return Invalid("a function that is linear in the observation and the action prefers the same ",
                   "action everywhere; set preferences to \"action_rows\", or choose features");
  }
  const Space& space = spaces.action;
  if (actions.count() * space.size() > Enumeration::kMaxActions) {
    return TooLarge("preferences \"state_action\" takes actions of at most ",
                    Enumeration::kMaxActions, " numbers in all, unlike ", space.ToString());
  }
  const Space quantities = Space::Box({space.low().begin(), space.low().end()},
                                      {space.high().begin(), space.high().end()}, DType::kInt64);
  Pairs pairs = {Space::Tuple({spaces.observation, quantities}),
                 std::vector<double>(actions.count() * space.size())};
  Batch action(space, 1);
  for (int index = 0; index < actions.count(); ++index) {
    actions.Write(index, action, 0);
    action.Read(0, std::span(pairs.actions).subspan(index * space.size(), space.size()));
  }
  if (options.low.size() == spaces.observation.size()) {
    for (const double low : space.low()) options.low.push_back(low - 0.5);
    for (const double high : space.high()) options.high.push_back(high + 0.5);
  }
  return pairs;
}

absl::StatusOr<Pairs> SplitRows(const Space& observations, int64_t actions) {
  if (observations.kind() != Space::Kind::kBox || observations.leaves()[0].shape.empty() ||
      observations.leaves()[0].shape[0] != actions) {
    return Invalid(
        "preferences \"action_rows\" needs a Box of observations with a row for each of ", "the ",
        actions, " actions, not ", observations.ToString());
  }
  const size_t size = observations.size() / actions;
  std::vector<double> low(observations.low().begin(), observations.low().begin() + size);
  std::vector<double> high(observations.high().begin(), observations.high().begin() + size);
  for (size_t i = size; i < observations.size(); ++i) {
    low[i % size] = std::min(low[i % size], observations.low()[i]);
    high[i % size] = std::max(high[i % size], observations.high()[i]);
  }
  return Pairs{Space::Box(std::move(low), std::move(high), observations.leaves()[0].dtype)};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Actor>> MakeSoftmaxActor(const ActorOptions& options,
                                                        const Spaces& spaces) {
  ASSIGN_OR_RETURN(Enumeration actions,
                   Enumeration::Of(spaces.action, Enumeration::kMaxActions, "actions"));
  ApproximatorOptions form = options.approximator;
  if (options.preferences == Preferences::kState) {
    const Outputs outputs = {.count = static_cast<int>(actions.count())};
    ASSIGN_OR_RETURN(auto function,
                     MakeApproximator(form, spaces.observation, outputs, options.seed));
    return std::make_unique<SoftmaxActor>(std::move(function), std::move(actions));
  }
  ASSIGN_OR_RETURN(Pairs pairs, options.preferences == Preferences::kStateAction
                                    ? JoinActions(spaces, actions, form)
                                    : SplitRows(spaces.observation, actions.count()));
  ASSIGN_OR_RETURN(auto function, MakeApproximator(form, pairs.space, {}, options.seed));
  return std::make_unique<PairActor>(std::move(function), std::move(actions), std::move(pairs));
}

}  // namespace rlserve
