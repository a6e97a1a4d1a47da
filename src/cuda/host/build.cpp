#include <charconv>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cuda/host/program.hpp"

namespace warpsim::cuda {
namespace {

/// The newest architecture that nvcc has and that is not newer than `wanted`, or else its oldest.
int64_t nearest_architecture(int64_t wanted, const Path& listing) {
  try {
    Process{{"nvcc", "--list-gpu-code"}, {}, listing}.run();
  } catch (const Error& error) {
    fail(
        "{}; .cu files need the CUDA toolkit's nvcc on PATH, though launch files and traces do not",
        error.what());
  }
  std::vector<int64_t> known;
  for (const std::string& name : split(read_file(listing), "\n")) {
    if (name.starts_with("sm_"))
      std::from_chars(&name[3], name.data() + name.size(), known.emplace_back());
  }
  if (known.empty())
    fail("`nvcc --list-gpu-code` lists no architecture; warpsim needs CUDA 12 or 13");
  std::ranges::sort(known);
  return *std::max(known.begin(),
                   std::prev(std::ranges::upper_bound(known, std::max(wanted, known[0]))));
}

}  // namespace

void build_program(const std::vector<Path>& sources, const std::string& flags, int64_t architecture,
                   const Path& executable) {
  const int64_t nearest =
      nearest_architecture(architecture, executable.string() + ".architectures");
  const std::vector<std::string> own = split_flags(flags);
  const auto has_flag = [&](std::string_view prefixes) {
    return std::ranges::any_of(words_of(prefixes), [&](std::string_view prefix) {
      return std::ranges::any_of(own,
                                 [&](const std::string& flag) { return flag.starts_with(prefix); });
    });
  };
  // nvcc's own output must not get into the program's.
  Process nvcc{{"nvcc", "-o", executable, "-Wno-deprecated-gpu-targets"},
               {},
               executable.string() + ".output"};
  if (!has_flag("-cudart --cudart")) nvcc.command.emplace_back("-cudart=shared");
  if (!has_flag("-O --optimize")) nvcc.command.emplace_back("-O2");
  if (!has_flag("-G --device-debug")) nvcc.command.emplace_back("-lineinfo");
  if (!has_flag("-arch --gpu-architecture -gencode --generate-code")) {
    // Machine code is of use only for its register counts, and only if it is this chip's.
    nvcc.command.push_back(
        nearest == 90 && architecture == 90
            ? "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]"
            : fmt::format("-arch={}_{}", nearest == architecture ? "sm" : "compute", nearest));
  }
  for (const Path& source : sources)
    nvcc.command.push_back(source.string().starts_with('-') ? "." / source : source);
  nvcc.command.append_range(own);
  const int status = nvcc.run().status;
  fmt::print(stderr, "{}", read_file(*nvcc.output));
  if (status != 0) fail("nvcc could not build {}", sources[0].string());
}

}  // namespace warpsim::cuda
