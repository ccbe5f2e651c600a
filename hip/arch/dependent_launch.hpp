// Programmatic dependent launch: a kernel starts while the one before it in the stream still runs,
// which hides its own start. Only Hopper has it. Elsewhere launches never overlap, and these do
// nothing.
#pragma once

#include "../platform.hpp"

namespace trihip {

// The next launch may start once every block has called this, if it has asked to.
TRIHIP_DEVICE void launch_dependents() {
#if TRIHIP_HAS_DEPENDENT_LAUNCH
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until the launch before has finished, and its writes can be seen.
TRIHIP_DEVICE void wait_for_previous_launch() {
#if TRIHIP_HAS_DEPENDENT_LAUNCH
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace trihip
