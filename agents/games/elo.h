// Ratings from the results of games, by Bradley and Terry's model on Elo's scale.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rlserve {

// One player's results against another.
struct Score {
  int64_t games() const { return wins + draws + losses; }
  double points() const { return static_cast<double>(wins) + 0.5 * static_cast<double>(draws); }

  // By the sign of that player's payoff.
  void Count(int payoff) { ++(payoff > 0 ? wins : payoff < 0 ? losses : draws); }

  int64_t wins = 0;
  int64_t draws = 0;
  int64_t losses = 0;
};

// The most likely ratings, where a lead of d expects 1 / (1 + 10^(-d / 400)) points a game and a
// draw is half a point each. Player 0 is at 0.
//
// Each other player is presumed to be near one before it, its peer, give or take `spread`. That
// keeps a clean sweep finite. The usual priors, which pull everyone toward 0 or add a draw to every
// pairing, would together flatten a long ladder; this one pulls once on each rung.
class EloFit {
 public:
  struct Pairing {
    int player = 0;
    int opponent = 0;
    Score score;
  };

  static constexpr double kSpread = 600;

  // `peers` has an entry for each player, of which the first is ignored.
  EloFit(std::span<const int> peers, std::span<const Pairing> pairings, double spread = kSpread);

  double elo(int player) const;
  // Half the width of the 95% interval, from the curvature at the fit. Draws vary less than the
  // model's wins and losses, so with many of them it errs on the wide side.
  double margin(int player) const;

  // How much so many more games between two players should take off the sum of all variances.
  double Gain(int player, int opponent, int games) const;

 private:
  double covariance(int row, int column) const { return covariance_[row * odds_.size() + column]; }

  // In natural logarithms of the odds against player 0.
  std::vector<double> odds_;
  std::vector<double> covariance_;
};

}  // namespace rlserve
