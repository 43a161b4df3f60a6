#include "runtime/staging.hpp"

#include <algorithm>
#include <cstring>

#include "cukiln/error.hpp"

namespace cukiln::detail {

Staging::Staging(const PackingPlan& plan, std::span<const Argument> arguments, StreamState& stream,
                 ParameterBlock& block)
    : stream_(stream) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Slot& slot = plan.slots()[i];
    const auto* array = std::get_if<ArrayView>(&arguments[i]);
    if (array == nullptr || array->place != on_host || !slot.takes_addresses()) continue;
    arrays_.push_back({array->address, array->address + array->bytes(), &slot,
                       array->direction != Direction::out, is_copied_back(slot, *array)});
  }
  std::ranges::sort(arrays_, {}, &HostArray::begin);

  for (auto first = arrays_.begin(); first != arrays_.end();) {
    std::uint64_t end = first->end;
    auto last = first + 1;
    for (; last != arrays_.end() && last->begin < end; ++last) end = std::max(end, last->end);
    stage_overlapping({first, last}, end);
    first = last;
  }
  for (const HostArray& array : arrays_) {
    std::memcpy(&block.bytes[array.slot->offset], &array.on_device, sizeof array.on_device);
  }
}

void Staging::stage_overlapping(std::span<HostArray> group, std::uint64_t end) {
  // Their distances are fixed, so the copy is placed to suit the strictest pointer.
  const std::uint64_t begin = group.front().begin;
  const HostArray& strictest = *std::ranges::max_element(
      group, {}, [](const HostArray& array) { return array.slot->type.alignment; });
  const std::uint64_t padding = (begin - strictest.begin) & (strictest.slot->type.alignment - 1);
  const Buffer& buffer = buffers_.emplace_back(stream_, padding + end - begin);

  DeviceState& device = stream_.device;
  for (HostArray& array : group) {
    array.on_device = buffer.address() + padding + (array.begin - begin);
    if ((array.on_device & (array.slot->type.alignment - 1)) != 0) {
      throw ArgumentError(
          "host arrays overlap at a distance that breaks a parameter's alignment. Pass a copy of "
          "one of them.");
    }
    if (!array.goes_in || array.begin == array.end) continue;
    device.check(device.api.upload(array.on_device, reinterpret_cast<const void*>(array.begin),
                                   array.end - array.begin, stream_.handle),
                 "copying an argument to the device");
  }
  stream_.mark_if_borrowed();
}

void Staging::finish() {
  DeviceState& device = stream_.device;
  for (const HostArray& array : arrays_) {
    if (!array.comes_back || array.begin == array.end) continue;
    device.check(device.api.download(reinterpret_cast<void*>(array.begin), array.on_device,
                                     array.end - array.begin, stream_.handle),
                 "copying an argument back");
  }
  stream_.mark_if_borrowed();
  stream_.finish();
}

}  // namespace cukiln::detail
