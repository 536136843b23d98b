// Acting and one-step Q-learning for the commonest table: a Discrete observation and a Discrete
// action. A step there costs a few dozen instructions, so the general loops' choices would be most
// of the work. These give the same results, bit for bit.
#pragma once

#include "agents/schedule.h"
#include "agents/td/target_monitor.h"
#include "agents/td/value_function.h"
#include "agents/transitions.h"
#include "core/policy.h"

namespace rlserve {

// Whether the functions below apply. They take the lock themselves.
bool IsPlainTable(const ValueFunction& values, const Space& observations, const Space& actions);

// Fills `decisions`, which has its size already, by epsilon-greedy choice.
void ActOnPlainTable(const ValueFunction& values, const Schedule& epsilon, const Query& query,
                     Random& random, Decisions& decisions);

void QLearnOnPlainTable(const Transitions& transitions, double discount,
                        const Schedule& learning_rate, ValueFunction& values,
                        TargetMonitor& monitor);

}  // namespace rlserve
