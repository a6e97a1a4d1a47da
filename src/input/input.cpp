#include "input/input.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cuda/host/program.hpp"
#include "launch/launch_file.hpp"
#include "sim/replay.hpp"

namespace warpsim::input {
namespace {

Input::Kind kind_of(const Path& file) {
  using enum Input::Kind;
  const std::string extension = lower_case(file.extension().string());
  if (trace::TraceReader::recognises(file) || extension == ".wtrace") return trace;
  if (extension == ".yaml" || extension == ".yml") return launch_file;
  if (extension == ".ptx") return ptx;
  for (const std::string_view source : words_of(".cu .cpp .cc .cxx .c")) {
    if (extension == source) return sources;
  }
  if (access(file.c_str(), X_OK) == 0) return executable;
  fail(
      "{} is not a trace (.wtrace), a launch file (.yaml), PTX, CUDA source (.cu) or an executable",
      file.string());
}

}  // namespace

Input::Input(Description description, int64_t architecture)
    : description_(std::move(description)), kind_(kind_of(file())) {
  for (size_t i = 1; i < description_.files.size(); ++i) {
    const Path& other = description_.files[i];
    if (kind_ != Kind::sources || !std::filesystem::exists(other) || kind_of(other) != kind_) {
      fail(
          "'{}' is one input too many, or is missing; only source files come in groups, and a "
          "program's own arguments go after `--`",
          other.string());
    }
  }
  if (kind_ < Kind::sources && !description_.arguments.empty())
    fail("{} takes no arguments after `--`", file().string());
  if (kind_ != Kind::sources) {
    if (!description_.nvcc_flags.empty())
      fail("--nvcc-flags is for .cu files, and {} is not one", file().string());
    return;
  }
  build_ = std::make_unique<TemporaryFolder>();
  cuda::build_program(description_.files, description_.nvcc_flags, architecture,
                      *build_ / file().stem());
}

Outcome Input::run(const sim::Options& options, bool is_quiet) const {
  if (kind_ == Kind::ptx) {
    fail("{} does not say what to launch; `warpsim run {}` prints a launch file to fill in",
         file().string(), file().string());
  }
  if (kind_ == Kind::trace) {
    if (!options.is_timed())
      fail("{} is already a trace, and holds nothing to execute", file().string());
    return {sim::replay(trace::TraceReader(file()), options)};
  }
  if (kind_ == Kind::launch_file) {
    launch::Outcome outcome = launch::run_launch_file(file(), options, !is_quiet);
    return {std::move(outcome.results), std::move(outcome.printed)};
  }
  cuda::ProgramEnd end =
      cuda::run_program({build_ ? *build_ / file().stem() : file(), file(), description_.arguments,
                         description_.runtime_folder, is_quiet},
                        options);
  return {std::move(end.results), {}, end.status};
}

}  // namespace warpsim::input
