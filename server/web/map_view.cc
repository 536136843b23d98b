#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "agents/enumeration.h"
#include "envs/control/control_problem.h"
#include "server/web/lattice.h"
#include "server/web/views.h"

namespace rlserve {
namespace {

constexpr float kNothing = std::numeric_limits<float>::quiet_NaN();
// As many as colours can tell apart.
constexpr int kMaxNamedActions = 10;
constexpr int kMaxQueryRows = 256;
constexpr double kDefaultReach = 3;

// Fills the cells of a map from what an agent says about their observations.
class Surveyor {
 public:
  // `mdp` is null if the environment has no table.
  Surveyor(Agent& agent, const Mdp* mdp)
      : agent_(agent),
        mdp_(mdp),
        actions_(Enumeration::Of(agent.spaces().action, Enumeration::kMaxActions, "actions")),
        width_(actions_.ok() ? static_cast<int>(actions_->count()) : 0) {}

  int rows_per_query() const {
    return std::clamp<int>(Enumeration::kMaxActions / std::max(width_, 1), 1, kMaxQueryRows);
  }

  void Prepare(const Lattice& lattice, int cells, v1::PageMap& map) const {
    map.mutable_values()->Resize(cells, kNothing);
    if (width_ == 0 || width_ > kMaxNamedActions || !controls().empty()) {
      map.mutable_amounts()->Resize(cells, kNothing);
      return;
    }
    map.mutable_choices()->Resize(cells, 0);
    for (int index = 0; index < width_; ++index) {
      v1::PageMap::Action& action = *map.add_actions();
      if (index < lattice.arrows.size()) action = lattice.arrows[index];
      const bool named = mdp_ != nullptr && !mdp_->action_names.empty();
      action.set_name(named ? mdp_->action_names[index] : absl::StrJoin(NumbersOf(index), ","));
    }
  }

  // `cells` has the cell of each row.
  void Fill(const Query& query, std::span<const int> cells, v1::PageMap& map) {
    Estimates estimates = agent_.Estimate(query);
    const size_t entries = cells.size() * width_;
    if (entries == 0 || estimates.probabilities.size() != entries) {
      estimates.probabilities.assign(entries, 0);
      Decide(query, cells, estimates.probabilities, map);
    }
    for (size_t row = 0; row < cells.size(); ++row) {
      const auto shares = std::span(estimates.probabilities).subspan(row * width_, width_);
      if (width_ > 0) SetAction(shares, cells[row], map);
      if (entries > 0 && estimates.action_values.size() == entries) {
        double value = 0;
        for (int action = 0; action < width_; ++action) {
          if (shares[action] == 0) continue;
          value += shares[action] * estimates.action_values[row * width_ + action];
        }
        map.set_values(cells[row], static_cast<float>(value));
      } else if (!estimates.state_values.empty()) {
        map.set_values(cells[row], static_cast<float>(estimates.state_values[row]));
      }
    }
  }

 private:
  std::span<const double> controls() const {
    if (mdp_ == nullptr || mdp_->control_grid == nullptr) return {};
    return mdp_->control_grid->controls;
  }

  std::vector<double> NumbersOf(int index) const {
    Batch action(agent_.spaces().action, 1);
    actions_->Write(index, action, 0);
    std::vector<double> numbers(action.space().size());
    action.Read(0, numbers);
    return numbers;
  }

  // For a policy that gives no probabilities. A frozen copy acts, since Agent::Act would draw on
  // the agent's generator.
  void Decide(const Query& query, std::span<const int> cells, std::span<double> probabilities,
              v1::PageMap& map) {
    if (frozen_ == nullptr) frozen_ = agent_.Freeze(/*greedy=*/true);
    Random random(0);
    Decisions decisions(agent_.spaces().action);
    frozen_->Act(query, random, decisions);
    std::vector<double> numbers(agent_.spaces().action.size());
    for (int row = 0; row < cells.size(); ++row) {
      if (width_ > 0) {
        probabilities[row * width_ + actions_->Index(decisions.actions, row)] = 1;
      } else {
        decisions.actions.Read(row, numbers);
        map.set_amounts(cells[row], static_cast<float>(numbers[0]));
      }
    }
  }

  void SetAction(std::span<const double> shares, int cell, v1::PageMap& map) const {
    const auto best = static_cast<int>(std::ranges::max_element(shares) - shares.begin());
    if (map.actions().empty()) {
      const double amount = controls().empty() ? NumbersOf(best)[0] : controls()[best];
      return map.set_amounts(cell, static_cast<float>(amount));
    }
    uint32_t likeliest = 0;
    for (int action = 0; action < width_; ++action) {
      if (shares[action] >= 0.999 * shares[best]) likeliest |= 1U << action;
    }
    map.set_choices(cell, likeliest);
  }

  Agent& agent_;
  const Mdp* const mdp_;
  const absl::StatusOr<Enumeration> actions_;
  const int width_;  // 0 if the actions cannot be numbered.
  std::shared_ptr<const Policy> frozen_;
};

// Chooses the axes that are shown, and the points at which the others are held.
absl::StatusOr<v1::PageMap> Slice(const Lattice& lattice, const Parameters& parameters) {
  v1::PageMap map;
  map.mutable_axes()->Add(lattice.axes.begin(), lattice.axes.end());
  map.set_turnable(lattice.turnable);
  if (!lattice.is_line) map.set_y(1);
  if (lattice.turnable) {
    ASSIGN_OR_RETURN(const int x, parameters.Number("x", 0, 0, map.axes_size() - 1));
    ASSIGN_OR_RETURN(const int y, parameters.Number("y", 1, 0, map.axes_size() - 1));
    if (x == y) return Invalid("x and y are both ", x, ", but must differ");
    map.set_x(x);
    map.set_y(y);
  }
  ASSIGN_OR_RETURN(const std::vector<int> held, parameters.Numbers("at", 0, INT32_MAX));
  if (held.empty()) return map;
  if (held.size() != map.axes_size()) {
    return Invalid("at has ", held.size(), " numbers, but there are ", map.axes_size(), " axes");
  }
  for (int i = 0; v1::PageMap::Axis & axis : *map.mutable_axes()) {
    if (held[i] >= axis.points()) {
      return Invalid("at[", i, "] is ", held[i], ", but takes 0 to ", axis.points() - 1);
    }
    axis.set_at(held[i++]);
  }
  return map;
}

absl::Status Survey(const Viewing& viewing, const Lattice& lattice, const Mdp* mdp,
                    v1::PageMap& map) {
  const int columns = map.axes(map.x()).points();
  const int count = columns * (map.has_y() ? map.axes(map.y()).points() : 1);
  Surveyor surveyor(viewing.agent, mdp);
  surveyor.Prepare(lattice, count, map);
  std::vector<int> point;
  for (const v1::PageMap::Axis& axis : map.axes()) point.push_back(axis.at());
  for (int cell = 0; cell < count;) {
    if (viewing.computation.Cancelled()) return absl::CancelledError();
    Batch observations(viewing.agent.spaces().observation);
    Masks masks;
    std::vector<int> cells;
    for (; cell < count && cells.size() < surveyor.rows_per_query(); ++cell) {
      point[map.x()] = cell % columns;
      if (map.has_y()) point[map.y()] = cell / columns;
      if (lattice.observe(point, observations, masks)) cells.push_back(cell);
    }
    if (!cells.empty()) surveyor.Fill({observations, masks, /*greedy=*/true}, cells, map);
  }
  const auto is_known = [](float value) { return std::isfinite(value); };
  if (std::none_of(map.values().begin(), map.values().end(), is_known)) map.clear_values();
  return absl::OkStatus();
}

}  // namespace

bool HasMap(const Agent& agent) {
  const int numbers = agent.spaces().observation.size();
  return agent.blueprint().game == nullptr && numbers > 0 && numbers <= Lattice::kMaxAxes;
}

absl::StatusOr<v1::PageMap> ViewMap(const Viewing& viewing) {
  const auto& [host, agent, parameters, computation] = viewing;
  if (!HasMap(agent)) {
    return NotNow("only observations of 1 to ", Lattice::kMaxAxes,
                  " numbers have a map, and not those of a game");
  }
  ASSIGN_OR_RETURN(const double reach, parameters.Number("reach", kDefaultReach, 1e-9, 1e9));
  std::shared_ptr<const FiniteModel> model;
  if (agent.blueprint().env) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Env> env, MakeViewedEnv(viewing));
    model = env->model();
  }
  const Lattice lattice =
      model ? Lattice::Of(model) : Lattice::Of(agent.spaces().observation, reach);
  ASSIGN_OR_RETURN(v1::PageMap map, Slice(lattice, parameters));
  RETURN_IF_ERROR(Survey(viewing, lattice, model ? &model->mdp : nullptr, map));
  return map;
}

}  // namespace rlserve
