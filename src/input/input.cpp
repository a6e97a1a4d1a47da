#include "input/input.hpp"

#include <unistd.h>

#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cuda/host/program.hpp"
#include "launch/launch_file.hpp"
#include "sass/import.hpp"
#include "sim/replay.hpp"

namespace warpsim::input {
namespace {

Input::Kind kind_of(const Path& file) {
  using enum Input::Kind;
  const std::string extension = lower_case(file.extension().string());
  if (trace::TraceReader::recognises(file) || extension == ".wtrace") return trace;
  if (sass::is_accel_sim_trace(file)) return accel_sim;
  if (extension == ".yaml" || extension == ".yml") return launch_file;
  if (extension == ".ptx") return ptx;
  for (const std::string_view source : words_of(".cu .cpp .cc .cxx .c")) {
    if (extension == source) return sources;
  }
  if (access(file.c_str(), X_OK) == 0) return executable;
  fail(
      "{} is not a trace (.wtrace, or Accel-Sim's kernelslist.g), a launch file (.yaml), PTX, CUDA "
      "source (.cu) or an executable",
      file.string());
}

bool defines_main(const Path& source) {
  const std::string text = read_file(source);
  const std::regex main(R"(\b(int|auto)\s{1,99}main\s{0,99}\()");
  return std::regex_search(text, main);
}

}  // namespace

Input::Kind Input::check(const Description& description) {
  const std::string file = description.files[0];
  const Kind kind = kind_of(file);
  for (const Path& other : std::span(description.files).subspan(1)) {
    if (kind != Kind::sources || !std::filesystem::exists(other) || kind_of(other) != kind) {
      fail(
          "'{}' is one input too many, or is missing; only source files come in groups, and a "
          "program's own arguments go after `--`",
          other.string());
    }
  }
  if (kind < Kind::sources && !description.arguments.empty())
    fail("{} takes no arguments after `--`", file);
  if (kind != Kind::sources && !description.nvcc_flags.empty())
    fail("--nvcc-flags is for .cu files, and {} is not one", file);
  return kind;
}

std::vector<Input::Description> Input::separate(const Description& all) {
  std::vector<Path> firsts, mains, common;
  for (const Path& file : all.files) {
    if (std::ranges::count(all.files, file) > 1) fail("{} is named twice", file.string());
    const bool is_source = kind_of(file) == Kind::sources;
    const bool is_main = is_source && defines_main(file);
    if (is_main) mains.push_back(file);
    (is_source && !is_main ? common : firsts).push_back(file);
  }
  if (firsts.size() == mains.size() && mains.size() < 2) return {all};
  if (mains.empty() && !common.empty())
    fail("{} has no main(), nor has any other source", common[0].string());

  const bool has_program =
      std::ranges::any_of(firsts, [](const Path& file) { return kind_of(file) >= Kind::sources; });
  std::vector<Description> inputs;
  for (const Path& file : firsts) {
    Description& input = inputs.emplace_back(all);
    input.files = {file};
    const Kind kind = kind_of(file);
    if (kind == Kind::sources) input.files.append_range(common);
    if (kind != Kind::sources && !mains.empty()) input.nvcc_flags.clear();
    if (kind < Kind::sources && has_program) input.arguments.clear();
  }
  return inputs;
}

Input::Input(Description description, int64_t architecture)
    : description_(std::move(description)), kind_(check(description_)) {
  if (kind_ != Kind::sources) return;
  if (description_.build_folder.empty()) {
    build_ = std::make_unique<TemporaryFolder>();
    description_.build_folder = *build_ / "";
  }
  cuda::build_program(description_.files, description_.nvcc_flags, architecture, executable());
}

Path Input::executable() const {
  return kind_ == Kind::sources ? description_.build_folder / file().stem() : file();
}

Input::Description Input::built() const {
  return {{executable()}, description_.arguments, {}, description_.runtime_folder};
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
  if (kind_ == Kind::accel_sim) {
    if (options.functional) fail("{} is a trace, and holds nothing to execute", file().string());
    const TemporaryFolder folder;
    const Path imported =
        options.is_timed() ? folder / "imported.wtrace" : Path(options.trace_file);
    stats::Results read{.timed = false};
    sass::import_trace(file(), imported, options.stop_after, options.trace_memory_bytes,
                       [&](const trace::Launch& launch, uint64_t instructions) {
                         stats::KernelResult& kernel =
                             read.kernels.emplace_back(stats::KernelResult{
                                 read.kernels.size() + 1, demangled_name(launch.kernel),
                                 launch.kernel, 0, launch.grid, launch.block});
                         kernel.counters[stats::Counter::ptx_warp_instructions] =
                             static_cast<int64_t>(instructions);
                       });
    return {options.is_timed() ? sim::replay(trace::TraceReader(imported), options) : read};
  }
  if (kind_ == Kind::launch_file) {
    launch::Outcome outcome = launch::run_launch_file(file(), options, !is_quiet);
    return {std::move(outcome.results), std::move(outcome.printed)};
  }
  cuda::ProgramEnd end = cuda::run_program(
      {executable(), file(), description_.arguments, description_.runtime_folder, is_quiet},
      options);
  return {std::move(end.results), {}, end.status};
}

}  // namespace warpsim::input
