#pragma once

#include "config/profile.hpp"
#include "lower/machine.hpp"
#include "ptx/kernel.hpp"

namespace warpsim::lower {

/// Compiles a kernel into the machine operations that `profile`'s chip would run.
/// `machine_registers` is what ptxas gave each thread, if that is known.
Program lower(const ptx::Kernel& kernel, const config::Profile& profile, int machine_registers = 0);

/// The operations as text, region by region.
std::string listing(const Program& program, const ptx::Kernel& kernel);

}  // namespace warpsim::lower
