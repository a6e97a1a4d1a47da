#include <chrono>
#include <map>

#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "config/profile_file.hpp"
#include "config/quantity.hpp"
#include "cuda/host/call_reference.hpp"
#include "exec/program.hpp"
#include "launch/launch_file.hpp"
#include "lower/lower.hpp"
#include "report/report.hpp"
#include "sim/timer.hpp"
#include "sweep/sweep.hpp"

namespace warpsim::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

Path installation() { return fs::canonical("/proc/self/exe").parent_path().parent_path(); }

config::ProfileFolder profiles() {
  return config::ProfileFolder(installation() / "share/warpsim/configs");
}

config::Profile chosen_profile(const Arguments& arguments) {
  config::Profile profile = profiles().load(arguments.gpu, arguments.overrides);
  timing::check_policies(profile);
  return profile;
}

/// Reads "3", "3-5" or "3-".
void choose_launches(const std::string& range, sim::Options& options) {
  const size_t dash = range.find('-');
  const auto number = [&](const std::string& text) {
    return config::parse_quantity(text, config::Unit::count);
  };
  options.first_launch = number(range.substr(0, dash));
  if (dash + 1 != range.size()) options.last_launch = number(range.substr(dash + 1));
  if (options.first_launch < 1 || options.last_launch < options.first_launch) {
    fail("'{}' names no launch; they are counted from 1", range);
  }
}

sim::Options options_of(const Arguments& arguments) {
  sim::Options options = arguments.options;
  options.profile = chosen_profile(arguments);
  if (!arguments.launches.empty())
    with_context("--launches", [&] { choose_launches(arguments.launches, options); });
  return options;
}

/// Also refuses results that would replace an input, or each other.
input::Input open_input(const Arguments& arguments, const sim::Options& options) {
  std::vector<Path> files = arguments.input.files;
  files.emplace_back(arguments.gpu);
  for (const std::string& output : {arguments.json, arguments.csv, options.trace_file}) {
    const auto is_same = [&](const Path& file) {
      return fs::weakly_canonical(fs::absolute(file)) == fs::weakly_canonical(fs::absolute(output));
    };
    if (output.empty()) continue;
    if (std::ranges::any_of(files, is_same))
      fail("{} is named twice, and would be overwritten", output);
    files.emplace_back(output);
  }
  input::Input::Description description = arguments.input;
  description.runtime_folder = installation() / "lib/warpsim";
  return {description, options.profile.architecture};
}

/// Builds every kernel, so that each mistake in the file shows.
std::vector<std::shared_ptr<const ptx::Kernel>> kernels_of(
    const std::shared_ptr<const ptx::Module>& module) {
  std::vector<std::shared_ptr<const ptx::Kernel>> kernels;
  for (const ptx::Function* function : module->kernels()) {
    kernels.push_back(ptx::Kernel::build(module, *function));
    exec::Program::decode(kernels.back());
  }
  if (kernels.empty()) fail("{} has no kernels", module->file);
  return kernels;
}

void report_speed(const stats::Results& results, Clock::time_point start, bool is_program) {
  int64_t instructions = 0;
  for (const stats::KernelResult& kernel : results.kernels)
    instructions += kernel.counters[stats::Counter::ptx_warp_instructions];
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  std::fflush(stdout);
  sim::warn(
      fmt::format("{} PTX warp instructions in {:.2f} s on this host, {:.3g} million a second{}",
                  instructions, seconds, static_cast<double>(instructions) / seconds / 1e6,
                  is_program ? "; the program's own host timers show this host's time" : ""));
}

int run(const Arguments& arguments) {
  const sim::Options options = options_of(arguments);
  const input::Input input = open_input(arguments, options);
  if (input.kind() == input::Input::Kind::ptx && options.trace_file.empty()) {
    const auto module = ptx::Module::parse(input.file(), read_file(input.file()));
    kernels_of(module);
    fmt::print("{}", launch::launch_file_template(*module));
    return 0;
  }
  // Opened first, so that a bad name shows before a long run and not after it.
  std::map<std::string, OutputFile> outputs;
  for (const std::string& name : {arguments.json, arguments.csv}) {
    if (!name.empty()) outputs.try_emplace(name, name);
  }

  const Clock::time_point start = Clock::now();
  const input::Outcome outcome = input.run(options);
  fmt::print("{}{}", outcome.printed, report::summary(outcome.results, options.profile));
  if (!options.trace_file.empty())
    fmt::print("\nWrote {} ({}).\n", options.trace_file,
               readable_bytes(File::open(options.trace_file).size()));
  std::fflush(stdout);
  for (auto& [name, output] : outputs) {
    output.file().append(name == arguments.json
                             ? report::json(outcome.results, options.profile)
                             : report::csv_header() +
                                   report::csv_rows(outcome.results, options.profile));
    output.commit();
  }
  report_speed(outcome.results, start, input.kind() >= input::Input::Kind::sources);
  return outcome.status;
}

int sweep(const Arguments& arguments) {
  const sim::Options options = options_of(arguments);
  const sweep::Sweep study(arguments.variations, options);
  const input::Input input = open_input(arguments, options);
  fs::create_directories(arguments.output);
  const Path file = Path(arguments.output) / "results.csv";
  OutputFile output(file);
  const sweep::Sweep::Outcome outcome = study.run(input);
  output.file().append(outcome.csv);
  output.commit();
  fmt::print("\n{}\nWrote {}.\n", outcome.table, file.string());
  if (!outcome.failures.empty())
    fail("{} of the points failed:\n{}", outcome.failures.size(), join(outcome.failures, "\n"));
  return 0;
}

int list_gpus(const Arguments& /*arguments*/) {
  constexpr std::string_view kRow = "{:<16}{:>5}{:>5}{:>10}{:>9}{:>11}  {:<31}{}\n";
  fmt::print(kRow, "Name", "Arch", "SMs", "Clock", "L2", "DRAM", "Card", "Validation");
  for (const std::string& name : profiles().names()) {
    const config::Profile gpu = profiles().load(name);
    fmt::print(kRow, name, gpu.architecture, gpu.sm.count,
               config::format_quantity(gpu.clock.core, config::Unit::hertz),
               readable_bytes(gpu.l2.size),
               fmt::format("{:.0f} GB/s", gpu.peak_dram_bandwidth() / 1e9), gpu.description,
               gpu.validation);
  }
  return 0;
}

int print_config(const Arguments& arguments) {
  fmt::print("{}", config::to_yaml(chosen_profile(arguments)));
  return 0;
}

int print_lowered(const Arguments& arguments) {
  const sim::Options options = options_of(arguments);
  const sim::Selection selection(options);
  const Path& file = arguments.input.files[0];
  std::vector<std::string> listings;
  for (const auto& kernel : kernels_of(ptx::Module::parse(file, read_file(file)))) {
    if (selection.has(1, kernel->name))
      listings.push_back(lower::listing(lower::lower(*kernel, options.profile), *kernel));
  }
  if (listings.empty()) fail("no kernel of {} matches '{}'", file.string(), options.kernel_pattern);
  fmt::print("{}", join(listings, "\n"));
  return 0;
}

int print_reference(const Arguments& arguments) {
  fmt::print("{}", arguments.topic == "keys"       ? config::key_reference()
                   : arguments.topic == "counters" ? report::counter_reference()
                   : arguments.topic == "cuda"
                       ? cuda::call_reference(installation() / "lib/warpsim")
                       : ptx::opcode_reference());
  return 0;
}

int dispatch(int argc, const char* const* argv) {
  const std::variant<Arguments, int> parsed = parse_arguments(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const std::map<std::string, int (*)(const Arguments&)> commands{{"run", run},
                                                                  {"trace", run},
                                                                  {"sweep", sweep},
                                                                  {"gpus", list_gpus},
                                                                  {"config", print_config},
                                                                  {"lower", print_lowered},
                                                                  {"reference", print_reference}};
  const auto& arguments = std::get<Arguments>(parsed);
  return commands.at(arguments.command)(arguments);
}

}  // namespace
}  // namespace warpsim::cli

int main(int argc, char** argv) {
  try {
    return warpsim::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    std::fprintf(stderr, "warpsim: error: %s\n",
                 out_of_memory ? "the host is out of memory" : error.what());
    return 1;
  }
}
