#include <chrono>
#include <map>

#include "base/plugins.hpp"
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
#include "sweep/job.hpp"
#include "sweep/sweep.hpp"

namespace warpsim::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

Path installation() { return fs::canonical("/proc/self/exe").parent_path().parent_path(); }

config::ProfileFolder profiles() {
  return config::ProfileFolder(installation() / "share/warpsim/configs");
}

config::YamlFolder systems() {
  return config::YamlFolder(installation() / "share/warpsim/configs/systems");
}

/// Fills in what --system says, as far as the other options leave it open.
Arguments with_system(Arguments arguments) {
  for (const std::string& plugin : arguments.options.plugins) load_plugin(plugin);
  config::SystemFile system{.gpu = std::string(kDefaultGpu)};
  if (!arguments.system.empty())
    system = config::SystemFile::read(systems().locate(arguments.system, "system"));
  if (arguments.gpus.empty()) arguments.gpus = {system.gpu};
  arguments.overrides.insert(arguments.overrides.begin(), system.overrides.begin(),
                             system.overrides.end());
  arguments.options.gpus = arguments.gpu_count.value_or(std::max(system.topology.gpus, 1));
  arguments.options.topology = system.topology;
  return arguments;
}

config::Profile chosen_profile(const Arguments& arguments, const std::string& gpu) {
  config::Profile profile = profiles().load(gpu, arguments.overrides);
  timing::check_policies(profile);
  return profile;
}

/// Commas separate them, except in the name of a file.
std::vector<config::Profile> chosen_profiles(const Arguments& arguments) {
  std::vector<config::Profile> gpus;
  for (const std::string& list : arguments.gpus) {
    for (const std::string& name : fs::exists(list) ? std::vector{list} : split(list, ",")) {
      gpus.push_back(chosen_profile(arguments, name));
      if (std::ranges::count(gpus, gpus.back().name, &config::Profile::name) > 1)
        fail("two of the profiles are called '{}'", gpus.back().name);
    }
  }
  if (gpus.empty()) fail("--gpu names no profile");
  return gpus;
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

sim::Options options_of(const Arguments& arguments, config::Profile profile) {
  sim::Options options = arguments.options;
  options.profile = std::move(profile);
  options.records_curves = options.records_charts = !arguments.html.empty();
  options.records_timeline = !arguments.timeline.empty();
  // A program may change its folder before it loads them.
  for (std::string& plugin : options.plugins) plugin = fs::absolute(plugin);
  if (!arguments.launches.empty())
    with_context("--launches", [&] { choose_launches(arguments.launches, options); });
  return options;
}

sim::Options options_of(const Arguments& arguments) {
  return options_of(arguments, chosen_profile(arguments, arguments.gpus[0]));
}

/// Also refuses `outputs` that would replace an input, or each other.
input::Input::Description describe_input(const Arguments& arguments,
                                         const std::vector<std::string>& outputs) {
  std::vector<Path> files = arguments.input.files;
  files.append_range(arguments.gpus);
  if (!arguments.system.empty()) files.emplace_back(arguments.system);
  files.append_range(arguments.options.plugins);
  for (const std::string& output : outputs) {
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
  return description;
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
  const input::Input input(describe_input(arguments, {arguments.json, arguments.csv, arguments.html,
                                                      arguments.timeline, options.trace_file}),
                           options.profile.architecture);
  if (input.kind() == input::Input::Kind::ptx && options.trace_file.empty()) {
    const auto module = ptx::Module::parse(input.file(), read_file(input.file()));
    kernels_of(module);
    fmt::print("{}", launch::launch_file_template(*module));
    return 0;
  }
  // Opened first, so that a bad name shows before a long run and not after it.
  std::map<std::string, OutputFile> outputs;
  for (const std::string& name :
       {arguments.json, arguments.csv, arguments.html, arguments.timeline}) {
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
    output.file().append(
        name == arguments.json  ? report::json(outcome.results, options.profile)
        : name == arguments.csv ? report::csv(outcome.results, options.profile)
        : name == arguments.timeline
            ? report::timeline(outcome.results, options.profile)
            : report::page(outcome.results, options.profile, input.file().filename()));
    output.commit();
  }
  report_speed(outcome.results, start, input.kind() >= input::Input::Kind::sources);
  return outcome.status;
}

int sweep(const Arguments& arguments) {
  const std::vector<config::Profile> gpus = chosen_profiles(arguments);
  const std::string csv = Path(arguments.output) / "results.csv";
  const std::string html = Path(arguments.output) / "report.html";
  const report::Study study =
      sweep::run({input::Input::separate(describe_input(arguments, {csv, html})), gpus,
                  arguments.variations, options_of(arguments, gpus[0]), arguments.output,
                  arguments.uses_slurm ? std::optional(arguments.slurm_flags) : std::nullopt});
  write_file(csv, report::csv(study));
  write_file(html, report::page(study));
  fmt::print("\n{}\nWrote {} and {}.\n", report::table(study), csv, html);
  std::vector<std::string> failures;
  for (const report::Study::Point& point : study.points) {
    if (!point.failure.empty())
      failures.push_back(fmt::format("{}: {}", study.describe(point), point.failure));
  }
  if (!failures.empty())
    fail("{} of the points failed:\n{}", failures.size(), join(failures, "\n"));
  return 0;
}

int run_sweep_task(const Arguments& arguments) {
  sweep::run_jobs(sweep::read_jobs(arguments.input.files[0]), 1, false);
  return 0;
}

int compare(const Arguments& arguments) {
  fmt::print("{}", report::comparison(arguments.input.files[0], arguments.input.files[1]));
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

int list_systems(const Arguments& /*arguments*/) {
  constexpr std::string_view kRow = "{:<12}{:>5}  {:<6}{}\n";
  fmt::print(kRow, "Name", "GPUs", "GPU", "Machine");
  for (const std::string& name : systems().names()) {
    const config::SystemFile system = config::SystemFile::read(systems().locate(name, "system"));
    fmt::print(kRow, name, system.topology.gpus, system.gpu, system.description);
  }
  return 0;
}

int print_config(const Arguments& arguments) {
  fmt::print("{}", config::to_yaml(options_of(arguments).profile));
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
                                                                  {"sweep-task", run_sweep_task},
                                                                  {"compare", compare},
                                                                  {"gpus", list_gpus},
                                                                  {"systems", list_systems},
                                                                  {"config", print_config},
                                                                  {"lower", print_lowered},
                                                                  {"reference", print_reference}};
  const Arguments arguments = with_system(std::get<Arguments>(parsed));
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
