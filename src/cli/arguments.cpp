#include "cli/arguments.hpp"

#include <tbb/info.h>

#include <CLI/CLI.hpp>

#include "config/quantity.hpp"

namespace warpsim::cli {
namespace {

constexpr int kUsageError = 2;

void add_profile_options(CLI::App& command, Arguments& arguments,
                         const std::string& gpu_name = "--gpu") {
  command.add_option(gpu_name, arguments.gpus, "A built-in profile or a .yaml file")
      ->type_name("NAME|FILE")
      ->default_str(std::string(kDefaultGpu))
      ->expected(1)
      ->allow_extra_args(false);
  command
      .add_option("--system", arguments.system,
                  "A built-in machine or a .yaml file: its GPUs, and the links between them")
      ->type_name("NAME|FILE");
  command
      .add_option("--plugin", arguments.options.plugins, "Load a library of policies; repeatable")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_option("--set", arguments.overrides, "Override a profile key; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_input_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option(
          "input", arguments.input.files,
          "A .wtrace, a kernelslist.g, a launch file (.yaml), .cu files, or a CUDA executable")
      ->required()
      ->type_name("FILE");
  command.footer("A program's own arguments go after --.");
  add_profile_options(command, arguments);
  sim::Options& options = arguments.options;
  command.add_option("--nvcc-flags", arguments.input.nvcc_flags,
                     "More flags for building .cu files");
  command
      .add_option("--gpus", arguments.gpu_count,
                  "Number of GPUs; by default 1, or all of a system's")
      ->check(CLI::Range(1, config::kMaxGpus));
  command.add_option("--threads", options.threads, "Host threads; results do not depend on it")
      ->check(CLI::Range(1, 1024));
  command.add_option("--stop-after", options.stop_after, "End the run after N launches")
      ->check(CLI::Range(int64_t{1}, INT64_MAX));
  command
      .add_option_function<std::string>(
          "--trace-memory",
          [&](const std::string& text) {
            options.trace_memory_bytes = config::parse_quantity(text, config::Unit::bytes);
          },
          "Memory for a live run's trace before it spills to a temporary file")
      ->type_name("SIZE");
}

void add_timing_options(CLI::App& command, Arguments& arguments) {
  sim::Options& options = arguments.options;
  command.add_flag("--flush-caches", options.flush_caches,
                   "Start every kernel with empty caches, as Nsight Compute does");
  command
      .add_option("--kernel", options.kernel_pattern,
                  "Time only matching kernels; the others still warm the L2")
      ->type_name("REGEX");
  command.add_option("--launches", arguments.launches, "Time only these launches, counted from 1")
      ->type_name("A-B");
  command
      .add_option("--window", options.window,
                  "Cycles between exchanges of messages; results do not depend on it")
      ->check(CLI::Range(1, 1 << 20));
}

}  // namespace

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  arguments.options.threads = tbb::info::default_concurrency();
  arguments.options.shows_progress = true;
  const char* const* end = argv + argc;
  const char* const* separator = std::find(argv, end, std::string_view("--"));
  if (separator != end) arguments.input.arguments.assign(separator + 1, end);

  CLI::App app("A cycle-level simulator of NVIDIA GPUs.", "warpsim");
  app.set_version_flag("--version", "warpsim " WARPSIM_VERSION);
  app.require_subcommand(0, 1);

  CLI::App& run = *app.add_subcommand("run", "Simulate, and print a summary");
  add_input_options(run, arguments);
  add_timing_options(run, arguments);
  run.add_flag("--functional", arguments.options.functional, "Execute without timing");
  run.add_option("--json", arguments.json, "Write the results as JSON")->type_name("FILE");
  run.add_option("--csv", arguments.csv, "Write the results as CSV, a row per launch")
      ->type_name("FILE");
  run.add_option("--html", arguments.html, "Write a page of charts and of costs by source line")
      ->type_name("FILE")
      ->excludes("--functional");
  run.add_option("--timeline", arguments.timeline,
                 "Write streams, copies, faults and links over time, for Perfetto")
      ->type_name("FILE")
      ->excludes("--functional");

  CLI::App& trace = *app.add_subcommand("trace", "Execute once, and keep the trace");
  add_input_options(trace, arguments);
  trace.add_option("-o,--output", arguments.options.trace_file, "The .wtrace file to write")
      ->required()
      ->type_name("FILE");

  CLI::App& sweep =
      *app.add_subcommand("sweep", "Simulate with each combination of some keys' values");
  add_input_options(sweep, arguments);
  add_timing_options(sweep, arguments);
  sweep
      .add_option("--vary", arguments.variations,
                  "A key and its values, where FROM:TO:STEP and FROM:TO:x2 are ranges; repeatable")
      ->type_name("KEY=A,B,C")
      ->allow_extra_args(false);
  sweep.add_option("--out", arguments.output, "The folder for results.csv and report.html")
      ->required()
      ->type_name("FOLDER");
  sweep.get_option("input")->description("One or more inputs of any kind");
  sweep.get_option("--gpu")
      ->description("Built-in profiles or .yaml files; repeatable")
      ->type_name("A,B")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  sweep.add_flag("--slurm", arguments.uses_slurm,
                 "Run the points as a Slurm job array, and wait for it");
  sweep.add_option("--slurm-flags", arguments.slurm_flags, "More flags for sbatch")
      ->needs("--slurm");
  // What each task of that array runs. An empty group hides it from the help.
  app.add_subcommand("sweep-task")
      ->group("")
      ->add_option("jobs", arguments.input.files)
      ->required()
      ->expected(1);

  app.add_subcommand("compare", "Say what changed between two results, and by how much")
      ->add_option("results", arguments.input.files, "Two files that --json wrote")
      ->required()
      ->expected(2)
      ->type_name("FILE");

  app.add_subcommand("gpus", "List the profiles");
  app.add_subcommand("systems", "List the built-in machines");
  add_profile_options(
      *app.add_subcommand("config", "Print a profile, with every key's unit and meaning"),
      arguments, "gpu,--gpu");

  CLI::App& lower = *app.add_subcommand("lower", "Show the machine operations that will be timed");
  lower.add_option("ptx", arguments.input.files, "A .ptx file")
      ->required()
      ->expected(1)
      ->type_name("FILE");
  add_profile_options(lower, arguments);
  lower.add_option("--kernel", arguments.options.kernel_pattern, "Show only matching kernels")
      ->type_name("REGEX");

  app.add_subcommand("reference", "Print a table of the manual, as Markdown")
      ->add_option("topic", arguments.topic)
      ->required()
      ->check(CLI::IsMember({"keys", "counters", "ptx", "cuda"}));

  try {
    app.parse(static_cast<int>(separator - argv), argv);
    if (app.get_subcommands().empty()) {
      std::cerr << app.help();
      return kUsageError;
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  arguments.command = app.get_subcommands()[0]->get_name();
  return arguments;
}

}  // namespace warpsim::cli
