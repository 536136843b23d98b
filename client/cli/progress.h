// A run's progress on standard error.
#pragma once

#include <string>

#include "rlserve/v1/training_service.pb.h"

namespace rlserve::cli {

// A bar and as many figures as fit in fewer than `width` columns.
std::string ProgressBar(const v1::Run& run, int width);

// A bar that is redrawn on a terminal, and otherwise plain lines that grow sparser.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  // Erases the bar.
  ~Progress();

  void Show(const v1::Run& run);

 private:
  bool on_terminal_;
  double next_line_seconds_;
};

}  // namespace rlserve::cli
