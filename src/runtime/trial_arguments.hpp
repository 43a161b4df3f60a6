#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/agreement.hpp"
#include "runtime/staging.hpp"
#include "runtime/tuning.hpp"

namespace cukiln::detail {

class LoadedKernel;
struct Slot;

/// A user's arguments, made safe to launch on again and again. Host arrays are copied to the device
/// once. Device memory is used where it lies, so that aliases and views stay what they are, and
/// what may be written is saved first. Calls need the device's context.
class TrialArguments {
 public:
  /// `variants` are all that will run. Throws ArgumentError for memory that cannot be restored.
  TrialArguments(const Kernel& kernel, std::span<const LoadedKernel* const> variants,
                 StreamState& stream, const TuneOptions& options,
                 std::span<const Argument> arguments, std::span<const ParameterNote> notes);
  TrialArguments(const TrialArguments&) = delete;
  TrialArguments& operator=(const TrialArguments&) = delete;

  std::span<const Argument> arguments() const { return arguments_; }

  /// Queues the copies that undo a launch.
  void restore();

  /// How the last launch's results differ from the first's. The first call only keeps them.
  std::optional<std::string> compare_results();

  /// Throws ArgumentError if the outputs held the first results already.
  void require_visible_results() const;

 private:
  /// Device memory that a launch may write.
  struct Region {
    std::string name;
    driver::Address address;
    std::uint64_t bytes;
    std::optional<DType> dtype;  ///< None for a variable, whose type takes a compile to find.
    bool is_result;
    std::optional<std::string> first_result = {};
  };

  bool is_scratch(const std::string& name) const;
  void stage_host_arrays(const LoadedKernel& kernel);
  void add_array(std::size_t position, bool is_written, std::span<const ParameterNote> notes);
  void add_variables();
  void check_reach(std::size_t position, const Slot& slot, bool is_written);
  bool save_array_at(driver::Address address);
  void refuse_addresses_in(std::string_view bytes, const std::string& name);
  [[noreturn]] void refuse_address(const std::string& subject) const;
  DType dtype_of_variable(const std::string& name) const;
  std::string fetch(driver::Address address, std::uint64_t bytes) const;

  const Kernel& kernel_;
  StreamState& stream_;
  const TuneOptions& options_;
  std::span<const Argument> given_;
  std::vector<Argument> arguments_;
  std::vector<std::string> names_;
  std::optional<Staging> staging_;
  std::deque<Region> regions_;
  std::deque<Region> inputs_;  ///< Memory that is only read, and so is not saved.
  std::deque<Buffer> saved_;   ///< For each region.
};

}  // namespace cukiln::detail
