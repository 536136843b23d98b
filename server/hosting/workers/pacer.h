// How many steps each of a run's workers may take, so that none is wasted.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace rlserve {

// A worker takes only the steps that it is granted. No grant is made that could leave another's
// weights more than a window behind the learner, in whatever order the parcels arrive. So the
// slowest worker holds back the others, until it has been silent too long. A position counts the
// steps that the learner has taken. Not thread-safe.
class Pacer {
 public:
  using Clock = std::chrono::steady_clock;

  // After this long, a silent worker loses its seat, and one that delivers nothing its grants.
  static constexpr auto kPatience = std::chrono::seconds(2);
  // A worker whose parcel came too late is granted nothing for this long.
  static constexpr auto kRest = std::chrono::seconds(1);
  // Each holds a thread while it waits.
  static constexpr int kMaxSeats = 256;

  struct Options {
    // The most steps from a parcel's weights to its last transition.
    int64_t window = 1;
    // The most that fit in a parcel.
    int32_t largest = 1;
    // Grants are multiples of it. It is no more than either of those.
    int lane_count = 1;
  };

  struct Request {
    std::string worker;
    // Of its next parcel.
    uint64_t sequence = 0;
    // How many earlier ones it has yet to deliver.
    uint32_t held = 0;
  };

  struct Moment {
    Clock::time_point now;
    int64_t position = 0;
    // That of the weights on offer.
    int64_t weights_position = 0;
    // The steps that the run still wants.
    int64_t room = INT64_MAX;
  };

  explicit Pacer(const Options& options);

  // Whether any worker has a seat.
  bool Attended(Clock::time_point now);
  // False if the learner has no use for one more. More workers would only mean more lanes, whose
  // episodes would all take longer. It forgets the grants that the worker will not deliver.
  bool Seat(const Request& request, Clock::time_point now);
  // The transitions of that parcel, or 0 for none just now.
  int32_t Grant(const Request& request, const Moment& moment);

  // From the first to the second, the worker is waiting for the server, and so is not silent.
  void BeginCall(const std::string& worker);
  void EndCall(const std::string& worker, Clock::time_point now);
  // A parcel has been learned from, or refused.
  void Release(const std::string& worker, uint64_t sequence);
  void Rest(const std::string& worker, Clock::time_point now);
  // The learner took this long for so many transitions.
  void Time(int64_t transitions, Clock::duration time);

 private:
  struct Promise {
    int32_t transitions = 0;
    int64_t weights_position = 0;
  };

  struct Worker {
    Clock::time_point heard;
    // When it was last granted something, or answered for a parcel.
    Clock::time_point served;
    Clock::time_point rests_until;
    std::map<uint64_t, Promise> grants;  // By sequence.
  };

  void Expire(Clock::time_point now);
  // The transitions that the learner takes in this many seconds; none until it has been timed.
  double LearnedIn(double seconds) const;
  int32_t ParcelSize() const;

  const Options options_;
  const int32_t smallest_;
  std::map<std::string, Worker> seated_;
  std::map<std::string, int> calls_;
  // Sums in which each parcel outweighs the one before.
  double timed_transitions_ = 0;
  double timed_seconds_ = 0;
};

}  // namespace rlserve
