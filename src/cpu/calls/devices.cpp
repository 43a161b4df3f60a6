#include <charconv>
#include <cstring>
#include <vector>

#include "cpu/attributes.hpp"
#include "cpu/calls/calls.hpp"
#include "cpu/limits.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

void write_text(const std::string& text, char* buffer, int capacity) {
  require(buffer != nullptr && capacity > 0);
  buffer[text.copy(buffer, capacity - 1)] = '\0';
}

void device_count(int* count) { pointee(count) = limits::devices; }

void device_get(int* device, int ordinal) { pointee(device) = device_at(ordinal).ordinal; }

void device_name(char* name, int capacity, int device) {
  write_text(device_at(device).name, name, capacity);
}

void device_memory(std::size_t* bytes, int device) {
  pointee(bytes) = device_at(device).memory.capacity();
}

void device_attribute(int* value, driver::DeviceAttribute which, int device) {
  pointee(value) = attribute_of(device_at(device), which);
}

void device_uuid(driver::Uuid* uuid, int device) {
  device_at(device);
  require(uuid != nullptr);
  throw Refusal(Status::not_supported);  // A processor has none.
}

// A device's bus is its ordinal. No GPU is at 0000:00:00.0, which is the host bridge's place.
void device_pci_id(char* id, int capacity, int device) {
  write_text(format("0000:{:02x}:00.0", device_at(device).ordinal), id, capacity);
}

void device_by_pci_id(int* device, const char* id) {
  require(device != nullptr && id != nullptr);
  std::vector<unsigned> numbers;
  std::string separators;
  for (const char* end = id + std::strlen(id);; separators += *id++) {
    const auto [next, error] = std::from_chars(id, end, numbers.emplace_back(), 16);
    require(error == std::errc());
    id = next;
    if (id == end) break;
  }
  require(separators == "::." || separators == "::" || separators == ":.");
  if (separators == ":.") numbers.insert(numbers.begin(), 0);
  require(numbers[0] == 0 && numbers[2] == 0 && numbers.back() == 0, Status::invalid_device);
  *device = device_at(numbers[1]).ordinal;
}

}  // namespace

void add_device_calls(driver::Table& table) {
  table.device_count = entry<device_count>;
  table.device_get = entry<device_get>;
  table.device_name = entry<device_name>;
  table.device_memory = entry<device_memory>;
  table.device_attribute = entry<device_attribute>;
  table.device_uuid = entry<device_uuid>;
  table.device_pci_id = entry<device_pci_id>;
  table.device_by_pci_id = entry<device_by_pci_id>;
}

}  // namespace cukiln::cpu
