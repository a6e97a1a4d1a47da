#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "config/occupancy.hpp"
#include "lower/machine.hpp"
#include "ptx/kernel.hpp"
#include "trace/commands.hpp"

namespace warpsim::sass {
struct Listing;
}

namespace warpsim::sim {

/// A launch that the GPU would refuse.
class LaunchError : public Error {
 public:
  enum class Cause : uint8_t { shape, shared_memory, registers, not_resident, cluster };

  LaunchError(Cause why, const std::string& message) : Error(message), cause(why) {}

  Cause cause;
};

/// A kernel as one GPU sees it. Lowering waits until something needs it.
class CatalogEntry {
 public:
  CatalogEntry(std::shared_ptr<const ptx::Kernel> linked, const config::Profile& profile,
               int machine_registers);
  CatalogEntry(std::shared_ptr<const sass::Listing> listing, const config::Profile& profile);

  const std::shared_ptr<const ptx::Kernel> kernel;

  const lower::Program& lowered();
  /// Of machine code, once it is lowered: a sentence for each unit that the GPU lacks.
  const std::set<std::string>& substitutes() const { return substitutes_; }
  /// The program's own machine code wins over the estimate, which is kept low enough for a block of
  /// `threads` to fit, as the compiler's evidently was.
  int registers(int64_t threads);
  bool registers_are_estimated() const { return machine_registers_ == 0; }
  config::Occupancy occupancy(int64_t threads, uint64_t dynamic_shared_bytes,
                              bool is_clustered = false);
  config::Occupancy occupancy(const trace::Launch& launch);
  /// What the launch asks for, or else what the kernel was compiled for.
  Dim3 cluster_of(const trace::Launch& launch) const;
  /// The blocks of a launch that the whole GPU holds at once.
  uint64_t wave(const trace::Launch& launch);

  /// Throws a LaunchError if the GPU cannot run `launch`.
  void check(const trace::Launch& launch, bool cooperative = false);

 private:
  /// Empty if there is nothing wrong with its clusters.
  std::string cluster_problem(const trace::Launch& launch);

  const config::Profile& profile_;
  int machine_registers_;
  std::shared_ptr<const sass::Listing> listing_;
  std::optional<lower::Program> lowered_;
  std::set<std::string> substitutes_;
};

/// The modules of a run, and their kernels once they are asked for.
class Catalog {
 public:
  explicit Catalog(const config::Profile& profile) : profile_(profile) {}

  uint32_t add(trace::ModuleText text);
  const ptx::Module& module(uint32_t id) const { return *modules_[id].parsed; }
  std::vector<trace::ModuleText> texts() const;
  /// `name` is a symbol or a C++ name.
  CatalogEntry& kernel(uint32_t module, const std::string& name);

 private:
  struct Loaded {
    std::shared_ptr<const ptx::Module> parsed;
    trace::MachineRegisters registers;
    std::map<std::string, CatalogEntry> kernels;
  };

  const config::Profile& profile_;
  std::deque<Loaded> modules_;
};

}  // namespace warpsim::sim
