#include "runtime/trial_arguments.hpp"

#include <algorithm>
#include <cstring>

#include "compiler/spelling.hpp"
#include "cukiln/error.hpp"
#include "runtime/embedding.hpp"
#include "runtime/module_state.hpp"
#include "runtime/transfer.hpp"
#include "support/strings.hpp"

namespace cukiln::detail {
namespace {

using driver::Address;

/// Tables of addresses are short, and each word that may be one costs a question to the driver.
constexpr std::uint64_t most_searched_bytes = 1 << 20;

/// The compiler's own, such as strings and virtual tables, never change.
bool is_users_variable(std::string_view symbol) {
  return !symbol.starts_with('$') && !symbol.starts_with('.') && !symbol.starts_with("_ZT") &&
         !symbol.starts_with("__unnamed") && !contains(symbol, "cudart") &&
         !contains(symbol, "cuda_device_runtime");
}

bool is_as_wide_as_an_address(DType dtype) {
  return dtype == dtype_of<std::uint64_t>() || dtype == dtype_of<std::int64_t>();
}

/// Whether the elements may be addresses through which a kernel writes.
bool may_hold_addresses(const compiler::Type& type, DType dtype) {
  if (std::ranges::count(type.spelling, '*') > 1)
    return !contains(type.spelling.substr(0, type.spelling.find('*')), "const");
  return (type.scalar.kind == DType::Kind::record && type.scalar.size >= sizeof(Address)) ||
         dtype.kind == DType::Kind::record || is_as_wide_as_an_address(dtype);
}

}  // namespace

TrialArguments::TrialArguments(const Kernel& kernel, std::span<const LoadedKernel* const> variants,
                               StreamState& stream, const TuneOptions& options,
                               std::span<const Argument> arguments,
                               std::span<const ParameterNote> notes)
    : kernel_(kernel),
      stream_(stream),
      options_(options),
      given_(arguments),
      arguments_(arguments.begin(), arguments.end()) {
  const std::span<const Slot> slots = variants.front()->plan.slots();
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::string& name = notes.empty() ? slots[i].name : notes[i].name;
    names_.push_back(name.empty() ? format("argument {}", i + 1) : name);
  }
  const auto is_written = [&](std::size_t i) {
    return std::ranges::any_of(variants, [&](const LoadedKernel* variant) {
      return variant->plan.slots()[i].may_be_written();
    });
  };

  stage_host_arrays(*variants.front());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].takes_addresses()) add_array(i, is_written(i), notes);
  }
  add_variables();
  for (std::size_t i = 0; i < slots.size(); ++i) check_reach(i, slots[i], is_written(i));
  for (std::size_t i = 0, count = regions_.size(); i < count; ++i) {  // More may be added.
    const Region& region = regions_[i];
    if (region.dtype || !region.is_result) continue;
    refuse_addresses_in(fetch(region.address, std::min(region.bytes, most_searched_bytes)),
                        region.name);
  }
  for (const std::string& name : options.scratch) {
    if (std::ranges::count(names_, name) == 0 &&
        std::ranges::count(regions_, name, &Region::name) == 0) {
      fail<ArgumentError>("{}: scratch has {:?}, which is no parameter or variable. It takes: {}.",
                          kernel.name(), name, join(names_, ", "));
    }
  }

  DeviceState& device = stream.device;
  for (const Region& region : regions_) {
    const Buffer& copy = saved_.emplace_back(stream, region.bytes);
    device.check(device.api.copy(copy.address(), region.address, region.bytes, stream.handle),
                 "saving an argument");
  }
}

bool TrialArguments::is_scratch(const std::string& name) const {
  return std::ranges::count(options_.scratch, name) != 0;
}

void TrialArguments::stage_host_arrays(const LoadedKernel& kernel) {
  std::vector<ArrayView*> views;
  std::vector<Staging::HostArray> arrays;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Slot& slot = kernel.plan.slots()[i];
    auto* view = std::get_if<ArrayView>(&arguments_[i]);
    if (view == nullptr || !slot.takes_addresses()) continue;
    view->stream = 0;  // The device is idle, and more waits would only be timed.
    if (view->place != on_host) continue;
    views.push_back(view);
    arrays.push_back(
        {view->address, view->address + view->bytes(), slot.type.alignment, true, false});
  }
  Staging& staging = staging_.emplace(stream_, std::move(arrays), Staging::Overlaps::kept);
  stream_.device.check(staging.start(), "copying an argument to the device");
  for (std::size_t i = 0; i < views.size(); ++i) {
    *views[i] = {.address = staging.address_of(i),
                 .count = views[i]->count,
                 .last_extent = views[i]->last_extent,
                 .dtype = views[i]->dtype,
                 .place = stream_.device.place};
  }
}

void TrialArguments::add_array(std::size_t position, bool is_written,
                               std::span<const ParameterNote> notes) {
  const auto* view = std::get_if<ArrayView>(&arguments_[position]);
  if (view == nullptr || view->count == 0) return;
  std::pair<std::int64_t, std::int64_t> reach(0, view->bytes());
  if (!notes.empty()) reach = notes[position].reach.value_or(reach);
  const Address start = view->address + reach.first;
  const std::uint64_t bytes = reach.second - reach.first;
  const bool comes_back = std::get<ArrayView>(given_[position]).direction != Direction::in;
  const std::string& name = names_[position];
  (is_written && !view->read_only ? regions_ : inputs_)
      .push_back({name, start, bytes, view->dtype, comes_back && !is_scratch(name)});
}

void TrialArguments::add_variables() {
  for (const auto& [symbol, location] : kernel_.state().module.all_variables(stream_.device)) {
    if (location.bytes == 0) continue;
    const std::string name = compiler::demangle(symbol).value_or(symbol);
    const bool is_users = is_users_variable(symbol);
    (is_users ? regions_ : inputs_)
        .push_back({name, location.address, location.bytes, {}, is_users && !is_scratch(name)});
  }
}

/// Refuses an argument through which the kernel could write to memory of unknown size.
void TrialArguments::check_reach(std::size_t position, const Slot& slot, bool is_written) {
  const std::string& name = names_[position];
  if (is_scratch(name)) return;
  const auto bytes_at = [](const void* data, std::size_t size) {
    return std::string_view(static_cast<const char*>(data), size);
  };
  const Argument& argument = arguments_[position];
  const bool is_table = may_hold_addresses(slot.type, dtype_of<char>());
  if (const auto* pointer = std::get_if<Pointer>(&argument)) {
    if (pointer->address == 0 || (!is_written && !is_table)) return;
    if (is_table || !save_array_at(pointer->address)) refuse_address(name + " is");
  } else if (const auto* record = std::get_if<Record>(&argument)) {
    refuse_addresses_in(bytes_at(record->data, record->size), name);
  } else if (const auto* integer = std::get_if<Integer>(&argument)) {
    if ((slot.takes_addresses() || is_as_wide_as_an_address(slot.type.scalar)) &&
        !integer->negative)
      refuse_addresses_in(bytes_at(&integer->low, sizeof integer->low), name);
  } else if (const auto* view = std::get_if<ArrayView>(&argument)) {
    if (!slot.takes_addresses()) {
      refuse_addresses_in(bytes_at(reinterpret_cast<void*>(view->address), view->bytes()), name);
    } else if (may_hold_addresses(slot.type, view->dtype)) {
      const auto& holders = std::ranges::count(inputs_, name, &Region::name) ? inputs_ : regions_;
      const auto holder = std::ranges::find(holders, name, &Region::name);
      if (holder == holders.end()) return;
      refuse_addresses_in(fetch(holder->address, std::min(holder->bytes, most_searched_bytes)),
                          name);
    }
  }
}

/// An input that something points to may be written after all. False if the address lies in none of
/// the arguments and variables.
bool TrialArguments::save_array_at(Address address) {
  const auto holds = [&](const Region& region) { return address - region.address < region.bytes; };
  if (std::ranges::any_of(regions_, holds)) return true;
  const auto input = std::ranges::find_if(inputs_, holds);
  if (input == inputs_.end()) return false;
  if (input->dtype) regions_.push_back(*input);
  return true;
}

void TrialArguments::refuse_addresses_in(std::string_view bytes, const std::string& name) {
  for (; bytes.size() >= sizeof(Address); bytes.remove_prefix(sizeof(Address))) {
    Address word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    const bool is_plausible = word >> 32 != 0 && word >> 57 == 0;
    if (is_plausible && !save_array_at(word) &&
        !is_pageable(stream_.device, reinterpret_cast<void*>(word)))
      refuse_address(name + " holds");
  }
}

void TrialArguments::refuse_address(const std::string& subject) const {
  fail<ArgumentError>(
      "{}: {} an address outside the arrays that are passed, so tuning could not undo what is "
      "written there. Pass an array instead, or name it in `scratch` if that does no harm.",
      kernel_.name(), subject);
}

void TrialArguments::restore() {
  DeviceState& device = stream_.device;
  for (std::size_t i = 0; i < saved_.size(); ++i) {
    const Region& region = regions_[i];
    device.check(device.api.copy(region.address, saved_[i].address(), region.bytes, stream_.handle),
                 "restoring an argument");
  }
  stream_.mark_if_borrowed();
}

std::optional<std::string> TrialArguments::compare_results() {
  for (Region& region : regions_) {
    if (!region.is_result) continue;
    std::string result = fetch(region.address, region.bytes);
    if (!region.first_result) {
      region.first_result = std::move(result);
      continue;
    }
    if (result == *region.first_result) continue;
    const DType dtype = region.dtype ? *region.dtype : dtype_of_variable(region.name);
    const Elements first(*region.first_result, dtype);
    const Elements second(result, dtype);
    const auto at = first_difference(first, second, {options_.rtol, options_.atol});
    if (!at) continue;
    const std::string element = format("element {} of {}", first.position_of(*at), region.name);
    if (first.text(*at).empty()) return element + " has other bytes";
    return format("{} is {} with the first and {} with the second", element, first.text(*at),
                  second.text(*at));
  }
  return std::nullopt;
}

void TrialArguments::require_visible_results() const {
  std::vector<std::string_view> arrays;
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const Region& region = regions_[i];
    if (!region.first_result) continue;
    if (*region.first_result != fetch(saved_[i].address(), region.bytes)) return;
    if (region.dtype) arrays.push_back(region.name);
  }
  if (arrays.empty()) return;
  fail<ArgumentError>(
      "{}: a launch leaves {} unchanged, so a candidate that skipped its work would seem to agree. "
      "Clear the outputs first, or use inputs that give something else.",
      kernel_.name(), join(arrays, ", "));
}

DType TrialArguments::dtype_of_variable(const std::string& name) const {
  try {
    return kernel_.state().module.variable(name, stream_.device).first.dtype;
  } catch (const ArgumentError&) {
    return dtype_of<std::uint8_t>();  // Nothing outside its function can name it.
  }
}

std::string TrialArguments::fetch(Address address, std::uint64_t bytes) const {
  std::string copy(bytes, '\0');
  stream_.device.check(download(stream_, copy.data(), address, bytes), "reading a result");
  Stream(stream_.shared_from_this()).synchronize();
  return copy;
}

}  // namespace cukiln::detail
