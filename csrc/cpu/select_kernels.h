// The kernels that select() and select_backward() choose from.
#pragma once

#include "cpu/vector.h"

namespace volops::VOLOPS_ISA {

struct SelectLoops;

// These return false, having done nothing, if the problem does not suit them.
bool select_voxels(Context&, Problem, SelectRule, Offsets);
bool select_per_lane(Context&, const Problem&, const SelectRule&, Offsets);
bool route_voxels(Context&, Problem, SelectRule, Offsets);

// For NCDHW. The loops must track offsets as wide as the elements, which must hold the taps along
// D.
void select_narrow(Context&, const Problem&, const SelectRule&, Offsets, const SelectLoops&);

// For any problem. The hopeful loops run until they meet a value that they cannot order.
void select_in_passes(Context&, const Problem&, const SelectRule&, Offsets,
                      const SelectLoops& exact, const SelectLoops& hopeful);

}  // namespace volops::VOLOPS_ISA
