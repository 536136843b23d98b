#include "agents/games/elo.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace rlserve {
namespace {

constexpr double kEloPerUnit = 400 / std::numbers::ln10;
constexpr double kNormalQuantile = 1.959964;
// The likelihood's curvature changes by at most a factor of e for each unit of a lead, so a Newton
// step that moves no rating by more than this is always an improvement.
constexpr double kLongestStep = 0.8;
constexpr double kTolerance = 1e-9;
constexpr int kMaxSteps = 500;

double ExpectedPoints(double lead) { return 1 / (1 + std::exp(-lead)); }

// The curvature of one game's log-likelihood.
double Information(double lead) { return ExpectedPoints(lead) * ExpectedPoints(-lead); }

}  // namespace

EloFit::EloFit(std::span<const int> peers, std::span<const Pairing> pairings, double spread)
    : odds_(peers.size()), covariance_(peers.size() * peers.size()) {
  const auto players = static_cast<int>(peers.size());
  const int free = players - 1;
  if (free < 1) return;
  const double precision = std::pow(kEloPerUnit / spread, 2);
  Eigen::Map<Eigen::MatrixXd> covariance(covariance_.data(), players, players);
  Eigen::MatrixXd curvature(players, players);
  Eigen::VectorXd gradient(players);
  const auto add = [&](int player, int other, double slope, double weight) {
    gradient[player] += slope;
    gradient[other] -= slope;
    curvature(player, player) += weight;
    curvature(other, other) += weight;
    curvature(player, other) -= weight;
    curvature(other, player) -= weight;
  };
  for (int steps = 0; steps < kMaxSteps; ++steps) {
    curvature.setZero();
    gradient.setZero();
    for (int player = 1; player < players; ++player) {
      add(player, peers[player], precision * (odds_[peers[player]] - odds_[player]), precision);
    }
    for (const auto& [player, opponent, score] : pairings) {
      const double lead = odds_[player] - odds_[opponent];
      const auto games = static_cast<double>(score.games());
      add(player, opponent, score.points() - games * ExpectedPoints(lead),
          games * Information(lead));
    }
    const Eigen::LLT<Eigen::MatrixXd> factors(curvature.bottomRightCorner(free, free));
    covariance.bottomRightCorner(free, free) = factors.solve(Eigen::MatrixXd::Identity(free, free));
    const Eigen::VectorXd step = covariance * gradient;
    const double longest = step.cwiseAbs().maxCoeff();
    if (longest < kTolerance) break;
    for (int player = 1; player < players; ++player) {
      odds_[player] += std::min(1.0, kLongestStep / longest) * step[player];
    }
  }
}

double EloFit::elo(int player) const { return kEloPerUnit * odds_[player]; }

double EloFit::margin(int player) const {
  return kNormalQuantile * kEloPerUnit * std::sqrt(covariance(player, player));
}

// The games add a matrix of rank one to the curvature, so this is Sherman and Morrison's formula.
double EloFit::Gain(int player, int opponent, int games) const {
  const auto with_lead = [&](int other) {
    return covariance(other, player) - covariance(other, opponent);
  };
  double squares = 0;
  for (int other = 0; other < odds_.size(); ++other) squares += std::pow(with_lead(other), 2);
  const double information = games * Information(odds_[player] - odds_[opponent]);
  return kEloPerUnit * kEloPerUnit * information * squares /
         (1 + information * (with_lead(player) - with_lead(opponent)));
}

}  // namespace rlserve
