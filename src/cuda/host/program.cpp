#include "cuda/host/program.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/process.hpp"
#include "cuda/channel/channel.hpp"
#include "cuda/channel/elf_file.hpp"

namespace warpsim::cuda {
namespace {

namespace fs = std::filesystem;

// The first holds the runtime. The others take the place of CUDA's libraries.
constexpr std::array<std::string_view, 4> kStandIns{"libwarpsim_runtime.so", "libcudart.so.12",
                                                    "libcudart.so.13", "libcuda.so.1"};

constexpr int kMissingSymbol = 127;

/// The runtime refuses a closed library when the program asks it for a handle. These need none, nor
/// does cuBLAS's first interface.
bool is_closed_without_handles(const std::string& library, const ElfFile& file) {
  const auto imports = [&](std::string_view prefix) {
    return file.section(".dynstr").contains('\0' + std::string(prefix));
  };
  if (library.starts_with("libcublas.so"))
    return imports("cublas") && !imports("cublasCreate") && !imports("cublasInit");
  return library.starts_with("libcufftw") || library.starts_with("libnpp");
}

void check_linkage(const Program& program) {
  const ElfFile file(read_file(program.executable));
  bool has_shared_runtime = false;
  for (const std::string& library : file.needed_libraries()) {
    if (library.starts_with("libcudart.so")) {
      has_shared_runtime = true;
      if (std::ranges::contains(kStandIns, library)) continue;
      fail("{} needs {}; warpsim runs programs built with CUDA 12 or 13", program.shown_as,
           library);
    }
    if (is_closed_without_handles(library, file)) {
      fail(
          "{} uses {}, whose kernels come without PTX, so they cannot be simulated; use kernels "
          "that are built from source instead, such as CUB's, CUTLASS's or Triton's",
          program.shown_as, library);
    }
  }
  // A program without kernels shows the static runtime by the names of its errors.
  const bool has_static_runtime = !file.section(".nvFatBinSegment").empty() ||
                                  file.section(".rodata").contains("cudaErrorInsufficientDriver");
  if (has_static_runtime && !has_shared_runtime) {
    fail(
        "{} has the CUDA runtime linked statically, as nvcc does by default, so warpsim cannot "
        "take its place.\n"
        "Build it again with `nvcc -cudart shared`, or in CMake with "
        "`-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared`.\n"
        "Or give warpsim the .cu files, and it builds them itself.",
        program.shown_as);
  }
}

/// The dynamic loader splits LD_PRELOAD at spaces and colons, so the libraries are named through a
/// link in `scratch`. Preloading also wins over an RPATH.
std::string preload_list(const Path& runtime_folder, const TemporaryFolder& scratch) {
  if (!fs::exists(runtime_folder / kStandIns[0]))
    fail("the stand-in CUDA runtime is missing from {}", runtime_folder.string());
  fs::create_directory_symlink(runtime_folder, scratch / "lib");
  const char* inherited = std::getenv("LD_PRELOAD");
  std::string list = inherited == nullptr ? "" : inherited;
  for (const std::string_view library : kStandIns)
    list += ":" + (scratch / "lib" / library).string();
  return list;
}

}  // namespace

ProgramEnd run_program(const Program& program, const sim::Options& options) {
  check_linkage(program);
  const TemporaryFolder scratch;
  const Path options_file = scratch / "options";
  sim::Options passed = options;
  if (!passed.trace_file.empty())
    passed.trace_file = fs::absolute(passed.trace_file);  // It may change folder.
  write_options(options_file, passed);

  Process process{
      {program.executable.has_parent_path() ? program.executable : "." / program.executable},
      {{kOptionsVariable, options_file},
       {"LD_PRELOAD", preload_list(program.runtime_folder, scratch)}}};
  // Large pages spare the simulator most of its page faults and TLB misses.
  if (std::getenv("GLIBC_TUNABLES") == nullptr) {
    process.environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304";
  }
  process.command.append_range(program.arguments);
  if (program.is_quiet) process.output = "/dev/null";
  const Process::End end = process.run();

  Log log = read_log(options_file);
  if (log.error) throw Error(*log.error);
  const std::string how = end.signal != 0
                              ? fmt::format("was ended by a signal ({})", strsignal(end.signal))
                              : fmt::format("ended with status {}", end.status);
  if (!log.finished && !options.trace_file.empty()) {
    fail("{} {} {}, so no trace was written", program.shown_as, how,
         log.began ? "before its end" : "without using CUDA");
  }
  // The dynamic loader has already named the call.
  if (end.status == kMissingSymbol && !log.finished) {
    fail(
        "{} could not go on; if it lacks a CUDA function, docs/support.md lists those that warpsim "
        "has",
        program.shown_as);
  }
  log.results.timed = options.is_timed();
  if (!log.finished) {
    log.results.notes.push_back(
        log.began ? fmt::format("the program {}; these are the launches that had finished.", how)
                  : fmt::format("the program {} without using CUDA.", how));
    for (const stats::KernelResult& kernel : log.results.kernels) {
      log.results.cycles = std::max(log.results.cycles, kernel.start_cycle + kernel.cycles);
    }
  }
  return {std::move(log.results), end.status};
}

}  // namespace warpsim::cuda
