// What a client must know of Go-v0 beyond the interface of every game.
#pragma once

namespace rlserve {

namespace v1 {
class GoOptions;
}

inline constexpr char kGoId[] = "Go-v0";

// The points added to White's score, whether they are given or the default for the size.
double Komi(const v1::GoOptions& options);

}  // namespace rlserve
