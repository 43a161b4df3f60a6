// `Kernel::tune`: the candidates, their trials, and remembering how those went.

#include "runtime/tuning.hpp"

#include <algorithm>
#include <exception>
#include <limits>
#include <numeric>

#include "compiler/archive.hpp"
#include "compiler/cache.hpp"
#include "compiler/line_table.hpp"
#include "cukiln/error.hpp"
#include "runtime/embedding.hpp"
#include "runtime/module_state.hpp"
#include "runtime/trial_arguments.hpp"
#include "runtime/variants.hpp"
#include "support/interruption.hpp"
#include "support/profiler_range.hpp"
#include "support/strings.hpp"

namespace cukiln::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

std::string to_text(Dim3 extents) {
  if (extents.z != 1) return format("({}, {}, {})", extents.x, extents.y, extents.z);
  return extents.y != 1 ? format("({}, {})", extents.x, extents.y) : format("{}", extents.x);
}

struct Candidate {
  Constants constants;
  LaunchConfig config;

  /// Its settings by name, in the table's order.
  std::vector<std::pair<std::string, std::string>> settings() const {
    std::vector<std::pair<std::string, std::string>> all;
    for (const auto& [name, value] : constants) all.emplace_back(name, value.text());
    all.emplace_back("grid", to_text(config.grid));
    all.emplace_back("block", to_text(config.block));
    all.emplace_back("shared_bytes", format("{}", config.shared_bytes));
    return all;
  }

  std::string text() const {
    std::vector<std::string> parts;
    for (const auto& [name, value] : settings()) parts.push_back(format("{}={}", name, value));
    if (config.shared_bytes == 0) parts.pop_back();
    return join(parts, ", ");
  }
};

/// How a candidate fared.
struct Trial {
  double milliseconds = never;
  std::string why_not;
};

auto members(compiler::Is<Trial> auto& trial) {
  return std::tie(trial.milliseconds, trial.why_not);
}

std::vector<Candidate> list_candidates(const std::string& kernel, const TuneOptions& options) {
  if (!options.launches) fail<ArgumentError>("{}: tuning needs `launches`.", kernel);
  std::vector<Constants> combinations(1);
  for (const auto& [name, values] : options.constants) {
    require_room(kernel, combinations.size() * values.size());
    for (const Constants& shorter : std::exchange(combinations, {})) {
      for (const Constant& value : values) combinations.emplace_back(shorter).emplace(name, value);
    }
  }
  std::vector<Candidate> candidates;
  for (const Constants& constants : combinations) {
    for (LaunchConfig& config : options.launches(constants))
      candidates.push_back({constants, std::move(config)});
    require_room(kernel, candidates.size());
  }
  if (candidates.empty()) fail<ArgumentError>("{}: there are no launches to try.", kernel);
  for (const Candidate& candidate : candidates) {
    if (candidate.config.stream != candidates.front().config.stream)
      fail<ArgumentError>("{}: the launches to try must all be on one stream.", kernel);
  }
  return candidates;
}

/// What decides an argument's share of the work: not an array's contents, nor a float's value.
void write_problem(compiler::Writer& key, const Argument& argument) {
  key.write(argument.index());
  if (const auto* view = std::get_if<ArrayView>(&argument)) {
    constexpr std::uint64_t widest_load = 16;
    key.write(view->dtype, view->count, view->last_extent,
              view->place != on_host ? view->address % widest_load : 0);
  } else if (const auto* integer = std::get_if<Integer>(&argument)) {
    key.write(integer->negative, integer->low, integer->high);
  } else if (const auto* record = std::get_if<Record>(&argument)) {
    key.write(std::string_view(static_cast<const char*>(record->data), record->size));
  } else if (const auto* numbers = std::get_if<Numbers>(&argument)) {
    for (const Number& lane : numbers->lanes) {
      if (const auto* whole = std::get_if<Integer>(&lane)) write_problem(key, *whole);
    }
  }
}

std::string time_text(double milliseconds) {
  return milliseconds < 1 ? format("{:.1f} us", milliseconds * 1000)
                          : format("{:.2f} ms", milliseconds);
}

/// The one line of a failure that says most.
std::string gist_of(std::string_view message) {
  const std::vector<std::string_view> lines = split(trim(message), '\n');
  const auto error = std::ranges::find_if(lines, [](auto line) { return contains(line, "error"); });
  return std::string(trim(error != lines.end() ? *error : lines.front()));
}

/// Aligned to the right, but for the last column.
std::string in_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column + 1 < rows.front().size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : rows) width = std::max(width, row[column].size());
    for (std::size_t i = 0; i < rows.size(); ++i)
      lines[i] += format("{:>{}}  ", rows[i][column], width);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) lines[i] += rows[i].back();
  return join(lines, "\n");
}

class Search {
 public:
  Search(const Kernel& kernel, const TuneOptions& options, std::span<const Argument> arguments,
         std::span<const ParameterNote> notes)
      : kernel_(kernel),
        options_(options),
        arguments_(arguments),
        notes_(notes),
        variants_(kernel, options.constants),
        candidates_(list_candidates(kernel.name(), options)),
        stream_(candidates_.front().config.stream ? *candidates_.front().config.stream
                                                  : current_stream()),
        device_(stream_.device().state()),
        trials_(candidates_.size()) {}

  TunedLauncher result() {
    const std::optional<std::string> problem = key();
    const auto cache = problem ? compiler::Cache::of_this_user() : std::nullopt;
    const bool is_remembered = problem && cache && recall(*cache, *problem);
    if (!is_remembered) {
      try_all();
      // A tool's own work would decide the race.
      if (problem && cache && !compiler::runs_under_kernel_tool()) remember(*cache, *problem);
    }
    const Candidate& best = candidates_[ranking().front()];
    const Kernel variant = variants_.with(best.constants, device_);
    if (is_remembered) check_fit(variant, best.config);
    return {variant[best.config], best.constants, table(), is_remembered};
  }

 private:
  /// None if the source cannot be told from a later version of itself.
  std::optional<std::string> key() const {
    const KernelState& state = kernel_.state();
    const std::optional<std::string> code = variants_.fingerprint(device_.target);
    if (!code) return std::nullopt;
    compiler::Writer key;
    key.write(std::string_view("tuning 1"), *code, state.signature.symbol, state.expression,
              device_.name, device_.target, device_.limits.cooperating_multiprocessors,
              options_.rtol, options_.atol, options_.scratch, arguments_.size());
    for (const Argument& argument : arguments_) write_problem(key, argument);
    for (const Candidate& candidate : candidates_)
      key.write(candidate.text(), candidate.config.cooperative);
    return std::move(key.bytes);
  }

  bool recall(const compiler::Cache& cache, const std::string& key) {
    const auto stored = cache.load(key);
    if (!stored) return false;
    auto trials = compiler::Reader(*stored).read<std::vector<Trial>>();
    if (!trials || trials->size() != trials_.size()) return false;
    trials_ = std::move(*trials);
    return true;
  }

  void remember(const compiler::Cache& cache, const std::string& key) const {
    compiler::Writer entry;
    entry.write(trials_);
    cache.store(key, entry.bytes);
  }

  /// Throws what a launch would, and runs nothing.
  const LoadedKernel& check_fit(const Kernel& variant, const LaunchConfig& config) const {
    const LoadedKernel& loaded = variant.shared_state()->on(device_);
    const ContextScope scope(device_);
    ParameterBlock block;
    loaded.plan.pack(arguments_, block);
    if (loaded.admit(config) && config.cooperative) loaded.admit_cooperative(config);
    return loaded;
  }

  /// Notes why, if it is the candidate that keeps `step` from being done.
  void pass_over_if_unfit(std::size_t index, const std::function<void()>& step) {
    // No one compile or wait need be long enough to ask.
    if (is_interrupted()) fail<Interrupted>("tuning {} was interrupted", kernel_.name());
    const auto note = [&](std::string_view kind, const Error& error) {
      trials_[index].why_not = format("{}: {}", kind, gist_of(error.what()));
      first_failure_ = first_failure_ ? first_failure_ : std::current_exception();
    };
    try {
      step();
    } catch (const CompileError& error) {
      note("does not compile", error);
    } catch (const ArgumentError& error) {
      note("does not take the arguments", error);
    } catch (const LaunchError& error) {
      note("does not fit", error);
    }
  }

  void try_all() {
    stream_.state()->refuse_if_recording("tuning");
    const ProfilerRange range("tune {}", kernel_.name());
    std::vector<std::optional<Kernel>> kernels(candidates_.size());
    std::vector<const LoadedKernel*> loaded;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      // A failed compile is not cached, and its constants come with every launch shape.
      if (i != 0 && !kernels[i - 1] && have_same_constants(i - 1, i)) {
        trials_[i] = trials_[i - 1];
        continue;
      }
      pass_over_if_unfit(i, [&] {
        const Kernel& variant =
            kernels[i].emplace(variants_.with(candidates_[i].constants, device_));
        loaded.push_back(&check_fit(variant, candidates_[i].config));
      });
    }
    if (loaded.empty()) refuse_all();

    stream_.device().synchronize();  // Other streams may still be at work on the arguments.
    const ContextScope scope(device_);
    TrialArguments arguments(kernel_, loaded, *stream_.state(), options_, arguments_, notes_);
    try {
      for (std::size_t i = 0; i < candidates_.size(); ++i) {
        const std::optional<Kernel>& variant = kernels[i];
        if (variant && trials_[i].why_not.empty()) try_one(i, *variant, arguments);
      }
      if (std::ranges::count(trials_, "", &Trial::why_not) > 1) arguments.require_visible_results();
    } catch (const Interrupted&) {
      clean_up(device_, [&] { arguments.restore(); });  // It follows the kernel, with no wait.
      throw;
    } catch (const std::exception&) {
      clean_up(device_, [&] { finish(arguments); });
      throw;
    }
    finish(arguments);
    if (reference_ == nullptr) refuse_all();
  }

  void finish(TrialArguments& arguments) const {
    arguments.restore();
    stream_.synchronize();
  }

  bool have_same_constants(std::size_t one, std::size_t other) const {
    const auto text = [](const auto& entry) { return entry.second.text(); };
    return std::ranges::equal(candidates_[one].constants, candidates_[other].constants, {}, text,
                              text);
  }

  void try_one(std::size_t index, const Kernel& variant, TrialArguments& arguments) {
    const Candidate& candidate = candidates_[index];
    LaunchConfig config = candidate.config;
    config.stream = stream_;
    const Launcher launcher = variant[std::move(config)];
    try {
      arguments.restore();
      pass_over_if_unfit(index, [&] { launcher.launch(arguments.arguments()); });
      if (!trials_[index].why_not.empty()) return;
      stream_.synchronize();
      reference_ = reference_ != nullptr ? reference_ : &candidate;
      if (const auto difference = arguments.compare_results()) {
        fail<Error>(
            "{}: two candidates give different results, so none is chosen.\n  first:  {}\n  "
            "second: {}\n{}. If that is rounding, raise rtol or atol; if it is meant to differ, "
            "name it in `scratch`.",
            kernel_.name(), reference_->text(), candidate.text(), *difference);
      }
      trials_[index].milliseconds = measure(launcher, arguments);
      quickest_ = std::min(quickest_, trials_[index].milliseconds);
    } catch (const KernelFault& fault) {
      fail<KernelFault>("{}\nThat was while tuning, with {}.", fault.what(), candidate.text());
    }
  }

  /// The least of several runs, since whatever else the machine does only adds time.
  double measure(const Launcher& launcher, TrialArguments& arguments) const {
    constexpr int least_runs = 3;
    constexpr int most_runs = 30;
    constexpr double enough_milliseconds = 20;
    constexpr double hopeless_ratio = 3;
    const Event start(stream_.device());
    const Event end(stream_.device());
    double least = never;
    for (int run = 0; run < most_runs; ++run) {
      // By the least, so that runs which waited for another process do not end it early.
      const bool is_settled =
          least * run > enough_milliseconds || least > hopeless_ratio * quickest_;
      if (run >= least_runs && is_settled) break;
      arguments.restore();
      start.record(stream_);
      launcher.launch(arguments.arguments());
      end.record(stream_);
      least = std::min(least, end.milliseconds_since(start));
    }
    return least;
  }

  [[noreturn]] void refuse_all() const {
    // One cause, such as a wrong argument, is clearest as a launch would give it.
    if (std::ranges::count(trials_, trials_.front().why_not, &Trial::why_not) ==
        std::ssize(trials_))
      std::rethrow_exception(first_failure_);
    fail<LaunchError>("{}: no candidate can run.\n{}", kernel_.name(), table());
  }

  std::vector<std::size_t> ranking() const {
    std::vector<std::size_t> order(trials_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return trials_[i].milliseconds; });
    return order;
  }

  std::string table() const {
    const auto shares = [](const Candidate& each) { return each.config.shared_bytes != 0; };
    const bool shows_shared = std::ranges::any_of(candidates_, shares);
    const auto row_of = [&](const Candidate& candidate, auto part, std::string last) {
      std::vector<std::string> row;
      for (const auto& setting : candidate.settings()) row.push_back(setting.*part);
      if (!shows_shared) row.pop_back();
      row.push_back(std::move(last));
      return row;
    };
    using Setting = std::pair<std::string, std::string>;
    std::vector<std::vector<std::string>> rows{
        row_of(candidates_.front(), &Setting::first, "time on " + device_.id)};
    for (const std::size_t i : ranking()) {
      const auto& [milliseconds, why_not] = trials_[i];
      const std::string time = time_text(milliseconds) + (rows.size() == 1 ? ", chosen" : "");
      rows.push_back(row_of(candidates_[i], &Setting::second, why_not.empty() ? time : why_not));
    }
    return in_columns(rows);
  }

  const Kernel& kernel_;
  const TuneOptions& options_;
  std::span<const Argument> arguments_;
  std::span<const ParameterNote> notes_;
  Variants variants_;
  std::vector<Candidate> candidates_;
  Stream stream_;
  DeviceState& device_;

  std::vector<Trial> trials_;
  std::exception_ptr first_failure_;
  const Candidate* reference_ = nullptr;  ///< The first that ran, which the others must match.
  double quickest_ = never;
};

}  // namespace

void require_room(std::string_view kernel, std::size_t candidates) {
  constexpr std::size_t most = 10'000;
  if (candidates > most)
    fail<ArgumentError>("{}: tuning tries at most {} candidates.", kernel, most);
}

TunedLauncher tune(const Kernel& kernel, const TuneOptions& options,
                   std::span<const Argument> arguments, std::span<const ParameterNote> notes) {
  for (const double tolerance : {options.rtol.value_or(0), options.atol.value_or(0)}) {
    if (!(tolerance >= 0 && tolerance < never))
      fail<ArgumentError>("{}: rtol and atol must be finite, and not negative.", kernel.name());
  }
  return Search(kernel, options, arguments, notes).result();
}

TunedLauncher tune(const Kernel& kernel, const TuneOptions& options,
                   std::span<const Argument> arguments) {
  return tune(kernel, options, arguments, {});
}

}  // namespace cukiln::detail
