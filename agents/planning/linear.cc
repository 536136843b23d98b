#include "agents/planning/linear.h"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/LU>
#include <Eigen/SparseLU>
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "agents/planning/graph.h"

namespace rlserve::planning {
namespace {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using ColumnMatrix = Eigen::SparseMatrix<double>;
using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;
using Entries = std::vector<Eigen::Triplet<double>>;

constexpr int kMaxDenseStates = 32;
// Neither ordering nor factoring can be interrupted, so these keep each to a second or two.
constexpr int kAlwaysOrderedStates = 20'000;
constexpr int kMaxFrontStates = 2'000;
constexpr int64_t kMaxFactorWork = 3'000'000'000;

// Whether a breadth-first search never has a wide front, hubs aside. A graph that fails has no
// small separators: it is slow to order, and its factors are dense.
bool IsNarrow(const ColumnMatrix& graph) {
  const int size = static_cast<int>(graph.cols());
  Flags seen(size);
  for (int node = 0; node < size; ++node) seen[node] = graph.col(node).nonZeros() > kMaxFrontStates;
  std::vector<int> queue;
  for (int root = 0; root < size; ++root) {
    if (seen[root]) continue;
    seen[root] = 1;
    queue = {root};
    for (size_t head = 0; head < queue.size(); ++head) {
      if (queue.size() - head > kMaxFrontStates) return false;
      for (ColumnMatrix::InnerIterator entry(graph, queue[head]); entry; ++entry) {
        if (!std::exchange(seen[entry.index()], 1)) queue.push_back(entry.index());
      }
    }
  }
  return true;
}

// The multiplications that factoring a matrix of this symmetric pattern takes, counted on its
// elimination tree, or nothing if they are too many.
std::optional<int64_t> FactorWork(const ColumnMatrix& graph) {
  const int size = static_cast<int>(graph.cols());
  std::vector<int> parents(size, -1);
  std::vector<int> marks(size, -1);
  std::vector<int> counts(size);
  int64_t work = 0;
  for (int row = 0; row < size; ++row) {
    for (ColumnMatrix::InnerIterator entry(graph, row); entry; ++entry) {
      for (int node = entry.index(); node < row && marks[node] != row; node = parents[node]) {
        if (parents[node] < 0) parents[node] = row;
        marks[node] = row;
        work += 2 * counts[node]++ + 1;
      }
    }
    if (work > kMaxFactorWork) return std::nullopt;
  }
  return work;
}

// Returns false, with `solution` unchanged, if the factors would be too large.
absl::StatusOr<bool> Factor(const Matrix& matrix, const Vector& right, Budget& budget,
                            Vector& solution) {
  RETURN_IF_ERROR(budget.Spend(100 * matrix.nonZeros()));
  const ColumnMatrix columns = matrix;
  const ColumnMatrix graph = columns + ColumnMatrix(matrix.transpose());
  if (graph.cols() > kAlwaysOrderedStates && !IsNarrow(graph)) return false;
  Permutation order;
  Eigen::AMDOrdering<int>()(graph, order);
  const auto reorder = [&order](const ColumnMatrix& source) -> ColumnMatrix {
    const ColumnMatrix half = source * order;
    return order.inverse() * half;
  };
  const std::optional<int64_t> work = FactorWork(reorder(graph));
  if (!work) return false;
  RETURN_IF_ERROR(budget.Spend(*work / 2));

  // An M-matrix needs no pivoting, and without it the factors are no larger than was counted.
  Eigen::SparseLU<ColumnMatrix, Eigen::NaturalOrdering<int>> factors;
  factors.isSymmetric(true);
  factors.setPivotThreshold(0);
  factors.compute(reorder(columns));
  if (factors.info() != Eigen::Success) return IllConditioned();
  const Vector reordered = factors.solve(Vector(order.inverse() * right));
  solution = order * reordered;
  return true;
}

// A forward and a backward Gauss-Seidel sweep, as a preconditioner for a matrix of unit diagonal.
// Eigen fixes the names of its methods.
struct GaussSeidel {
  template <class Unused>
  void compute(const Unused& /*matrix*/) {}
  static Eigen::ComputationInfo info() { return Eigen::Success; }
  Vector solve(Vector residual) const {
    matrix->triangularView<Eigen::UnitLower>().solveInPlace(residual);
    matrix->triangularView<Eigen::UnitUpper>().solveInPlace(residual);
    return residual;
  }

  const Matrix* matrix = nullptr;
};

// Improves `solution` by up to `steps` steps. Returns whether only rounding errors are left.
absl::StatusOr<bool> Refine(const Matrix& matrix, const Vector& right, int64_t steps,
                            Budget& budget, Vector& solution) {
  const auto terms = static_cast<double>(matrix.nonZeros()) / static_cast<double>(matrix.rows());
  const auto noise = [&] { return (terms + 8) * 0x1p-53 * solution.norm(); };
  const auto miss = [&](const Vector& guess) -> Vector { return right - matrix * guess; };
  const Vector residual = miss(solution);
  if (residual.norm() <= noise()) return true;

  Eigen::BiCGSTAB<Matrix, GaussSeidel> solver(matrix);
  solver.preconditioner().matrix = &matrix;
  solver.setMaxIterations(steps);
  solver.setTolerance(std::max(0.1 * noise() / residual.norm(), 1e-15));
  const Vector candidate = solution + Vector(solver.solve(residual));
  RETURN_IF_ERROR(budget.Spend(8 * (solver.iterations() + 1) * matrix.nonZeros()));
  if (miss(candidate).norm() < residual.norm()) {
    solution = candidate;
  } else {
    // BiCGSTAB can break down, whereas its preconditioner alone always converges.
    RETURN_IF_ERROR(budget.Spend(4 * steps * matrix.nonZeros()));
    for (int step = 0; step < steps; ++step) {
      solution += solver.preconditioner().solve(miss(solution));
    }
  }
  return miss(solution).norm() <= noise();
}

// Refine, but it gives up after a quarter of the steps if those have made little progress.
absl::StatusOr<bool> RefineIfQuick(const Matrix& matrix, const Vector& right, int64_t steps,
                                   Budget& budget, Vector& solution) {
  constexpr double kPromisingShare = 1e-2;
  const auto miss = [&] { return (right - matrix * solution).norm(); };
  const double before = miss();
  ASSIGN_OR_RETURN(const bool solved, Refine(matrix, right, steps / 4, budget, solution));
  if (solved || miss() > kPromisingShare * before) return solved;
  return Refine(matrix, right, steps, budget, solution);
}

absl::Status SolveSparse(const Entries& entries, Vector right, LinearMethod method, Budget& budget,
                         Vector& solution) {
  if (right.isZero(0)) {
    solution = right;
    return absl::OkStatus();
  }
  Matrix matrix(right.size(), right.size());
  matrix.setFromTriplets(entries.begin(), entries.end());
  for (int row = 0; row < matrix.rows(); ++row) {
    const double diagonal = matrix.coeff(row, row);
    if (diagonal <= 0) return IllConditioned();
    matrix.row(row) /= diagonal;
    right[row] /= diagonal;
  }

  constexpr int64_t kFirstSteps = 32;
  bool solved = false;
  if (method == LinearMethod::kFastest) {
    ASSIGN_OR_RETURN(solved, RefineIfQuick(matrix, right, kFirstSteps, budget, solution));
  }
  if (!solved) {
    ASSIGN_OR_RETURN(solved, Factor(matrix, right, budget, solution));
  }
  if (!solved && method == LinearMethod::kDirect) {
    return TooLarge("a direct solve for these ", right.size(), " connected states needs over ",
                    kMaxFactorWork, " multiplications; use the automatic or the iterative method");
  }
  const int64_t most_steps = std::max<int64_t>(kFirstSteps, (1 << 27) / matrix.nonZeros());
  for (int64_t steps = kFirstSteps; !solved; steps = std::min(2 * steps, most_steps)) {
    if (!solution.allFinite()) return IllConditioned();
    ASSIGN_OR_RETURN(solved, Refine(matrix, right, steps, budget, solution));
  }
  return absl::OkStatus();
}

void SolveDense(const Entries& entries, const Vector& right, Vector& solution) {
  using Small =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxDenseStates, kMaxDenseStates>;
  Small matrix = Small::Zero(right.size(), right.size());
  for (const auto& entry : entries) matrix(entry.row(), entry.col()) += entry.value();
  if (right.size() == 1) {
    solution[0] = right[0] / matrix(0, 0);
  } else {
    solution = matrix.partialPivLu().solve(right);
  }
}

}  // namespace

// One component at a time, so that a chain without cycles takes a single pass.
absl::Status SolveChain(const Problem& chain, std::span<const double> rewards, LinearMethod method,
                        Budget& budget, std::span<double> values) {
  RETURN_IF_ERROR(budget.Spend(20 * chain.size()));
  const Components components(chain);
  std::vector<int32_t> rows(chain.state_count());
  Entries entries;
  Vector right;
  Vector solution;
  for (int component = 0; component < components.count(); ++component) {
    const std::span<const int32_t> members = components.members(component);
    const int size = static_cast<int>(members.size());
    for (int row = 0; row < size; ++row) rows[members[row]] = row;
    entries.clear();
    right.resize(size);
    solution.resize(size);
    for (int state : members) {
      const int row = rows[state];
      entries.emplace_back(row, row, 1);
      right[row] = rewards[state];
      solution[row] = values[state];
      for (int outcome : chain.outcomes(state)) {
        const int next = chain.next_states[outcome];
        if (components.of[next] == component) {
          entries.emplace_back(row, rows[next], -chain.weights[outcome]);
        } else {
          right[row] += chain.weights[outcome] * values[next];
        }
      }
    }
    if (size <= kMaxDenseStates) {
      SolveDense(entries, right, solution);
    } else {
      RETURN_IF_ERROR(SolveSparse(entries, right, method, budget, solution));
    }
    if (!solution.allFinite()) return IllConditioned();
    for (int row = 0; row < size; ++row) values[members[row]] = solution[row];
  }
  return absl::OkStatus();
}

absl::Status IllConditioned() {
  return Invalid("episodes can last too long for their values to be computed in double precision; ",
                 "use a lower discount, or a horizon");
}

}  // namespace rlserve::planning
