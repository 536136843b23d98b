// How an exported policy chooses. Finite observations and actions are numbered as by Enumeration.
#pragma once

#include <span>

#include "agents/export/policy_graph.h"
#include "agents/policy_gradient/gaussian.h"

namespace rlserve {

// [rows]: the number of each element.
Symbol Enumerate(const SymbolBatch& batch);

// `scores`, with minus infinity where `legal` is false and nowhere else.
Symbol RuleOutIllegal(Symbol scores, Symbol legal);

// Sets the graph's actions to the first legal one with the highest of `scores`, [rows, actions].
void ChooseBest(Symbol scores);

// Scores of which each is the highest with a probability in proportion to its entry in `shares`,
// [rows, actions] of doubles.
Symbol Race(Symbol shares);

// Sets the graph's actions by a table of probabilities, [observations, actions], among the legal
// ones. Where it gives those none, the best of `fallback` is taken. Only a table that leaves
// something to chance makes the model draw.
void ChooseFromTable(PolicyGraph& graph, std::span<const double> probabilities,
                     const Operand& fallback);

// ActionAxis::FromUnits, with an axis for each column.
Symbol FromUnits(Symbol units, std::span<const ActionAxis> axes);

// [rows, columns] of doubles from [0, 1), drawn anew each time the model runs.
Symbol DrawUniform(PolicyGraph& graph, int64_t columns);

}  // namespace rlserve
